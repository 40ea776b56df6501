import type { CheckError, CheckState, Trigger } from '../../contract/check.ts';
import type { Cancellation } from '../../contract/journal.ts';
import { toJson, type JsonText } from '../../core/json.ts';
import { createCancelledSinkError } from '../../host/sink.ts';
import type { NewItem } from '../../inbox/deliver.ts';
import { deleteAll, upsertRows } from '../../store/batches.ts';
import { prepareQuery } from '../../store/prepared.ts';
import type { Schema } from '../../store/schema.ts';
import type { Tx } from '../../store/store.ts';
import type { AdmittedCheck } from './admission.ts';
import { recordDequeue } from '../events/queue.ts';
import { isEventTriggered } from '../events/token-bucket.ts';
import { HISTORY_LENGTH } from './history.ts';
import { createLostLeaseCancellation, getLeaseCancellation } from './leases.ts';
import type { CheckEffects, CheckReport, CheckpointData } from '../sandbox/protocol.ts';

export const FAILURES_BEFORE_NOTICE = 3;

export interface FinishedCheck {
  check: AdmittedCheck;
  report: CheckReport;
  /** The check failed inside Heed, and should be retried with the same trigger unless its watch has stopped. */
  isRetryable?: boolean;
}

export interface CommittedCheck extends FinishedCheck {
  /** The failure is recorded, but the lease and its trigger remain. */
  willRetry: boolean;
  state: CheckState;
  error: CheckError | null;
  /** Set when this check changes the watch's health. */
  healthChange?: 'failing' | 'recovered';
  /** Set when this check ends the watch. `resolved` is true if the owner has received an outcome. */
  watchEnd?: { reason: 'fired' | 'asked'; resolved: boolean };
  /** The watch remains open, and is checked again when one of this check's observations changes. */
  shouldMonitorChanges: boolean;
  nextDueAt: number | null;
  /** The daemon to which the watch is assigned, if this daemon only finished a check that it recovered. */
  assignedPeerId: string | undefined;
}

const selectLeasedWatches = prepareQuery((db, { watchIds }: { watchIds: string[] }) =>
  db
    .selectFrom('check_leases')
    .innerJoin('watches', 'watches.flow_id', 'check_leases.flow_id')
    .innerJoin('watch_schedules', 'watch_schedules.flow_id', 'check_leases.flow_id')

    .select([
      'check_leases.flow_id',
      'next_due_at',
      'on_change',
      'assigned_daemon_id',
      'failures',
      'first',
      'resolved',
      'status',
      'overflowing',
      'queued',
    ])
    .select(['active', 'max_rate', 'full_at_us', 'watch_expires_at'])
    .select(['number', 'fence', 'cancel_reason', 'watches.incarnation', 'watches.version', 'phase', 'expires_at'])
    .where('check_leases.flow_id', 'in', watchIds),
);

const deleteLeases = prepareQuery((tx: Tx, { watchIds }: { watchIds: string[] }) =>
  tx.deleteFrom('check_leases').where('flow_id', 'in', watchIds),
);

/**
 * Loads the current rows of the watches of `checks`, which the caller must have locked. The returned lookup function
 * yields undefined for a check whose lease was taken over.
 */
async function loadLeaseStates(tx: Tx, checks: AdmittedCheck[], now: number) {
  const watchIds = checks.map(({ lease }) => lease.flow_id);
  const rows = await selectLeasedWatches(tx, { watchIds });
  const rowsByWatchId = new Map(rows.map((row) => [row.flow_id, row]));
  return ({ lease }: AdmittedCheck) => {
    const row = rowsByWatchId.get(lease.flow_id);
    if (row?.number !== lease.number || row.fence !== lease.fence) return undefined;
    // `expires_at` applies even if the watch's phase has not been updated yet.
    const cancellation: Cancellation | null =
      getLeaseCancellation(row) ??
      (row.expires_at <= now ? { reason: 'expired', watchId: row.flow_id, expiresAt: row.expires_at } : null);
    return { row, cancellation };
  };
}

/** Accumulates the effects of several checks, so that each table needs one statement. */
class EffectBatch {
  readonly items: NewItem[] = [];
  readonly #kv = new Map<string, Pick<Schema['kv'], 'flow_id' | 'entries'>>();

  add({ lease: { flow_id, incarnation } }: AdmittedCheck, { kv, items }: CheckEffects): void {
    if (kv) this.#kv.set(flow_id, { flow_id, entries: kv });
    for (const { agentId, content, replaceKey } of items)
      this.items.push({ agentId, content, replaceKey, watchId: flow_id, incarnation });
  }

