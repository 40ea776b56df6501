import { acknowledgeInboxItems } from '../../inbox/reservations.ts';
import type { Tx } from '../../store/store.ts';
import type { ReplacedState } from './replaced-state.ts';

/** Acknowledges the items that were read after the backup, so that an old result does not wake an agent again. */
export async function copyAcknowledgements(tx: Tx, { items, deliveries }: ReplacedState): Promise<void> {
  const visibilityByItem = new Map(items.map(({ agent_id, seq, visibility }) => [`${agent_id} ${seq}`, visibility]));
  // Not by session, since another session may have inherited the delivery.
  const pendingItems = new Set(deliveries.map(({ agent_id, seq }) => `${agent_id} ${seq}`));

  for (const { agent_id, seq, session } of await tx.selectFrom('inbox_deliveries').selectAll().execute())
    if (visibilityByItem.has(`${agent_id} ${seq}`) && !pendingItems.has(`${agent_id} ${seq}`))
      await acknowledgeInboxItems(tx, agent_id, { seqs: [seq], session });

  const unreadItems = await tx
    .selectFrom('inbox_items')
    .select(['agent_id', 'seq'])
    .where('visibility', 'is not', null)
    .execute();
  for (const { agent_id, seq } of unreadItems)
    if (visibilityByItem.get(`${agent_id} ${seq}`) === null) await acknowledgeInboxItems(tx, agent_id, { seqs: [seq] });
}
