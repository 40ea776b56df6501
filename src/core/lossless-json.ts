import { hasMoreValuesThan, MAX_REQUEST_VALUES, type Json } from './json.ts';

/** Matches where a value can start, because a hash inside a string often has 16 consecutive digits. */
const LONG_INTEGER_PATTERN = /(?:^|[:,[])\s*-?\d{16}/;

function preserveRoundedInteger(_key: string, value: unknown, context?: { source?: string }): unknown {
  const source = context?.source ?? '';
  return /^-?\d{16,}$/.test(source) && String(value) !== source ? source : value;
}

/** Parses a request, and returns an integer as a string if a double would change its digits, as with a 64-bit id. */
export function parseLosslessJson(text: string): Json {
  const value = JSON.parse(text) as Json;
  // Every operation refuses that many values, and the reviver would block the event loop for seconds first.
  if (!LONG_INTEGER_PATTERN.test(text) || hasMoreValuesThan(value, MAX_REQUEST_VALUES)) return value;
  return JSON.parse(text, preserveRoundedInteger) as Json;
}

/** Whether `value` is a number that no JSON parser can have rounded from a longer integer. */
export const isSafeNumber = (value: unknown): value is number =>
  typeof value === 'number' && Math.abs(value) <= Number.MAX_SAFE_INTEGER;
