import { HAS_PROCFS } from '../../core/process-info.ts';

/** `refused` is a port on which nothing listens. A server sees each probe of the classes `connect` and `get`. */
export type PollClass = 'process' | 'refused' | 'connect' | 'get';

export interface PollTiming {
  /** The time after a probe until a change of its hint can start the next. */
  minGapMs: number;
  /** The time after a probe until the next, if its hint does not change. */
  maxGapMs: number;
}

const MIN_TICK_MS = 5;
const MAX_TICK_MS = 50;
const TICK_MS_PER_POLL = 1;

/** This many of the newest polls keep their own rate. The others share a fixed rate, whatever their number. */
export const PRIORITY_POLL_COUNT = 2;

const clamp = (value: number, min: number, max: number): number => Math.min(Math.max(value, min), max);

/** Each tick visits `pollCount` closed ports and processes. */
export const getTickMs = (newestAgeMs: number, pollCount: number): number =>
  Math.max(
    clamp(newestAgeMs / 500, MIN_TICK_MS, MAX_TICK_MS),
    Math.min(newestAgeMs / 200, pollCount * TICK_MS_PER_POLL),
  );

/** `sharingCount` is the number of polls that share a rate with this one, or 0 for a priority poll. */
export function getPollTiming(pollClass: PollClass, ageMs: number, sharingCount: number): PollTiming {
  if (pollClass === 'process') {
    // The hint misses only a zombie and a reused pid. Without /proc, each probe runs `ps`.
    const gapMs = HAS_PROCFS ? 100 : 2000;
    return { minGapMs: 0, maxGapMs: gapMs * Math.max(sharingCount, 1) };
  }
  if (pollClass === 'refused') {
    const minGapMs = Math.max(Math.min(ageMs / 100, 100), sharingCount * 100);
    return { minGapMs, maxGapMs: Math.max(minGapMs * 10, 500) };
  }
  const gapMs = Math.max(clamp(ageMs / 100, 20, pollClass === 'get' ? 1000 : 500), sharingCount * 500);
  return { minGapMs: gapMs, maxGapMs: gapMs };
}
