export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const UNITS = [
  ['d', DAY],
  ['h', HOUR],
  ['m', MINUTE],
  ['s', SECOND],
] as const;

/** Keeps the current time plus a duration within the range of `Date`. */
const MAX_DURATION_MS = 1_000_000 * DAY;

export const DURATION_HINT = 'a positive whole number and one of s, m, h or d, such as 90s or 7d';

/** Parses a duration such as `15m` to milliseconds. Returns undefined if `text` is invalid. */
export function parseDuration(text: string): number | undefined {
  const [, count, unit] = /^([1-9]\d*)([smhd])$/.exec(text) ?? [];
  const ms = Number(count) * (UNITS.find(([name]) => name === unit)?.[1] ?? NaN);
  return ms <= MAX_DURATION_MS ? ms : undefined;
}

/** For `text` that a schema has already validated. */
export function parseDurationOrThrow(text: string): number {
  const ms = parseDuration(text);
  if (ms === undefined) throw new RangeError(`Invalid duration: ${text}`);
  return ms;
}

/** Formats `ms` in its two largest units, such as `2h 5m`. */
export function describeDuration(ms: number): string {
  let remainingMs = Math.round(ms / SECOND) * SECOND;
  const parts = UNITS.map(([name, unitMs]) => {
    const count = Math.floor(remainingMs / unitMs);
    remainingMs -= count * unitMs;
    return count > 0 ? `${count}${name}` : '';
  });
  const firstIndex = parts.findIndex(Boolean);
  return firstIndex < 0
    ? '0s'
    : parts
        .slice(firstIndex, firstIndex + 2)
        .join(' ')
        .trim();
}
