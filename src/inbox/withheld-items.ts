import type { Tx } from '../store/store.ts';
import { ANY_SESSION, hasOwnDeliveries, NO_SESSION } from './recipients.ts';
import { acknowledgeInboxItems } from './reservations.ts';

/** Items as some subscribers see them. Other subscribers of the same items are not affected. */
interface SubscribedItems {
  agentId: string;
  /** May include `NO_SESSION` and `ANY_SESSION`. */
  sessions: string[];
  seqs: number[];
}

/** Builds the update of the items whose own row holds the read state of one of `sessions`. */
function updateItemRows(tx: Tx, { agentId, sessions, seqs }: SubscribedItems) {
  return tx
    .updateTable('inbox_items')
    .where('agent_id', '=', agentId)
    .where('seq', 'in', seqs)
    .where((eb) =>
      eb.or([
        ...(sessions.includes(NO_SESSION) ? [eb('visibility', '=', 'own')] : []),
        ...(sessions.includes(ANY_SESSION) ? [eb('visibility', '=', 'shared')] : []),
      ]),
    );
}

/** Offers the items to no consumer before `untilMs`. 0 offers them again. */
export async function withholdItems(tx: Tx, items: SubscribedItems, untilMs: number): Promise<void> {
  const { agentId, sessions, seqs } = items;
  if (seqs.length === 0 || sessions.length === 0) return;
  await updateItemRows(tx, items).set({ reserved_until: untilMs }).execute();
  await tx
    .updateTable('inbox_deliveries')
    .set({ reserved_until: untilMs })
    .where('agent_id', '=', agentId)
    .where('session', 'in', sessions)
    .where('seq', 'in', seqs)
    // A consumer is already delivering the others.
    .where('reserved_by', 'is', null)
    .execute();
  if (untilMs === 0) tx.signal('sessionChanged', agentId, null);
}

/** Marks the items as read, although they were not delivered. */
export async function discardItems(tx: Tx, items: SubscribedItems): Promise<void> {
  const { agentId, sessions, seqs } = items;
  if (seqs.length === 0) return;
  await updateItemRows(tx, items).set({ visibility: null }).execute();
  // Acknowledging a shared item would also take it from the other sessions.
  const unsharedItems = await tx
    .selectFrom('inbox_items')
    .select('seq')
    .where('agent_id', '=', agentId)
    .where('seq', 'in', seqs)
    .where((eb) => eb.or([eb('visibility', 'is', null), eb('visibility', '!=', 'shared')]))
    .execute();
  for (const session of sessions.filter(hasOwnDeliveries))
    await acknowledgeInboxItems(tx, agentId, { session, seqs: unsharedItems.map(({ seq }) => seq) });
}
