import { Cron } from 'croner';
import type { Schedule } from '../../contract/plan.ts';
import { MINUTE } from '../../core/duration.ts';

/** A due time counts as missed only when it is older than this. */
const MISSED_AFTER_MS = MINUTE;

/** As in Vixie cron, `30 2,14 * * *` names fixed times, which a daylight saving change neither skips nor repeats. */
const createCron = ({ pattern, timeZone }: Schedule & { kind: 'cron' }) =>
  new Cron(pattern, { timezone: timeZone, fixedTimeRule: 'no-wildcard' });

/** Returns the first due time of a schedule that starts or resumes at `now`. */
export function computeFirstDueTime(schedule: Schedule | undefined, now: number): number | null {
  if (!schedule) return null;
  if (schedule.kind === 'cron') return createCron(schedule).nextRun(new Date(now))?.getTime() ?? null;
  return schedule.kind === 'at' ? schedule.timeMs : now;
}

/** Returns the newest `count` due times from the due time `oldest` up to `now`, and the first one after `now`. */
function computeDueTimes(
  schedule: Schedule,
  oldest: number,
  now: number,
  count: number,
): { past: number[]; next: number | null } {
  if (schedule.kind === 'at') return { past: [oldest], next: null };
  if (schedule.kind === 'interval') {
    const total = Math.floor((now - oldest) / schedule.everyMs) + 1;
    const retainedCount = Math.min(total, count);
    const past = Array.from(
      { length: retainedCount },
      (_, index) => oldest + (total - retainedCount + index) * schedule.everyMs,
    );
    return { past, next: oldest + total * schedule.everyMs };
  }
  return {
    past: [oldest, ...listLatestCronTimes(createCron(schedule), oldest, now, count)].slice(-count),
    next: computeFirstDueTime(schedule, now),
  };
}

/** Returns at least the newest `count` times after `after`. Croner's backward search throws on sparse patterns. */
function listLatestCronTimes(cron: Cron, after: number, now: number, count: number): number[] {
  for (let spanMs = count * MINUTE; ; spanMs *= 8) {
    const from = Math.max(now - spanMs, after);
    const times: number[] = [];
    for (let date = cron.nextRun(new Date(from)); date && date.getTime() <= now; date = cron.nextRun(date))
      times.push(date.getTime());
    if (times.length >= count || from === after) return times;
  }
}

export interface ScheduleAdvance {
  /** Absent if every due time was missed and the schedule's policy is to skip missed times. */
  fire?: { due: number; isLate: boolean };
  nextDueAt: number | null;
}

/** Selects the due time to fire and the next due time, for a schedule whose `storedDueAt` has passed. */
export function advanceSchedule(schedule: Schedule, storedDueAt: number, now: number): ScheduleAdvance {
  const { catchUp } = schedule;
  // The two extra entries are for due times within the last minute, which do not count as missed.
  const { past, next } = computeDueTimes(schedule, storedDueAt, now, catchUp + 2);
  const isMissed = (time: number): boolean => now - time > MISSED_AFTER_MS;
  const catchUpTimes = catchUp === 0 ? [] : past.filter(isMissed).slice(-catchUp);
  const [due, followingDueAt] =
    catchUp === 1 ? past.slice(-1) : [...catchUpTimes, ...past.filter((time) => !isMissed(time))];
  if (due === undefined) return { nextDueAt: next };
  return { fire: { due, isLate: isMissed(catchUp === 1 ? storedDueAt : due) }, nextDueAt: followingDueAt ?? next };
}

/**
 * Lists the newest `count` due times in the `periodMs` before `now`, oldest first, as if the schedule had been active.
 */
export function listRecentDueTimes(schedule: Schedule, periodMs: number, now: number, count: number): number[] {
  if (schedule.kind === 'at') return [now];
  const start = now - periodMs;
  const oldest =
    schedule.kind === 'interval'
      ? start + (periodMs % schedule.everyMs || schedule.everyMs)
      : computeFirstDueTime(schedule, start);
  return oldest === null || oldest > now ? [] : computeDueTimes(schedule, oldest, now, count).past;
}
