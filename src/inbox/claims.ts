import { sql } from 'kysely';
import type { Input } from '../contract/operations/index.ts';
import type { Schema } from '../store/schema.ts';
import type { Tx } from '../store/store.ts';
import { NO_SESSION, toWorktreeSession } from './recipients.ts';
import { findSession } from './sessions.ts';
import { addSubscriber, deleteSubscribers, loadSubscribersByWatch } from './subscribers.ts';

/** Passes `subscriber`, which has its own deliveries, to `session` with its unread items. */
async function takeOverSubscriber(tx: Tx, subscriber: Schema['watch_subscribers'], session: string): Promise<void> {
  const { flow_id, agent_id } = subscriber;
  await deleteSubscribers(tx, flow_id, [subscriber.session]);
  await addSubscriber(tx, { ...subscriber, session, worktree: null });
  const deliveredSeqs = tx
    .selectFrom('inbox_deliveries')
    .select('seq')
    .where((eb) => eb.and({ agent_id, session }));
  await tx
    .updateTable('inbox_deliveries')
    .set({ session })
    .where((eb) => eb.and({ agent_id, session: subscriber.session }))
    .where('seq', 'in', tx.selectFrom('inbox_items').select('seq').where('flow_id', '=', flow_id))
    .where('seq', 'not in', deliveredSeqs)
    .execute();
}

/** Subscribes `session` to watches that were set without it, and gives it their unread session-less items. */
export async function claimWatches(
  tx: Tx,
  agentId: string,
  { session, flow_ids, additional }: Input<'session.claim'>,
): Promise<void> {
  const worktreeSession = toWorktreeSession((await findSession(tx, agentId, session))?.worktree ?? '');
  for (const [flow_id, allSubscribers] of await loadSubscribersByWatch(tx, flow_ids)) {
    const subscribers = allSubscribers.filter((subscriber) => subscriber.agent_id === agentId);
    const worktreeSubscriber = additional ? undefined : subscribers.find((row) => row.session === worktreeSession);
    if (worktreeSubscriber) {
      await takeOverSubscriber(tx, worktreeSubscriber, session);
      continue;
    }
    const replacedSubscriber = additional ? undefined : subscribers.find((row) => row.session === NO_SESSION);
    if (additional ? subscribers.length === 0 : !replacedSubscriber) continue;

    const note = replacedSubscriber?.note ?? null;
    await addSubscriber(tx, { flow_id, agent_id: agentId, session, note, worktree: null });
    const unreadItems = { agent_id: agentId, flow_id, visibility: 'own' } as const;
    await tx
      .insertInto('inbox_deliveries')
      .columns(['agent_id', 'session', 'seq', 'note'])
      .expression(
        tx
          .selectFrom('inbox_items')
          .select(['agent_id', sql.val(session).as('session'), 'seq', sql.val(note).as('note')])
          .where((eb) => eb.and(unreadItems)),
      )
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    if (replacedSubscriber) {
      await tx
        .deleteFrom('watch_subscribers')
        .where((eb) => eb.and({ flow_id, session: NO_SESSION }))
        .execute();
      await tx
        .updateTable('inbox_items')
        .set({ visibility: 'mirror' })
        .where((eb) => eb.and(unreadItems))
        .execute();
    }
    tx.signal('sessionChanged', agentId, session);
  }
}
