import { sql } from 'kysely';
import type { Trigger } from '../../contract/check.ts';
import type { KvEntries } from '../../contract/journal.ts';
import type { ParamValues } from '../../contract/params.ts';
import { fromJson, toJson, type JsonText } from '../../core/json.ts';
import { EMPTY_KV_ENTRIES } from '../../host/kv.ts';
import { insertAll, upsertRows } from '../../store/batches.ts';
import { prepareQuery } from '../../store/prepared.ts';
import type { Schema } from '../../store/schema.ts';
import type { Tx } from '../../store/store.ts';
import { advanceSchedule } from '../scheduler/due-times.ts';
import type { NewEvent } from '../events/publish.ts';
import { takeNextEvents } from '../events/queue.ts';
import { isEventTriggered } from '../events/token-bucket.ts';
import { toEventTrigger, loadBatchedEvents, type BatchedEvent } from '../events/batched-events.ts';
import { isWatchEnabled } from '../watch-state.ts';

/** Why a check is requested. `due` admits a check only if the schedule fires or an event is pending. */
export type CheckReason = 'due' | 'change' | 'manual';

/** A leased check and its inputs. */
export interface AdmittedCheck {
  lease: Schema['check_leases'];
  template: string;
  agentId: string;
  params: JsonText<ParamValues>;
  kv: KvEntries;
  /** False if the plan has no path grants, so the check needs no directory bounds. */
  hasPathGrants: boolean;
  /** No check has run since the watch was opened. */
  isFirst?: boolean;
  batchedEvents?: BatchedEvent[] | undefined;
}

export interface AdmissionResult {
  admitted: AdmittedCheck[];
  /** Watches that are unknown, ended, expired, disabled or revoked. */
  ineligibleIds: string[];
  /** Watches that are assigned to, or leased by, another daemon. */
  onPeers: { watchId: string; daemonId: string; lastStartedCheckNumber: number }[];
  earliestDueAt: number;
}

const selectCandidates = prepareQuery((db, { watchIds }: { watchIds: string[] }) =>
  db
    .selectFrom('watches')
    .innerJoin('watch_schedules', 'watch_schedules.flow_id', 'watches.flow_id')
    .innerJoin('kv', 'kv.flow_id', 'watches.flow_id')
    .leftJoin('check_leases', 'check_leases.flow_id', 'watches.flow_id')
    .leftJoin('event_queue as head', (join) =>
      join
        .onRef('head.flow_id', '=', 'watches.flow_id')
        .on('head.event_id', '=', sql<number>`(select min(event_id) from event_queue where flow_id = watches.flow_id)`),
    )
    .leftJoin('events', 'events.id', 'head.event_id')
    .select([
      'watches.flow_id',
      'package',
      'watches.version',
      'agent_id',
      'params',
      'watches.plan',
      'watches.incarnation',
    ])
    .select([
      'phase',
      'disabled_by',
      'revoked',
      'expires_at',
      'entries',
      'epoch',
      'state_epoch',
      'assigned_daemon_id',
      'owner_daemon_id',
    ])
    .select(['next_due_at', 'checks', 'failures', 'first', 'max_rate', 'full_at_us', 'queued', 'pinned'])
    .select(['event_id', 'stale_at', 'content'])
    .where('watches.flow_id', 'in', watchIds),
);

/**
 * Leases a check for each eligible watch in `reasons`. The caller must have locked these watches, and must have no
 * check of them in flight. `firstEvents` has each watch's first event that is stored but not yet queued.
 */
