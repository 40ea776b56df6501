// A consumer reserves items, hands them over, and then acknowledges them. A session's state for an item is its row of
// `inbox_deliveries`. The state for readers with no session, and for shared items, is on the item's own row.
import { sql, type ExpressionBuilder } from 'kysely';
import type { Input } from '../contract/operations/index.ts';
import { deduplicateValues } from '../core/collections.ts';
import { executeInBatches } from '../store/batches.ts';
import type { Schema } from '../store/schema.ts';
import type { Reader, Tx } from '../store/store.ts';
import { hasNoPendingDelivery } from './items.ts';
import { listOwnedSessions } from './session-roster.ts';
import { splitSelection, type ItemSelection } from './worktree-readers.ts';

interface ReservationChange {
  /** Selects the rows to change, by their `reserved_until`. */
  condition: [operator: '=' | '<=', timeMs: number];
  reservedUntil: number;
  attemptIncrement: 1 | -1;
}

/** With `includesReserved`, also matches what `session` reserved while it was inheriting, since it may have ended since. */
async function buildDeliveryFilter(tx: Tx, agentId: string, session: string, includesReserved: boolean) {
  const sessions = await listOwnedSessions(tx, agentId, session);
  return (eb: ExpressionBuilder<Schema, 'inbox_deliveries'>) =>
    eb.or([eb('session', 'in', sessions), ...(includesReserved ? [eb('reserved_by', '=', session)] : [])]);
}

async function changeReaderReservations(
  tx: Tx,
  agentId: string,
  { seqs, session }: ItemSelection,
  { condition, reservedUntil, attemptIncrement }: ReservationChange,
): Promise<number[]> {
  const columns = { reserved_until: reservedUntil, attempt_count: sql<number>`attempt_count + ${attemptIncrement}` };
  const rows = await executeInBatches(seqs, (batch) =>
    tx
      .updateTable('inbox_items')
      .set(columns)
      .where('agent_id', '=', agentId)
      .where('seq', 'in', batch)
      .where('reserved_until', ...condition)
      .where('visibility', session === undefined ? 'is not' : '=', session === undefined ? null : 'shared')
      .returning('seq'),
  );
  if (session === undefined) return rows.map(({ seq }) => seq);
  const isOwnDelivery = await buildDeliveryFilter(tx, agentId, session, attemptIncrement < 0);
  const deliveries = await executeInBatches(seqs, (batch) =>
    tx
      .updateTable('inbox_deliveries')
      .set({ ...columns, reserved_by: attemptIncrement > 0 ? session : null })
      .where('agent_id', '=', agentId)
      .where(isOwnDelivery)
      .where('seq', 'in', batch)
      .where('reserved_until', ...condition)
      .returning('seq'),
  );
  return deduplicateValues([...rows, ...deliveries].map(({ seq }) => seq));
}

/** Returns the `seq` of each changed item. */
async function changeReservations(
  tx: Tx,
  agentId: string,
  selection: ItemSelection,
  change: ReservationChange,
): Promise<number[]> {
  const seqs: number[] = [];
  for (const readerSelection of await splitSelection(tx, agentId, selection))
    seqs.push(...(await changeReaderReservations(tx, agentId, readerSelection, change)));
  return seqs;
}

/** Reserves those of the selected items that are unread and not reserved, and returns their `seq`s. */
export const reserveItems = (tx: Tx, agentId: string, selection: ItemSelection, now: number, reservedUntil: number) =>
  changeReservations(tx, agentId, selection, { condition: ['<=', now], reservedUntil, attemptIncrement: 1 });

/** Undoes a reservation whose items were not handed over, so that their next delivery is not marked as a repeat. */
export const releaseItems = (tx: Tx, agentId: string, input: Input<'inbox.release'>) =>
  changeReservations(tx, agentId, input, {
    condition: ['=', input.reserved_until],
    reservedUntil: 0,
    attemptIncrement: -1,
  });

/** Returns how many of the items this reader had not acknowledged before. */
export async function acknowledgeInboxItems(tx: Tx, agentId: string, selection: ItemSelection): Promise<number> {
  let count = 0;
  for (const readerSelection of await splitSelection(tx, agentId, selection))
    count += await acknowledgeReaderItems(tx, agentId, readerSelection);
  return count;
}

async function acknowledgeReaderItems(tx: Tx, agentId: string, { seqs, session }: ItemSelection): Promise<number> {
  const markRead = (batch: number[]) =>
    tx
      .updateTable('inbox_items')
      .set({ visibility: null })
      .where('agent_id', '=', agentId)
      .where('seq', 'in', batch)
      .returning('seq');
  if (session === undefined)
    return (await executeInBatches(seqs, (batch) => markRead(batch).where('visibility', 'is not', null))).length;

  const isOwnDelivery = await buildDeliveryFilter(tx, agentId, session, true);
  const deletedDeliveries = await executeInBatches(seqs, (batch) =>
    tx
      .deleteFrom('inbox_deliveries')
      .where('agent_id', '=', agentId)
      .where(isOwnDelivery)
      .where('seq', 'in', batch)
      .returning('seq'),
  );
  const sharedItems = await executeInBatches(seqs, (batch) => markRead(batch).where('visibility', '=', 'shared'));
  await executeInBatches(seqs, (batch) =>
    markRead(batch).where('visibility', '=', 'mirror').where(hasNoPendingDelivery),
  );
  return deduplicateValues([...deletedDeliveries, ...sharedItems].map(({ seq }) => seq)).length;
}

/** Returns when the agent's next reservation of an unread item expires, or Infinity. */
export async function findNextReservationExpiry(db: Reader, agentId: string, now: number): Promise<number> {
  const rows = await db
    .selectFrom('inbox_items')
    .select('reserved_until')
    .where('agent_id', '=', agentId)
    .where('visibility', 'is not', null)
    .where('reserved_until', '>', now)
    .union(
      db
        .selectFrom('inbox_deliveries')
        .select('reserved_until')
        .where('agent_id', '=', agentId)
        .where('reserved_until', '>', now),
    )
    .execute();
  return Math.min(...rows.map((row) => row.reserved_until));
}
