import { sql } from 'kysely';
import { needsLocalHost, type Plan } from '../../contract/plan.ts';
import { EMPTY_KV_ENTRIES } from '../../host/kv.ts';
import { executeInBatches, insertMissing, upsertRows } from '../../store/batches.ts';
import { prepareQuery } from '../../store/prepared.ts';
import type { Reader, Tx } from '../../store/store.ts';
import { computeFirstDueTime } from './due-times.ts';
import { clearEventQueues, subscribeToEvents, unsubscribeFromEvents } from '../events/subscriptions.ts';

const NEW_INCARNATION_STATE = { failures: 0, first: 1, resolved: 0, status: null } as const;

/**
 * Starts a watch's schedule, and returns its due time and assigned daemon. `kv` is always kept. A pinned or `on_change`
 * watch is assigned to this daemon, unless its incarnation is already pinned to a daemon.
 */
export async function startSchedule(tx: Tx, flow_id: string, plan: Plan, now: number, isNewIncarnation: boolean) {
  const { schedule, onChange, maxRate = null } = plan;
  await upsertRows(tx, 'watch_schedules', [{ flow_id, active: 1, ...(isNewIncarnation && NEW_INCARNATION_STATE) }]);
  await subscribeToEvents(tx, flow_id, plan, now, isNewIncarnation);
  const previous = await tx
    .selectFrom('watch_schedules')
    .select(['queued', 'assigned_daemon_id', 'pinned'])
    .where('flow_id', '=', flow_id)
    .executeTakeFirstOrThrow();
  const pinned = needsLocalHost(plan) ? 1 : 0;
  const keepsAssignment = pinned && previous.pinned && !isNewIncarnation;
  const newAssignment = pinned || onChange ? tx.daemonId : null;
  const assigned_daemon_id = keepsAssignment ? previous.assigned_daemon_id : newAssignment;
  const due = previous.queued > 0 ? now : computeFirstDueTime(schedule, now);
  const interval_ms = schedule?.kind === 'interval' ? schedule.everyMs : null;
  await upsertRows(tx, 'watch_schedules', [
    {
      flow_id,
      next_due_at: due,
      interval_ms,
      on_change: onChange ? 1 : 0,
      max_rate: maxRate,
      assigned_daemon_id,
      pinned,
    },
  ]);
  await insertMissing(tx, 'kv', [{ flow_id, entries: EMPTY_KV_ENTRIES, epoch: 1 }]);
  return { due, assigned_daemon_id };
}

/** Queued events are kept until the watch resumes, unless `isFinished`. */
export async function stopSchedules(tx: Tx, watchIds: string[], isFinished: boolean): Promise<void> {
  await unsubscribeFromEvents(tx, watchIds);
  if (isFinished) await clearEventQueues(tx, watchIds);
  await executeInBatches(watchIds, (batch) =>
    tx.updateTable('watch_schedules').set({ active: 0, next_due_at: null, on_change: 0 }).where('flow_id', 'in', batch),
  );
}

/**
 * Locks the due watches that this daemon may check, skipping rows that a peer has locked. Watches with a check in
 * flight are excluded too, because the commit of that check registers their due time again.
 */
export const lockDueWatches = prepareQuery((tx: Tx, { now, limit }: { now: number; limit: number }) =>
  tx
    .selectFrom('watch_schedules')
    .select('flow_id')
    .where('next_due_at', '<=', now)
    .where(sql`coalesce(assigned_daemon_id, ${tx.daemonId})`, '=', tx.daemonId)
    .where((eb) =>
      eb.not(
        eb.exists(
          eb
            .selectFrom('check_leases')
            .select('check_leases.flow_id')
            .whereRef('check_leases.flow_id', '=', 'watch_schedules.flow_id'),
        ),
      ),
    )
    .orderBy('next_due_at')
    .limit(limit)
    .forUpdate()
    .skipLocked(),
);

export const selectNextDueTime = prepareQuery((db, { after }: { after: number }) =>
  db
    .selectFrom('watch_schedules')
    .select('next_due_at')
    .where('next_due_at', '>', after)
    .orderBy('next_due_at')
    .limit(1),
);

export async function listOnChangeWatchIds(db: Reader): Promise<string[]> {
  const query = db
    .selectFrom('watch_schedules')
    .select('flow_id')
    .where('assigned_daemon_id', '=', db.daemonId)
    .where('on_change', '=', 1);
  return (await query.execute()).map((row) => row.flow_id);
}

/** Returns the id of the daemon whose host has the watch's files or ports, if the watch uses any. */
export async function findPinnedDaemonId(db: Reader, watchId: string): Promise<string | undefined> {
  const row = await db
    .selectFrom('watch_schedules')
    .select('assigned_daemon_id')
    .where('flow_id', '=', watchId)
    .where('pinned', '=', 1)
    .executeTakeFirst();
  return row?.assigned_daemon_id ?? undefined;
}

/** Lists the open watches, including disabled ones, whose files or ports are on this daemon's host. */
export async function listPinnedWatchIds(db: Reader): Promise<string[]> {
  const rows = await db
    .selectFrom('watches')
    .innerJoin('watch_schedules', 'watch_schedules.flow_id', 'watches.flow_id')
    .select('watches.flow_id')
    .where('phase', '=', 'open')
    .where('assigned_daemon_id', '=', db.daemonId)
    .where('pinned', '=', 1)
    .execute();
  return rows.map((row) => row.flow_id);
}

/** Caps each interval watch's due time at one interval after `now`, for use after the clock is set back. */
export async function resetDueTimesBeyondInterval(tx: Tx, now: number): Promise<void> {
  await tx
    .updateTable('watch_schedules')
    .set((eb) => ({ next_due_at: eb('interval_ms', '+', now) }))
    .where((eb) => eb('next_due_at', '>', eb('interval_ms', '+', now)))
    .execute();
}
