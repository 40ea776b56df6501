import { compareBytes, isRecord, isWithinNestingLimit } from '../../core/json.ts';

/** Matches every number of a JSON text, and some parts of its strings. */
const NUMBER_PATTERN = /(?:^|[:,[])\s*(-?\d[\d.eE+-]*)(?=\s*(?:$|[,\]}]))/g;

const hasInexactNumber = (text: string): boolean =>
  text.matchAll(NUMBER_PATTERN).some(([, source]) => source !== String(Number(source)));

function preserveNumber(_key: string, value: unknown, context?: { source?: string }): unknown {
  const source = context?.source;
  return typeof value === 'number' && source && source !== String(value) ? JSON.rawJSON(source) : value;
}

/** Keeps each number as it was sent, because a double rounds a long id. Returns undefined for invalid JSON. */
export function tryParseJson(text: string): unknown {
  try {
    // A reviver is up to 20 times slower than a plain parse, which can exceed a check's CPU limit.
    return JSON.parse(text, hasInexactNumber(text) ? preserveNumber : undefined);
  } catch {
    return undefined;
  }
}

function getChild(parent: unknown, key: string): unknown {
  const hasChild =
    typeof parent === 'object' &&
    parent !== null &&
    !JSON.isRawJSON(parent) &&
    Object.prototype.propertyIsEnumerable.call(parent, key);
  return hasChild ? (parent as Record<string, unknown>)[key] : undefined;
}

const sortKeys = (_key: string, value: unknown): unknown =>
  isRecord(value) && !JSON.isRawJSON(value)
    ? Object.fromEntries(Object.entries(value).toSorted(([a], [b]) => compareBytes(a, b)))
    : value;

/** Formats the value at `pointer` with sorted keys. Returns null if there is none, or if it nests too deeply. */
export function formatJsonAtPointer(document: unknown, pointer: string): string | null {
  const keys = pointer
    .split('/')
    .slice(1)
    .map((token) => token.replaceAll('~1', '/').replaceAll('~0', '~'));
  const value = keys.reduce(getChild, document);
  if (value === undefined || !isWithinNestingLimit(value)) return null;
  return typeof value === 'string' ? value : JSON.stringify(value, sortKeys, 1);
}
