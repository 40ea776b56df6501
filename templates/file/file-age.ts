import { describeDuration, MINUTE } from '../../src/core/duration.ts';
import type { Params } from './params.ts';

/** A file that is older than this may be left over from an earlier run. */
export const MAX_RECENT_AGE_MS = 10 * MINUTE;

/** A network file system's clock may be ahead of this machine's. */
const MAX_CLOCK_SKEW_MS = MINUTE;

function isRecentTime(timeMs: number | null): boolean {
  const ageMs = Date.now() - (timeMs ?? -Infinity);
  return ageMs >= -MAX_CLOCK_SKEW_MS && ageMs <= MAX_RECENT_AGE_MS;
}

/** With `since`, a file is recent if it was created and written after that time, however long ago that was. */
export const isRecentFile = ({ birthtime_ms, mtime_ms }: FileInfo, { since }: Params): boolean =>
  [birthtime_ms, mtime_ms].every((timeMs) => (since > 0 ? (timeMs ?? 0) >= since : isRecentTime(timeMs)));

export function describeTime(timeMs: number): string {
  const ageMs = Date.now() - timeMs;
  return ageMs < -MAX_CLOCK_SKEW_MS
    ? `${describeDuration(-ageMs)} in the future`
    : `${describeDuration(Math.max(ageMs, 0))} ago`;
}

export function describeFileAge({ birthtime_ms, mtime_ms }: FileInfo): string {
  const creation = birthtime_ms === null ? 'creation time unknown' : `created ${describeTime(birthtime_ms)}`;
  return `${creation}, last written ${describeTime(mtime_ms)}`;
}

/** A suffix for the title of a condition that already held when the watch was set, if the file may be a leftover. */
export const formatLeftoverSuffix = (file: FileInfo | undefined): string =>
  file && trigger.first && !isRecentTime(file.mtime_ms) ? ` (last written ${describeTime(file.mtime_ms)})` : '';
