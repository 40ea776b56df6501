import type { CheckError } from '../../contract/check.ts';
import { SECOND } from '../../core/duration.ts';
import { fromJson } from '../../core/json.ts';
import { executeInBatches } from '../../store/batches.ts';
import type { Schema } from '../../store/schema.ts';
import type { Reader } from '../../store/store.ts';
import { getWatchIds, type Watch } from './rows.ts';

/** A daemon that is running handles a due time within this delay. */
const MAX_NORMAL_DELAY_MS = 5 * SECOND;

/** The period before a watch's expiry in which no check could have detected its condition. */
export interface UncheckedPeriod {
  reason: 'disabled' | 'revoked' | 'failing' | 'offline';
  since: number;
  /** The last successful check was evicted from the history, so the period began at `since` or earlier. */
  mayBeLonger: boolean;
  error: CheckError | null;
}

interface DaemonState {
  now: number;
  startedAt: number;
  liveDaemonIds: readonly string[];
}

type ScheduleState = Pick<Schema['watch_schedules'], 'failures' | 'first' | 'next_due_at' | 'assigned_daemon_id'>;

function findUncheckedReason(
  watch: Watch,
  schedule: ScheduleState,
  daemon: DaemonState,
): UncheckedPeriod['reason'] | undefined {
  if (watch.revoked) return 'revoked';
  if (watch.disabled_by) return 'disabled';
  if (schedule.failures > 0) return 'failing';
  const wasDown = daemon.startedAt >= watch.expires_at;
  const wasSuspended = daemon.now > watch.expires_at + MAX_NORMAL_DELAY_MS;
  const wasOverdue = (schedule.next_due_at ?? Infinity) < watch.expires_at - MAX_NORMAL_DELAY_MS;
  const isPeerDown =
    schedule.assigned_daemon_id !== null && !daemon.liveDaemonIds.includes(schedule.assigned_daemon_id);
  return wasDown || wasSuspended || wasOverdue || isPeerDown ? 'offline' : undefined;
}

/** Returns the unchecked periods of the expiring `watches`, by watch id. Call before closing `watches`. */
export async function findUncheckedPeriods(
  db: Reader,
  watches: Watch[],
  daemon: DaemonState,
): Promise<Map<string, UncheckedPeriod>> {
  const scheduleRows = await executeInBatches(getWatchIds(watches), (batch) =>
    db.selectFrom('watch_schedules').selectAll().where('flow_id', 'in', batch),
  );
  const schedulesById = new Map(scheduleRows.map((row) => [row.flow_id, row]));
  const uncheckedWatches = watches.flatMap((watch) => {
    const schedule = schedulesById.get(watch.flow_id);
    const reason = schedule && findUncheckedReason(watch, schedule, daemon);
    return reason ? { watch, reason, hasSucceeded: !schedule.first } : [];
  });
  const checkRows = await executeInBatches(getWatchIds(uncheckedWatches.map(({ watch }) => watch)), (batch) =>
    db
      .selectFrom('checks')
      .select(['flow_id', 'incarnation', 'state', 'started_at', 'error'])
      .where('flow_id', 'in', batch)
      .orderBy('number'),
  );
  const checksById = Map.groupBy(checkRows, (row) => row.flow_id);

  const periods = new Map<string, UncheckedPeriod>();
  for (const { watch, reason, hasSucceeded } of uncheckedWatches) {
    const checks = checksById.get(watch.flow_id)?.filter((check) => check.incarnation === watch.incarnation) ?? [];
    const lastSuccess = checks.findLast((check) => check.state === 'succeeded');
    const lastError = reason === 'failing' && checks.findLast((check) => check.state === 'failed')?.error;
    periods.set(watch.flow_id, {
      reason,
      since: (hasSucceeded ? (lastSuccess ?? checks[0])?.started_at : undefined) ?? watch.opened_at,
      mayBeLonger: hasSucceeded && !lastSuccess,
      error: lastError ? fromJson(lastError) : null,
    });
  }
  return periods;
}
