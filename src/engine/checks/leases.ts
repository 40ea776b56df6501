import { sql } from 'kysely';
import type { Cancellation, CancelReason } from '../../contract/journal.ts';
import { executeInBatches } from '../../store/batches.ts';
import type { Schema } from '../../store/schema.ts';
import type { Reader, Tx } from '../../store/store.ts';
import type { AdmittedCheck } from './admission.ts';

type LeaseCancellationColumns = Pick<Schema['check_leases'], 'flow_id' | 'cancel_reason' | 'watch_expires_at'>;

export const getLeaseCancellation = (lease: LeaseCancellationColumns): Cancellation | null =>
  lease.cancel_reason && { reason: lease.cancel_reason, watchId: lease.flow_id, expiresAt: lease.watch_expires_at };

/** The cancellation of a check whose lease this daemon does not hold. */
export const createLostLeaseCancellation = (lease: LeaseCancellationColumns): Cancellation => ({
  reason: 'ended',
  watchId: lease.flow_id,
  expiresAt: lease.watch_expires_at,
});

export async function cancelCheckLeases(tx: Tx, watchIds: string[], cancelReason: CancelReason) {
  return executeInBatches(watchIds, (batch) =>
    tx
      .updateTable('check_leases')
      .set((eb) => ({
        cancel_reason: cancelReason,
        watch_expires_at: eb.fn.coalesce(
          eb.selectFrom('watches').select('expires_at').whereRef('watches.flow_id', '=', 'check_leases.flow_id'),
          'watch_expires_at',
        ),
      }))
      .where('flow_id', 'in', batch)
      .where('cancel_reason', 'is', null)
      .returning(['flow_id', 'number', 'watch_expires_at']),
  );
}

/** Lists the watches with a check in flight on `version`, regardless of their current version. */
export async function listWatchIdsCheckingVersion(db: Reader, template: string, version: number): Promise<string[]> {
  const rows = await db
    .selectFrom('check_leases')
    .innerJoin('watches', 'watches.flow_id', 'check_leases.flow_id')
    .select('check_leases.flow_id')
    .where('package', '=', template)
    .where('check_leases.version', '=', version)
    .execute();
  return rows.map((row) => row.flow_id);
}

const LIVE_DAEMON_IDS = sql<string>`(select id from daemons)`;

/** Matches leases whose owner is offline, except those of watches that are pinned to another daemon. */
const buildAbandonedCondition = (db: Reader) =>
  sql<boolean>`(owner_daemon_id <> ${db.daemonId} and owner_daemon_id not in ${LIVE_DAEMON_IDS} and (pinned = 0 or assigned_daemon_id = ${db.daemonId}))`;

const selectLeases = (db: Reader) =>
  db.selectFrom('check_leases').innerJoin('watch_schedules', 'watch_schedules.flow_id', 'check_leases.flow_id');

export async function hasAbandonedLeases(db: Reader): Promise<boolean> {
  return (
    (await selectLeases(db).select('owner_daemon_id').where(buildAbandonedCondition(db)).limit(1).execute()).length > 0
  );
}

/**
 * Takes over the leases that have no check in flight, after a crash, a commit whose acknowledgement was lost, or the
 * expiry of a peer's daemon lease. Incrementing `fence` prevents the former owner from committing.
 */
export async function recoverCheckLeases(tx: Tx, isInFlight: (watchId: string) => boolean): Promise<AdmittedCheck[]> {
  const rows = await selectLeases(tx)
    .innerJoin('watches', 'watches.flow_id', 'check_leases.flow_id')
    .innerJoin('kv', 'kv.flow_id', 'check_leases.flow_id')
    .selectAll('check_leases')
    .select(['package', 'agent_id', 'params', 'entries'])
    .where((eb) => eb.or([eb('owner_daemon_id', '=', tx.daemonId), buildAbandonedCondition(tx)]))
    .execute();
  const orphans = rows.filter((row) => !isInFlight(row.flow_id));
  await executeInBatches(
    orphans.map((row) => row.flow_id),
    (batch) =>
      tx
        .updateTable('check_leases')
        .set((eb) => ({ owner_daemon_id: tx.daemonId, fence: eb('fence', '+', 1) }))
        .where('flow_id', 'in', batch),
  );
  return orphans.map(({ package: template, agent_id, params, entries, ...lease }) => ({
    lease: { ...lease, owner_daemon_id: tx.daemonId, fence: lease.fence + 1 },
    template,
    agentId: agent_id,
    params,
    kv: entries,
    hasPathGrants: true,
  }));
}

/** Assigns the unpinned watches of offline daemons to this daemon. Returns the ids of those with `on_change`. */
export async function adoptWatches(tx: Tx): Promise<string[]> {
  const adopted = await tx
    .updateTable('watch_schedules')
    .set({ assigned_daemon_id: tx.daemonId })
    .where('assigned_daemon_id', 'is not', null)
    .where('pinned', '=', sql.lit(0))
    .where('assigned_daemon_id', '!=', tx.daemonId)
    .where('assigned_daemon_id', 'not in', LIVE_DAEMON_IDS)
    .returning(['flow_id', 'on_change'])
    .execute();
  return adopted.filter((row) => row.on_change).map((row) => row.flow_id);
}