export async function admitChecks(
  tx: Tx,
  reasons: Map<string, CheckReason>,
  firstEvents: Map<string, NewEvent>,
  now: number,
): Promise<AdmissionResult> {
  const admitted: AdmittedCheck[] = [];
  const ineligibleIds = new Set(reasons.keys());
  const onPeers: AdmissionResult['onPeers'] = [];
  const scheduleUpdates: Pick<Schema['watch_schedules'], 'flow_id' | 'next_due_at' | 'queued' | 'full_at_us'>[] = [];
  const kvResets: Schema['kv'][] = [];
  let earliestDueAt = Infinity;

  const setDueTime = (
    { flow_id, queued, full_at_us }: Omit<(typeof scheduleUpdates)[number], 'next_due_at'>,
    dueAt: number | null,
  ): void => {
    scheduleUpdates.push({ flow_id, next_due_at: dueAt, queued, full_at_us });
    earliestDueAt = Math.min(earliestDueAt, dueAt ?? Infinity);
  };
  const watches = (await selectCandidates(tx, { watchIds: [...ineligibleIds] })).filter((watch) => {
    const { flow_id, assigned_daemon_id, owner_daemon_id, next_due_at } = watch;
    if (!isWatchEnabled(watch, now)) {
      if (next_due_at !== null && next_due_at <= now) setDueTime(watch, null);
      return false;
    }
    ineligibleIds.delete(flow_id);
    if (owner_daemon_id === null && (assigned_daemon_id ?? tx.daemonId) === tx.daemonId) return true;
    onPeers.push({
      watchId: flow_id,
      daemonId: owner_daemon_id ?? assigned_daemon_id ?? '',
      lastStartedCheckNumber: watch.checks + (owner_daemon_id === null ? 0 : 1),
    });
    return false;
  });
  const backlogs = watches.filter(isEventTriggered).filter(({ flow_id }) => reasons.get(flow_id) === 'due');
  const eventByWatchId = await takeNextEvents(tx, backlogs, firstEvents, now);
  for (const backlog of backlogs) setDueTime(backlog, backlog.next_due_at);
  const batchedEventsByWatch = await loadBatchedEvents(
    tx,
    backlogs.filter(({ flow_id }) => eventByWatchId.has(flow_id)),
    now,
  );

  for (const watch of watches) {
    const { flow_id, version, incarnation, next_due_at, checks, failures, first } = watch;
    const schedule = isEventTriggered(watch) ? undefined : fromJson(watch.plan).schedule;
    const advance =
      schedule && next_due_at !== null && next_due_at <= now ? advanceSchedule(schedule, next_due_at, now) : undefined;
    if (advance) setDueTime(watch, advance.nextDueAt);
    const event = eventByWatchId.get(flow_id);
    const baseTrigger = event ? toEventTrigger(event) : buildTrigger(reasons.get(flow_id), advance?.fire, now);
    if (!baseTrigger) continue;
    const trigger = (first ? `${baseTrigger.slice(0, -1)},"first":true}` : baseTrigger) as JsonText<Trigger>;

    const shouldResetKv = watch.epoch !== watch.state_epoch;
    if (shouldResetKv) kvResets.push({ flow_id, entries: EMPTY_KV_ENTRIES, epoch: watch.state_epoch, reset_at: now });
    admitted.push({
      lease: {
        flow_id,
        number: checks + 1,
        owner_daemon_id: tx.daemonId,
        fence: 1,
        version,
        incarnation,
        plan: watch.plan,
        trigger,
        final: advance && schedule?.kind === 'at' ? 1 : 0,
        cancel_reason: null,
        watch_expires_at: watch.expires_at,
        checkpoint: null,
        started_at: now,
      },
      template: watch.package,
      agentId: watch.agent_id,
      params: watch.params,
      kv: shouldResetKv ? EMPTY_KV_ENTRIES : watch.entries,
      hasPathGrants: watch.pinned === 1,
      isFirst: first === 1 && failures === 0,
      batchedEvents: batchedEventsByWatch.get(flow_id),
    });
  }

  await upsertRows(tx, 'watch_schedules', scheduleUpdates);
  await upsertRows(tx, 'kv', kvResets);
  await insertAll(
    tx,
    'check_leases',
    admitted.map(({ lease }) => lease),
  );
  return { admitted, ineligibleIds: [...ineligibleIds], onPeers, earliestDueAt };
}

function buildTrigger(
  reason: CheckReason | undefined,
  fire: { due: number; isLate: boolean } | undefined,
  now: number,
): JsonText<Trigger> | undefined {
  if (fire) return toJson<Trigger>({ kind: 'schedule', due: fire.due, ...(fire.isLate && { catch_up: true }) });
  return reason === 'due'
    ? undefined
    : toJson<Trigger>({ kind: reason === 'change' ? 'change' : 'schedule', due: now });
}