  storeKv(tx: Tx): Promise<void> {
    return upsertRows(tx, 'kv', [...this.#kv.values()]);
  }
}

/** Commits a check's journal and pending effects. Returns the items to deliver, or the reason for cancellation. */
export async function saveCheckpoint(
  tx: Tx,
  check: AdmittedCheck,
  data: CheckpointData,
  now: number,
): Promise<NewItem[] | Cancellation> {
  const leaseState = (await loadLeaseStates(tx, [check], now))(check);
  if (!leaseState) return createLostLeaseCancellation(check.lease);
  if (leaseState.cancellation) return leaseState.cancellation;
  const updated = await tx
    .updateTable('check_leases')
    .set({ checkpoint: data.checkpoint })
    .where('flow_id', '=', check.lease.flow_id)
    .where('checkpoint', 'is distinct from', data.checkpoint)
    .executeTakeFirst();
  const effects = new EffectBatch();
  // The checkpoint is already stored if an earlier commit succeeded but its acknowledgement was lost.
  if (updated.numUpdatedRows > 0) effects.add(check, data);
  await effects.storeKv(tx);
  return effects.items;
}

type LeaseState = NonNullable<ReturnType<Awaited<ReturnType<typeof loadLeaseStates>>>>;

/** Updates the watch's `row` in memory with the check's report, and returns the resulting state changes. */
function applyReport(
  { check, report, isRetryable = false }: FinishedCheck,
  { row, cancellation }: LeaseState,
  daemonId: string,
): CommittedCheck {
  const { final, incarnation } = check.lease;
  const willRetry = isRetryable && !cancellation;
  const { resolution, status, end } = report.requests;
  const error = cancellation ? createCancellationError(cancellation) : report.error;
  const entry: CommittedCheck = {
    check,
    report,
    willRetry,
    state: cancellation ? 'cancelled' : error ? 'failed' : 'succeeded',
    error,
    shouldMonitorChanges: !cancellation && !willRetry && row.on_change === 1 && row.assigned_daemon_id === daemonId,
    nextDueAt: row.next_due_at,
    assignedPeerId:
      row.assigned_daemon_id === null || row.assigned_daemon_id === daemonId ? undefined : row.assigned_daemon_id,
  };
  if (!cancellation) {
    const hasDrainedOverflow = !error && row.overflowing === 1 && row.queued === 0;
    if (hasDrainedOverflow || (!error && row.failures >= FAILURES_BEFORE_NOTICE)) entry.healthChange = 'recovered';
    if (hasDrainedOverflow) row.overflowing = 0;
    row.failures = error ? row.failures + 1 : 0;
    if (row.failures === FAILURES_BEFORE_NOTICE) entry.healthChange = 'failing';
    if (!error) row.first = 0;
    if (resolution) row.resolved = 1;
    if (status !== undefined) row.status = toJson(status);
  }
  if ((final || end) && !willRetry && row.incarnation === incarnation && row.phase !== 'ended') {
    entry.watchEnd = { reason: final ? 'fired' : 'asked', resolved: row.resolved === 1 };
    entry.shouldMonitorChanges = false;
  }
  return entry;
}

/**
 * Commits `finished`. A check whose watch has stopped is recorded as cancelled and its effects are discarded, without
 * affecting the other checks.
 */
export async function commitChecks(tx: Tx, finished: FinishedCheck[], now: number) {
  const getLeaseState = await loadLeaseStates(
    tx,
    finished.map(({ check }) => check),
    now,
  );
  const effects = new EffectBatch();
  const committed: CommittedCheck[] = [];
  const scheduleUpdates: (Partial<Schema['watch_schedules']> & { flow_id: string })[] = [];
  const history: Schema['checks'][] = [];
  const consumedEvents: { flow_id: string; event_id: number }[] = [];

  for (const { check, report: firstReport, isRetryable = false } of finished) {
    const leaseState = getLeaseState(check);
    if (!leaseState) continue;
    const { row, cancellation } = leaseState;
    const { flow_id, version, incarnation, started_at } = check.lease;
    let number = check.lease.number - 1;
    const recordReport = (report: CheckReport, trigger: JsonText<Trigger>): void => {
      const entry = applyReport({ check, report, isRetryable }, leaseState, tx.daemonId);
      const { state, error } = entry;
      const { result, trace } = report;
      if (!cancellation) effects.add(check, report);
      committed.push(entry);
      number++;
      history.push({
        flow_id,
        slot: number % HISTORY_LENGTH,
        number,
        version,
        incarnation,
        params: check.params,
        trigger,
        state,
        result,
        error: error && toJson(error),
        trace,
        started_at,
        ended_at: now,
      });
    };

    recordReport(firstReport, check.lease.trigger);
    // Batched events are admitted only at commit, so the watch must still be active and on the same version.
    if (!cancellation && row.active && row.version === version && isEventTriggered(row))
      for (const [index, { event_id, trigger }] of check.batchedEvents?.entries() ?? []) {
        const report = firstReport.batchedReports?.[index];
        if (!report) break;
        recordDequeue(row, now);
        consumedEvents.push({ flow_id, event_id });
        recordReport(report, trigger);
      }
    const { overflowing, failures, resolved, status, queued, full_at_us, next_due_at } = row;
    scheduleUpdates.push({
      flow_id,
      checks: number,
      overflowing,
      failures,
      first: row.first,
      resolved,
      status,
      queued,
      full_at_us,
      next_due_at,
    });
  }

  const retriedIds = new Set(committed.filter((entry) => entry.willRetry).map(({ check }) => check.lease.flow_id));
  await deleteLeases(tx, {
    watchIds: scheduleUpdates.map((row) => row.flow_id).filter((watchId) => !retriedIds.has(watchId)),
  });
  await deleteAll(tx, 'event_queue', consumedEvents);
  await upsertRows(tx, 'watch_schedules', scheduleUpdates);
  await upsertRows(tx, 'checks', history);
  await effects.storeKv(tx);
  return { committed, items: effects.items };
}

function createCancellationError(cancellation: Cancellation): CheckError {
  const { code, message, detail } = createCancelledSinkError(cancellation);
  return { code, message: `the check was cancelled because ${message}`, ...(detail && { detail }) };
}
