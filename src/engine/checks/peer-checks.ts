import { setTimeout as sleep } from 'node:timers/promises';
import type { Reply } from '../../contract/operations/index.ts';
import { Refusal } from '../../contract/refusal.ts';
import type { Runtime } from '../../store/runtime.ts';
import type { Reader } from '../../store/store.ts';
import type { AdmissionResult } from './admission.ts';
import { listRecentChecks } from './history.ts';

/** Peers are polled because a `NOTIFY` per check would slow every commit, and few checks have a remote waiter. */
const POLL_INTERVAL_MS = 20;

/**
 * Returns the id of the daemon that is running, or is due to run, a check of the watch. The id is empty if any daemon
 * may run the due check, and undefined if no check is running or due.
 */
async function findCheckingDaemonId(db: Reader, watchId: string, now: number): Promise<string | undefined> {
  const row = await db
    .selectFrom('watch_schedules')
    .leftJoin('check_leases', 'check_leases.flow_id', 'watch_schedules.flow_id')
    .select(['owner_daemon_id', 'assigned_daemon_id', 'next_due_at'])
    .where('watch_schedules.flow_id', '=', watchId)
    .executeTakeFirst();
  if (!row) return undefined;
  if (row.owner_daemon_id !== null) return row.owner_daemon_id;
  const isDue = row.next_due_at !== null && row.next_due_at <= now;
  return isDue ? (row.assigned_daemon_id ?? '') : undefined;
}

/** Waits until no live peer has a running or due check of the watch, or until `deadline`. */
export async function waitForPeerCheck(
  { store, clock }: Runtime,
  watchId: string,
  deadline: number,
  signal: AbortSignal,
): Promise<void> {
  while (store.cluster.liveDaemonIds.length > 1 && performance.now() < deadline && !signal.aborted) {
    const daemonId = await store.read((db) => findCheckingDaemonId(db, watchId, clock.now()));
    if (daemonId !== '' && !store.cluster.liveDaemonIds.some((id) => id === daemonId)) return;
    await sleep(POLL_INTERVAL_MS);
  }
}

/** Polls for the result of a check after `lastStartedCheckNumber`, which has been requested from `daemonId`. */
export async function pollPeerCheckResult(
  { store }: Runtime,
  { watchId, daemonId, lastStartedCheckNumber }: AdmissionResult['onPeers'][number],
): Promise<Reply<'flow.check'>> {
  for (; ; await sleep(POLL_INTERVAL_MS)) {
    const row = await store.read((db) =>
      db.selectFrom('watch_schedules').select(['checks', 'active']).where('flow_id', '=', watchId).executeTakeFirst(),
    );
    if (row && row.checks > lastStartedCheckNumber) {
      const [lastCheck] = (await store.read((db) => listRecentChecks(db, watchId, 1))).rows;
      if (lastCheck)
        return { run_id: lastCheck.run_id, state: lastCheck.state, result: lastCheck.result, error: lastCheck.error };
    }
    if (!row?.active) throw createNotRunningError(watchId);
    if (!store.cluster.liveDaemonIds.includes(daemonId))
      throw new Refusal('state_conflict', `Watch ${watchId} is assigned to daemon ${daemonId}, which is offline.`);
  }
}

export const createNotRunningError = (watchId: string): Refusal =>
  new Refusal(
    'state_conflict',
    `${watchId} is not running, so it cannot be checked. \`heed watch show ${watchId}\` says why.`,
  );
