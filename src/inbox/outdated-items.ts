import { isResultItem, type InboxItem } from '../contract/inbox-item.ts';
import type { Input } from '../contract/operations/index.ts';
import { prepareQuery } from '../store/prepared.ts';
import type { Reader } from '../store/store.ts';
import { NO_SESSION, toWorktreeSession } from './recipients.ts';
import { listOwnedSessions } from './session-roster.ts';

/** Setting a finished watch again deletes its subscribers, so these have all asked for its current incarnation. */
const selectCurrentSubscribers = prepareQuery((db, { watchIds }: { watchIds: string[] }) =>
  db
    .selectFrom('watch_subscribers')
    .innerJoin('watches', 'watches.flow_id', 'watch_subscribers.flow_id')
    .select(['watches.flow_id', 'incarnation', 'session', 'watch_subscribers.worktree'])
    .where('watch_subscribers.flow_id', 'in', watchIds),
);

/**
 * Sets `outdated` on each result whose watch the reader has since set again. If only another reader did, the result
 * is still the answer to this reader's wait.
 */
export async function markOutdatedItems(
  db: Reader,
  agentId: string,
  { session, worktrees = [] }: Pick<Input<'inbox.wait'>, 'session' | 'worktrees'>,
  items: InboxItem[],
): Promise<InboxItem[]> {
  const results = items.filter(isResultItem);
  const subscribers = await selectCurrentSubscribers(db, { watchIds: results.flatMap(({ flow_id }) => flow_id ?? []) });
  for (const item of results) {
    const laterSubscribers = subscribers.filter(
      ({ flow_id, incarnation }) => flow_id === item.flow_id && incarnation > (item.incarnation ?? Infinity),
    );
    if (laterSubscribers.length === 0) continue;
    const readerSessions =
      session === undefined
        ? [NO_SESSION, ...worktrees.map(toWorktreeSession)]
        : await listOwnedSessions(db, agentId, session);
    const isInReadersWorktree = (worktree: string | null): boolean =>
      session !== undefined || worktree === null || worktrees.length === 0 || worktrees.includes(worktree);
    if (laterSubscribers.some((row) => readerSessions.includes(row.session) && isInReadersWorktree(row.worktree)))
      item.outdated = true;
  }
  return items;
}
