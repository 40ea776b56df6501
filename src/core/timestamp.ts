/// <reference lib="esnext.temporal" />

// The Hub bundles formatTimestamp, so it must not use Temporal, which some browsers lack.

/** Narrower than Temporal's grammar, which also accepts leap seconds, other offsets and omitted fields. */
const UTC_TIMESTAMP = /^\d{4}-\d\d-\d\dT\d\d:\d\d:[0-5]\d(?:\.\d{1,3})?(?:Z|\+00:00)$/i;

/** Unix milliseconds of an ISO 8601 time with an offset, or undefined if the text or the date is invalid. */
export function parseInstant(text: string): number | undefined {
  try {
    return Temporal.Instant.from(text).epochMilliseconds;
  } catch {
    return undefined;
  }
}

/** Unix milliseconds of an RFC 3339 time in UTC with at most three fractional digits, or undefined. */
export function parseTimestamp(text: string): number | undefined {
  return UTC_TIMESTAMP.test(text) ? parseInstant(text) : undefined;
}

/** The canonical format: UTC with `Z`, and fractional seconds only if nonzero. */
export function formatTimestamp(ms: number): string {
  return new Date(ms).toISOString().replace('.000Z', 'Z');
}

/** RFC 3339 in the local UTC offset, truncated to seconds. */
export function formatLocalTimestamp(ms: number): string {
  // Date supplies the offset, because Temporal.Now ignores a POSIX TZ value such as XYZ-3.
  const offsetMinutes = -new Date(ms).getTimezoneOffset();
  const magnitude = new Temporal.PlainTime().add({ minutes: Math.abs(offsetMinutes) });
  const timeZone = (offsetMinutes < 0 ? '-' : '+') + magnitude.toString({ smallestUnit: 'minute' });
  return Temporal.Instant.fromEpochMilliseconds(ms).toString({ timeZone, smallestUnit: 'second' });
}
