import type { Revocation } from '../../access/revocations.ts';
import type { Inbox } from '../../inbox/inbox.ts';
import { executeInBatches } from '../../store/batches.ts';
import type { Tx } from '../../store/store.ts';
import type { WatchLifecycle } from './lifecycle.ts';
import { watchNotices } from './notices.ts';
import { getWatchIds, lockAndLoadWatches } from './rows.ts';

/** Ends the watches and jobs that revoked principals own. */
export async function endRevokedWatches(
  tx: Tx,
  lifecycle: WatchLifecycle,
  inbox: Inbox,
  { principalIds, isRemoval }: Revocation,
): Promise<void> {
  const rows = await executeInBatches(principalIds, (batch) =>
    tx.selectFrom('watches').select(['flow_id', 'kind', 'phase']).where('agent_id', 'in', batch),
  );
  const watches = await lockAndLoadWatches(tx, getWatchIds(rows.filter(({ phase }) => phase !== 'ended')));
  await lifecycle.end(tx, watches, []);
  // A job's id is reserved for its owner. Erasing the job frees the id without passing its state to the next owner.
  if (isRemoval) await lifecycle.erase(tx, getWatchIds(rows.filter(({ kind }) => kind === 'job')));
  // Delivered after the erasure, which deletes a job's items.
  await inbox.deliver(
    tx,
    watches.filter(({ phase }) => phase === 'open').flatMap((watch) => watchNotices.buildEnded(watch, 'revoked')),
  );
}
