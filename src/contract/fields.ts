import * as z from 'zod';
import { DURATION_HINT, parseDuration } from '../core/duration.ts';
import { hasMoreValuesThan, isRecord, isWithinNestingLimit, getValueAtPath, toJson, type Json } from '../core/json.ts';
import { formatCount } from '../core/text.ts';

/** Collecting every issue of an input with more values than this could block the event loop for a second. */
const MAX_VALUES_FOR_ALL_ISSUES = 10_000;

/** Only an issue that aborts lets `safeParseBounded` skip the rest of a list. */
const createAbortOptions = (error: string) => ({ error, abort: true });

/** A string that round-trips through UTF-8 and both databases. */
export const text = z
  .string()
  .refine(
    (value) => value.isWellFormed() && !value.includes('\0'),
    createAbortOptions('must not contain NUL or an unpaired surrogate'),
  );

export const createByteLimitSchema = (min: number, max: number) =>
  text.refine(
    (value) => {
      const size = Buffer.byteLength(value);
      return size >= min && size <= max;
    },
    createAbortOptions(`must be ${min} to ${max} bytes`),
  );

export const createCharLimitSchema = (max: number) =>
  text.refine((value) => value.length <= max || Array.from(value).length <= max, `must be at most ${max} characters`);

/** A name or id that Heed looks up. */
export const identifier = text.min(1, { abort: true }).max(256, { abort: true });

export const filePath = createByteLimitSchema(1, 4096);

export const duration = z
  .string()
  .refine((value) => parseDuration(value) !== undefined, { error: `must be ${DURATION_HINT}`, abort: true });

export const createDurationSchema = (min: string, max: string) =>
  duration.refine((value) => {
    const [ms = 0, minMs = 0, maxMs = 0] = [value, min, max].map(parseDuration);
    return ms >= minMs && ms <= maxMs;
  }, `must be from ${min} to ${max}`);

export const createUniqueListSchema = <T extends z.ZodType>(item: T, max = 64) =>
  z
    .array(item)
    .max(max)
    .refine(
      (items) => new Set(items.map((entry) => JSON.stringify(entry))).size === items.length,
      'must not contain duplicate entries',
    );

/** Checks `maxEntries` before validating the entries, because each invalid entry allocates kilobytes of issues. */
export const createBoundedRecordSchema = <Value extends z.ZodType>(
  key: z.ZodString,
  value: Value,
  maxEntries: number,
  noun: string,
) =>
  z.preprocess(
    (input: Record<string, z.input<Value>>, context) => {
      if (isRecord(input) && Object.keys(input).length > maxEntries)
        context.addIssue(`must have at most ${maxEntries} ${noun}`);
      return input;
    },
    z.record(key, value),
  );

/** Any value of a parsed JSON document. The value is not traversed. */
export const json = z.unknown() as z.ZodType<Json, Json>;

export const createBoundedJsonSchema = (maxBytes: number) =>
  json.refine(
    (value) => isWithinNestingLimit(value) && Buffer.byteLength(toJson(value ?? null)) <= maxBytes,
    `must be at most ${formatCount(maxBytes, 'byte')} as JSON, nested at most 64 deep`,
  );

export const unixMs = z.int().describe('Unix milliseconds');

/** Formats `path` in property-access notation, such as `fs.read[0]`. */
export function formatFieldPath(path: readonly PropertyKey[]): string {
  return path
    .map((key, index) => (typeof key === 'number' ? `[${key}]` : `${index ? '.' : ''}${String(key)}`))
    .join('');
}

export interface ValidationIssue {
  field: string;
  message: string;
  /** The schema does not declare the field. */
  isUnknownField: boolean;
}

/** The option with which `z.validate` stops at the first issue. `safeParse` honours it, though it does not declare it. */
const STOP_AT_FIRST_ISSUE: z.core.ParseContextInternal<z.core.$ZodIssue> = { abortEarly: true };

/** Like `schema.safeParse`, but a large invalid `value` is reported only as far as its first issue. */
export function safeParseBounded<T extends z.ZodType>(schema: T, value: unknown): z.ZodSafeParseResult<z.output<T>> {
  const result = schema.safeParse(value, STOP_AT_FIRST_ISSUE);
  return result.success || hasMoreValuesThan(value, MAX_VALUES_FOR_ALL_ISSUES) ? result : schema.safeParse(value);
}

/** Parses `value`, or throws the result of `createError` for the first issue. */
export function parseOrThrow<T extends z.ZodType>(
  schema: T,
  value: unknown,
  createError: (issue: ValidationIssue) => Error,
) {
  const result = safeParseBounded(schema, value);
  if (result.success) return result.data;
  throw createError(
    listValidationIssues(result.error, value)[0] ?? { field: '', message: 'is not valid', isUnknownField: false },
  );
}

/** Unknown fields come first: a misspelt field also shows up as a missing one, and the misspelling is the cause. */
export function listValidationIssues({ issues }: z.ZodError, value: unknown): ValidationIssue[] {
  const validationIssues = issues.flatMap((issue): ValidationIssue[] =>
    issue.code === 'unrecognized_keys'
      ? issue.keys.slice(0, MAX_VALUES_FOR_ALL_ISSUES).map((key) => ({
          field: formatFieldPath([...issue.path, key]),
          message: 'is not a known field',
          isUnknownField: true,
        }))
      : [{ field: formatFieldPath(issue.path), message: describeIssue(issue, value), isUnknownField: false }],
  );
  return validationIssues.toSorted((a, b) => Number(b.isUnknownField) - Number(a.isUnknownField));
}

function describeIssue(issue: z.core.$ZodIssue, input: unknown): string {
  if (issue.code !== 'custom' && getValueAtPath(input, issue.path) === undefined) return 'is required';
  const message = issue.code === 'invalid_key' ? (issue.issues[0]?.message ?? issue.message) : issue.message;
  if (/^[a-z]/.test(message)) return message;
  return issue.code === 'invalid_value'
    ? `must be ${issue.values.map(String).join(' or ')}`
    : `is not valid (${message})`;
}
