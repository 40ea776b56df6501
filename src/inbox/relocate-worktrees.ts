import { sql } from 'kysely';
import { listDistinctValues } from '../store/distinct-values.ts';
import type { Tx } from '../store/store.ts';
import { toWorktreeSession } from './recipients.ts';

/** Omits the rows of watches that are pinned to another daemon, whose paths are on that daemon's host. */
function buildLocalWatchFilter(tx: Tx) {
  const peerWatchIds = tx
    .selectFrom('watch_schedules')
    .select('flow_id')
    .where('pinned', '=', 1)
    .where('assigned_daemon_id', '!=', tx.daemonId);
  return sql<boolean>`coalesce(flow_id, '') not in ${peerWatchIds}`;
}

async function relocateSubscribers(tx: Tx, worktree: string, newWorktree: string): Promise<void> {
  const update = tx.updateTable('watch_subscribers').where(buildLocalWatchFilter(tx));
  const { numUpdatedRows } = await update
    .set({ worktree: newWorktree })
    .where('worktree', '=', worktree)
    .executeTakeFirstOrThrow();
  if (numUpdatedRows === 0n) return;
  const session = toWorktreeSession(newWorktree);
  // The condition on `agent_id` is always true. It lets the updates use the indexes that start with that column.
  const hasOldSession = sql<boolean>`agent_id in (select id from principals) and session = ${toWorktreeSession(worktree)}`;
  await update.set({ session }).where(hasOldSession).execute();
  await tx.updateTable('inbox_deliveries').set({ session }).where(hasOldSession).execute();
}

/** Updates the worktrees that sessions, subscribers and unread items have on this daemon's host, after a move. */
export async function relocateWorktrees(tx: Tx, relocatePath: (path: string) => string): Promise<void> {
  for (const worktree of await listDistinctValues(tx, 'watch_subscribers', 'worktree')) {
    const newWorktree = relocatePath(worktree);
    if (newWorktree !== worktree) await relocateSubscribers(tx, worktree, newWorktree);
  }

  const filtersByTable = [
    ['sessions', sql<boolean>`daemon = ${tx.daemonId}`],
    // Only an unread item's worktree is used, and an index lists those items.
    ['inbox_items', sql<boolean>`visibility is not null and ${buildLocalWatchFilter(tx)}`],
  ] as const;
  for (const [table, filter] of filtersByTable) {
    for (const { worktree } of await tx.selectFrom(table).select('worktree').distinct().where(filter).execute()) {
      if (worktree === null) continue;
      const newWorktree = relocatePath(worktree);
      if (newWorktree === worktree) continue;
      await tx
        .updateTable(table)
        .set({ worktree: newWorktree })
        .where('worktree', '=', worktree)
        .where(filter)
        .execute();
    }
  }
}
