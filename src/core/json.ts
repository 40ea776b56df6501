export type Json = string | number | boolean | null | Json[] | { [key: string]: Json };

/** JSON that Heed serialized from a `T`, and therefore parses without validation. */
export type JsonText<T> = string & { readonly valueType: T };

export function toJson<T>(value: T): JsonText<T> {
  return JSON.stringify(value) as JsonText<T>;
}

export function fromJson<T>(text: JsonText<T>): T {
  return JSON.parse(text) as T;
}

/** Returns undefined if `root` has no value at `path`. */
export function getValueAtPath(root: unknown, path: readonly PropertyKey[]): unknown {
  return path.reduce((parent, key) => (parent as Record<PropertyKey, unknown> | null | undefined)?.[key], root);
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Serializing a more deeply nested value could overflow the stack. */
export const MAX_NESTING_DEPTH = 64;

/** Validation allocates an issue per invalid value, and an 8 MiB request of invalid values would exhaust the heap. */
export const MAX_REQUEST_VALUES = 250_000;

export function isWithinNestingLimit(value: unknown, depth = MAX_NESTING_DEPTH): boolean {
  if (typeof value !== 'object' || value === null) return true;
  return depth > 0 && Object.values(value).every((child) => isWithinNestingLimit(child, depth - 1));
}

/** Counts `value` and its descendants without recursion, and stops once the count exceeds `maxCount`. */
export function hasMoreValuesThan(value: unknown, maxCount: number): boolean {
  const queue = [value];
  for (const current of queue) {
    if (typeof current !== 'object' || current === null) continue;
    for (const child of Object.values(current)) {
      queue.push(child);
      if (queue.length > maxCount) return true;
    }
  }
  return false;
}

/** Only surrogates sort differently in UTF-16 and in UTF-8. */
const SURROGATE_PATTERN = /[\ud800-\udfff]/;

export function compareBytes(a: string, b: string): number {
  if (SURROGATE_PATTERN.test(a) || SURROGATE_PATTERN.test(b)) return Buffer.compare(Buffer.from(a), Buffer.from(b));
  return Number(a > b) - Number(a < b);
}

/** Serializes without whitespace and with keys in UTF-8 byte order. `JSON.stringify` would put integer keys first. */
export function toCanonicalJson<T extends Json>(value: T): JsonText<T> {
  if (Array.isArray(value)) return `[${value.map(toCanonicalJson).join(',')}]` as JsonText<T>;
  if (typeof value !== 'object' || value === null) return toJson(value);
  const properties = Object.entries(value)
    .toSorted(([a], [b]) => compareBytes(a, b))
    .map(([key, child]) => `${JSON.stringify(key)}:${toCanonicalJson(child)}`);
  return `{${properties.join(',')}}` as JsonText<T>;
}
