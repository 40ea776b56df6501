import { SECOND } from './duration.ts';

/**
 * Returns the `Retry-After` delay, relative to the response's `Date` header. NaN if the header is absent or invalid.
 */
export function parseRetryAfterMs(headers: Record<string, string>, now: number): number {
  const retryAfter = headers['retry-after'] ?? '';
  if (/^\d+$/.test(retryAfter)) return Number(retryAfter) * SECOND;
  const serverNow = Date.parse(headers['date'] ?? '') || now;
  return Date.parse(retryAfter) - serverNow;
}
