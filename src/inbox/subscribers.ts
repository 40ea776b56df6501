import { sql } from 'kysely';
import { prepareQuery } from '../store/prepared.ts';
import type { Schema } from '../store/schema.ts';
import type { Reader, Tx } from '../store/store.ts';
import { ANY_SESSION, isNamedSession, OWNER_SESSION, toWorktreeSession } from './recipients.ts';
import { SessionRoster } from './session-roster.ts';

type WatchSubscriber = Schema['watch_subscribers'];

const selectSubscribers = prepareQuery((db, { watchIds }: { watchIds: string[] }) =>
  db.selectFrom('watch_subscribers').selectAll().where('flow_id', 'in', watchIds),
);

export async function loadSubscribersByWatch(db: Reader, watchIds: string[]): Promise<Map<string, WatchSubscriber[]>> {
  return Map.groupBy(await selectSubscribers(db, { watchIds }), (row) => row.flow_id);
}

/** Subscribing again with a null `note` keeps the existing note. Each worktree's shells get their own subscription. */
export async function addSubscriber(tx: Tx, subscriber: WatchSubscriber): Promise<void> {
  const row = await tx
    .insertInto('watch_subscribers')
    .values(subscriber)
    .onConflict((conflict) =>
      conflict
        .columns(['flow_id', 'session'])
        .doUpdateSet({
          note: sql`coalesce(excluded.note, watch_subscribers.note)`,
          worktree: sql`case when excluded.worktree = watch_subscribers.worktree then excluded.worktree end`,
        })
        .where(sql<boolean>`(excluded.worktree != watch_subscribers.worktree) is not true`),
    )
    .returning('session')
    .executeTakeFirst();
  if (!row && subscriber.worktree !== null)
    return addSubscriber(tx, { ...subscriber, session: toWorktreeSession(subscriber.worktree) });
  // A stop hook that holds the turn now has a watch to wait for.
  const { agent_id, session } = subscriber;
  if (isNamedSession(session) || session === ANY_SESSION)
    tx.signal('sessionChanged', agent_id, session === ANY_SESSION ? null : session);
}

/** Without `sessions`, deletes every subscriber. */
export async function deleteSubscribers(tx: Tx, watchId: string, sessions?: string[]): Promise<void> {
  const query = tx.deleteFrom('watch_subscribers').where('flow_id', '=', watchId);
  await (sessions ? query.where('session', 'in', sessions) : query).execute();
}

/** Unsubscribes `session` and returns true, unless the watch has no other active subscriber. */
export async function removeSubscriberUnlessLast(
  tx: Tx,
  agentId: string,
  watchId: string,
  session: string,
): Promise<boolean> {
  const subscribers = (await loadSubscribersByWatch(tx, [watchId])).get(watchId) ?? [];
  const roster = await SessionRoster.load(tx, agentId);
  const ownedSessions = roster.listOwned(session);
  const isSubscribed = subscribers.some((subscriber) => ownedSessions.includes(subscriber.session));
  // A session that did not subscribe may still end a watch that belongs to no conversation.
  const hasOtherSubscriber = subscribers.some(
    (subscriber) =>
      !ownedSessions.includes(subscriber.session) &&
      (isSubscribed || isNamedSession(subscriber.session) || subscriber.session === OWNER_SESSION) &&
      roster.findRecipient(subscriber.session) !== undefined,
  );
  if (!hasOtherSubscriber) return false;
  await deleteSubscribers(tx, watchId, ownedSessions);
  return true;
}
