import { eventName, MANIFEST_DEFAULTS, type Manifest } from '../../contract/manifest.ts';
import { parseDurationOrThrow } from '../../core/duration.ts';
import { Refusal } from '../../contract/refusal.ts';
import { toJson } from '../../core/json.ts';
import { describeEventPattern, diffEventPatterns } from './event-patterns.ts';
import {
  describeValue,
  fillPlaceholder,
  diffLimit,
  diffLines,
  findParam,
  type GrantModule,
  type Limit,
} from './grant-module.ts';

/** Returns the maximum number of checks that run for missed due times. */
export function getCatchUpCount(schedule: NonNullable<Manifest['trigger']['schedule']>): number {
  const { missed = MANIFEST_DEFAULTS.missed, each_cap = MANIFEST_DEFAULTS.each_cap } = schedule;
  return { skip: 0, once: 1, each: each_cap }[missed];
}

function getIntervalLimit(manifest: Manifest): Limit {
  const interval = manifest.trigger.schedule?.interval;
  const param = findParam(manifest, interval ?? '');
  const label = param?.type === 'duration' ? param.min : interval;
  return { label, size: label ? -parseDurationOrThrow(label) : -Infinity };
}

function getCatchUpLimit({ trigger: { schedule = {} } }: Manifest): Limit {
  const { missed = MANIFEST_DEFAULTS.missed } = schedule;
  const size = getCatchUpCount(schedule);
  return { label: missed === 'each' ? `each with each_cap ${size}` : missed, size };
}

function listScheduleRules({ trigger: { schedule = {} } }: Manifest): string[] {
  const { cron, tz = MANIFEST_DEFAULTS.tz, at, on_change } = schedule;
  return [
    on_change && 'checks whenever something that it read changes',
    cron && `runs on the cron schedule ${cron} (${tz})`,
    at && `runs once at ${at}`,
  ].filter((line) => typeof line === 'string');
}

export const triggerModule: GrantModule = {
  section: 'trigger',
  describe(manifest) {
    const { schedule = {}, events = [] } = manifest.trigger;
    const { interval, cron, tz = MANIFEST_DEFAULTS.tz, at, missed, on_change, hints = [] } = schedule;
    return [
      interval && `at an interval: ${describeValue(manifest, interval)}`,
      cron && `on the cron schedule ${cron} (${tz})`,
      at && `once: ${describeValue(manifest, at)}`,
      missed === 'skip' && 'never for a time that was missed',
      missed === 'each' && `once for each time that was missed, up to ${getCatchUpCount(schedule)}`,
      on_change && 'as soon as something that it last read changes',
      ...hints.map((hint) => `early, on ${describeEventPattern(manifest, hint)}`),
      ...events.map((event) => `on ${describeEventPattern(manifest, event)}`),
    ].filter((line) => typeof line === 'string');
  },
  diff: (previous, next) => [
    ...diffEventPatterns('is triggered by', previous, next, ({ trigger }) => trigger.events),
    ...diffEventPatterns('checks early on', previous, next, ({ trigger }) => trigger.schedule?.hints),
    ...diffLines(previous, next, listScheduleRules),
    ...diffLimit('shortest interval', previous, next, getIntervalLimit),
    ...(next.trigger.schedule ? diffLimit('missed', previous, next, getCatchUpLimit) : []),
  ],
  validate({ trigger }, { bound }) {
    for (const pattern of trigger.events ?? trigger.schedule?.hints ?? []) {
      const name = fillPlaceholder(pattern.name, bound);
      const issue = eventName.safeParse(name).error?.issues[0];
      if (issue) throw new Refusal('param_out_of_bounds', `An event's name ${issue.message}, not ${toJson(name)}.`);
    }
    return Promise.resolve(undefined);
  },
};

/** `max_rate` applies only to an event trigger. */
const getMaxRate = ({ trigger, max_rate = MANIFEST_DEFAULTS.max_rate }: Manifest): number | undefined =>
  trigger.events && max_rate;

export const maxRateModule: GrantModule = {
  section: 'trigger',
  describe: (manifest) => (manifest.trigger.events ? [`at most ${getMaxRate(manifest)} times a minute`] : []),
  diff: (previous, next) =>
    diffLimit('max_rate', getMaxRate(previous), getMaxRate(next), (label) => ({ label, size: label ?? 0 })),
};
