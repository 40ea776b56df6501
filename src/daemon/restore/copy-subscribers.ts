import { addSubscriber, deleteSubscribers } from '../../inbox/subscribers.ts';
import type { Tx } from '../../store/store.ts';
import type { ReplacedState } from './replaced-state.ts';

/** Gives each open watch its current subscribers and their notes, and records their sessions. */
export async function copySubscribers(tx: Tx, replaced: ReplacedState, restoredIds: Set<string>): Promise<void> {
  for (const session of replaced.sessions.filter(({ agent_id }) => restoredIds.has(agent_id)))
    await tx
      .insertInto('sessions')
      .values(session)
      .onConflict((conflict) => conflict.columns(['agent_id', 'session']).doUpdateSet(session))
      .execute();

  const replacedById = new Map(replaced.watches.map((watch) => [watch.flow_id, watch]));
  const subscribersByWatch = Map.groupBy(
    replaced.subscribers.filter(({ agent_id }) => restoredIds.has(agent_id)),
    (subscriber) => subscriber.flow_id,
  );
  const openWatches = tx.selectFrom('watches').select(['flow_id', 'opened_at']).where('phase', '=', 'open');
  for (const { flow_id, opened_at } of await openWatches.execute()) {
    const previous = replacedById.get(flow_id);
    const subscribers = subscribersByWatch.get(flow_id);
    if (!previous || !subscribers) continue;
    // Within one incarnation, a subscriber that only the backup has must have unsubscribed or been succeeded.
    if (previous.opened_at === opened_at) await deleteSubscribers(tx, flow_id);
    else if (previous.phase !== 'open') continue;
    for (const subscriber of subscribers) await addSubscriber(tx, subscriber);
  }
}
