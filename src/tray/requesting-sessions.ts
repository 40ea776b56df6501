import { sql } from 'kysely';
import type { Caller } from '../contract/caller.ts';
import { NO_SESSION } from '../inbox/recipients.ts';
import type { Reader, Tx } from '../store/store.ts';

/** Equal requests share one item, so several sessions of its requester may wait for the decision. */
export async function addRequestingSession(tx: Tx, itemId: string, requester: Caller | null): Promise<void> {
  if (requester?.role !== 'agent') return;
  await tx
    .insertInto('tray_sessions')
    .columns(['item_id', 'session'])
    .expression(
      tx
        .selectFrom('tray_items')
        .select(['id', sql.val(requester.session ?? NO_SESSION).as('session')])
        .where('id', '=', itemId)
        .where('requester_id', '=', requester.id),
    )
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

/** Adds the requester's session to the item, and returns true, unless the item is no longer pending. */
export async function joinPendingRequest(tx: Tx, itemId: string, requester: Caller): Promise<boolean> {
  const item = await tx.selectFrom('tray_items').select('status').where('id', '=', itemId).executeTakeFirst();
  if (item?.status !== 'pending') return false;
  await addRequestingSession(tx, itemId, requester);
  return true;
}

/** An item that Heed or a person filed on an agent's behalf has no session. */
export async function listRequestingSessions(db: Reader, itemId: string): Promise<string[]> {
  const rows = await db.selectFrom('tray_sessions').select('session').where('item_id', '=', itemId).execute();
  return rows.length > 0 ? rows.map(({ session }) => session) : [NO_SESSION];
}

export async function countPendingRequests(db: Reader, agentId: string, sessions: string[]): Promise<number> {
  const rows = await db
    .selectFrom('tray_items')
    .select('id')
    // With a join and DISTINCT, SQLite would read every decided item too.
    .where('status', '=', sql.lit('pending'))
    .where('requester_id', '=', agentId)
    .where((eb) =>
      eb.exists(
        eb
          .selectFrom('tray_sessions')
          .select('session')
          .whereRef('item_id', '=', 'id')
          .where('session', 'in', sessions),
      ),
    )
    .execute();
  return rows.length;
}
