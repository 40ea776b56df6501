import { MANIFEST_DEFAULTS, type EventPattern, type Manifest } from '../../contract/manifest.ts';
import { needsLocalHost, type HostGrants, type Plan, type Schedule, type Subscription } from '../../contract/plan.ts';
import { parseDurationOrThrow } from '../../core/duration.ts';
import { getEventTopic } from '../../engine/events/matching.ts';
import { fillPlaceholder } from '../grants/grant-module.ts';
import { planGrants } from '../grants/index.ts';
import { getCatchUpCount } from '../grants/trigger.ts';
import type { BoundParams } from './param-values.ts';

/** Builds one watch's grants and triggers from `manifest`, substituting the `bound` values for the placeholders. */
export function buildPlan(manifest: Manifest, agentId: string, bound: BoundParams): Plan {
  const schedule = buildSchedule(manifest, bound);
  const patterns = manifest.trigger.events ?? manifest.trigger.schedule?.hints;
  return {
    agentId,
    isWatch: manifest.params !== undefined,
    ...(schedule && { schedule }),
    onChange: manifest.trigger.schedule?.on_change ?? false,
    ...(patterns && { subscriptions: patterns.map((pattern) => buildSubscription(pattern, agentId, bound)) }),
    ...(manifest.trigger.events && { maxRate: manifest.max_rate ?? MANIFEST_DEFAULTS.max_rate }),
    grants: planGrants(manifest, { agentId, bound }),
    deadlineMs: parseDurationOrThrow(manifest.deadline ?? MANIFEST_DEFAULTS.deadline),
    stateEpoch: manifest.state_epoch ?? MANIFEST_DEFAULTS.state_epoch,
  };
}

function buildSubscription(pattern: EventPattern, agentId: string, bound: BoundParams): Subscription {
  const { match = {}, max_age, lookback } = pattern;
  return {
    topic: getEventTopic({ ...pattern, name: fillPlaceholder(pattern.name, bound) }, agentId),
    match: Object.fromEntries(Object.entries(match).map(([header, value]) => [header, fillPlaceholder(value, bound)])),
    ...(max_age && { maxAgeMs: parseDurationOrThrow(max_age) }),
    ...(lookback && { lookbackMs: parseDurationOrThrow(lookback) }),
  };
}

function buildSchedule({ trigger: { schedule } }: Manifest, bound: BoundParams): Schedule | undefined {
  if (!schedule) return undefined;
  const { interval, cron, tz = MANIFEST_DEFAULTS.tz, at = '' } = schedule;
  const catchUp = getCatchUpCount(schedule);
  if (interval) return { kind: 'interval', everyMs: parseDurationOrThrow(fillPlaceholder(interval, bound)), catchUp };
  if (cron) return { kind: 'cron', pattern: cron, timeZone: tz, catchUp };
  return { kind: 'at', timeMs: Date.parse(fillPlaceholder(at, bound).toUpperCase()), catchUp };
}

export function hasHostLocalGrants({ fs, git, net, process }: Manifest): boolean {
  const grants: HostGrants = {
    fsRead: fs?.read,
    fsWrite: fs?.write,
    gitRead: git?.read,
    loopback: net?.loopback,
    process: process?.exit,
  };
  return needsLocalHost({ grants });
}
