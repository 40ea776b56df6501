import type { ExpressionBuilder } from 'kysely';
import { isResultItem, type InboxItem } from '../contract/inbox-item.ts';
import { findRunId } from '../contract/text-markers.ts';
import { DAY } from '../core/duration.ts';
import { fromJson } from '../core/json.ts';
import type { Schema } from '../store/schema.ts';
import type { Reader, Tx } from '../store/store.ts';

const READ_RETENTION_MS = 7 * DAY;
/** Retention of an item that the agent has read but a session, which may never resume, has not. */
const PENDING_DELIVERY_RETENTION_MS = 90 * DAY;

export const ITEM_COLUMNS = ['inbox_items.seq', 'flow_id', 'incarnation', 'content', 'at'] as const;

type ItemRow = Pick<Schema['inbox_items'], 'seq' | 'flow_id' | 'incarnation' | 'content' | 'note' | 'at'>;

export function toItem({ seq, flow_id, incarnation, content, note, at }: ItemRow): InboxItem {
  // Spreading would cost more than reading the row did.
  const item: InboxItem = Object.assign({ seq, flow_id, incarnation }, fromJson(content), { at });
  if (note) item.note = note;
  const runId = note && findRunId(note);
  if (runId) item.run_id = runId;
  return item;
}

/** Returns the latest item of the watch's `incarnation`, read or unread. */
export async function findLatestItem(db: Reader, watchId: string, incarnation: number): Promise<InboxItem | null> {
  const rows = await db
    .selectFrom('inbox_items')
    .select([...ITEM_COLUMNS, 'note'])
    .where('flow_id', '=', watchId)
    .orderBy('seq', 'desc')
    .limit(2)
    .execute();
  // One check can both recover and resolve the watch. Its outcome item is the result, not its `recovered` item.
  const items = rows.filter((row) => row.incarnation === incarnation).map(toItem);
  return items.find((item) => item.kind !== 'recovered') ?? null;
}

/** Lists the items that report how the watch's `incarnation` finished, newest first, from any inbox. */
export async function listResultItems(
  db: Reader,
  watchId: string,
  incarnation: number,
): Promise<(InboxItem & { agentId: string })[]> {
  const rows = await db
    .selectFrom('inbox_items')
    .select([...ITEM_COLUMNS, 'note', 'agent_id'])
    .where('flow_id', '=', watchId)
    .where('incarnation', '=', incarnation)
    .orderBy('seq', 'desc')
    .execute();
  return rows.map((row) => ({ ...toItem(row), agentId: row.agent_id })).filter(isResultItem);
}

export const hasNoPendingDelivery = (eb: ExpressionBuilder<Schema, 'inbox_items'>) =>
  eb.not(
    eb.exists(
      eb
        .selectFrom('inbox_deliveries as delivery')
        .select('delivery.seq')
        .whereRef('delivery.agent_id', '=', 'inbox_items.agent_id')
        .whereRef('delivery.seq', '=', 'inbox_items.seq'),
    ),
  );

/** Deletes old items that all readers have acknowledged. A watch's last item is retained as its result. */
export async function pruneItems(tx: Tx, now: number): Promise<void> {
  await tx
    .deleteFrom('inbox_items')
    .where('visibility', 'is', null)
    .where('at', '<', now - READ_RETENTION_MS)
    .where((eb) => eb.or([hasNoPendingDelivery(eb), eb('at', '<', now - PENDING_DELIVERY_RETENTION_MS)]))
    .where((eb) =>
      eb.or([
        eb('flow_id', 'is', null),
        eb.exists(
          eb
            .selectFrom('inbox_items as later')
            .select('later.seq')
            .whereRef('later.flow_id', '=', 'inbox_items.flow_id')
            .whereRef('later.seq', '>', 'inbox_items.seq'),
        ),
      ]),
    )
    .execute();
}

/** Excludes decisions and private proof watches' items, which may disclose personal procedures. */
export const isNonPrivateWatchItem = (eb: ExpressionBuilder<Schema, 'inbox_items'>) =>
  eb.exists(
    eb
      .selectFrom('watches')
      .select('watches.flow_id')
      .whereRef('watches.flow_id', '=', 'inbox_items.flow_id')
      .where('private_to', 'is', null),
  );
