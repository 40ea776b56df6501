import { existsSync } from 'node:fs';
import { isListParam, LIST_SEPARATOR } from '../../contract/list-param.ts';
import type { ParamDeclaration } from '../../contract/params.ts';
import { parseDuration } from '../../core/duration.ts';
import type { Json } from '../../core/json.ts';
import { isSafeNumber } from '../../core/lossless-json.ts';
import { expandUserPath } from '../../core/paths.ts';
import { formatLocalTimestamp, formatTimestamp, parseInstant } from '../../core/timestamp.ts';
import { createParamError } from './param-error.ts';

const TIMESTAMP_INPUT_PATTERN = /^(\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::[0-5]\d(?:\.\d{1,3})?)?) ?(Z|[+-]\d\d:?\d\d)$/i;

/** Converts a duration from `now`, or a time with an offset, to UTC. DST makes a time without an offset ambiguous. */
function parseTimestampInput(name: string, param: ParamDeclaration, text: string, now: number): string {
  const delayMs = parseDuration(text);
  if (delayMs !== undefined) return formatTimestamp(now + delayMs);
  const [, dateTime, offset] = TIMESTAMP_INPUT_PATTERN.exec(text) ?? [];
  const timeMs = dateTime && offset ? parseInstant(dateTime + offset) : undefined;
  if (timeMs !== undefined) return formatTimestamp(timeMs);
  const message = `${name} must be a real date and time with Z or an offset, or a duration such as 20m; ${text} is neither. It is now ${formatLocalTimestamp(now)}.`;
  throw createParamError(name, param, message);
}

/** Converts a `value` entered by a person or a model to the format that the daemon accepts. */
export function normalizeParamInput(
  name: string,
  param: ParamDeclaration,
  value: Json,
  workingDirectory: string | undefined,
  now: number,
): Json {
  if (isSafeNumber(value) && (param.type === 'string' || param.type === 'enum')) return String(value);
  if (isListParam(param) && Array.isArray(value) && value.every((item) => typeof item === 'string'))
    return value.join(LIST_SEPARATOR);
  if (typeof value !== 'string') return value;
  // A pull request or issue number may be written as `#123`.
  if (param.type === 'integer') return /^[+#-]?\d+$/.test(value) ? Number(value.replace('#', '')) : value;
  if (param.type === 'timestamp') return parseTimestampInput(name, param, value.trim(), now);
  if ((param.type !== 'path' && param.type !== 'repo') || !workingDirectory || !value) return value;
  const path = expandUserPath(workingDirectory, value);
  // Only a bundled template has an empty `under`. The daemon validates its wildcards.
  const acceptsWildcard = param.type === 'path' && param.under.length === 0;
  if (acceptsWildcard || !value.includes('*') || existsSync(path)) return path;
  const message = `${name} must be one path; ${value} looks like a pattern. Specify the file, or watch its directory for changes.`;
  throw createParamError(name, param, message);
}
