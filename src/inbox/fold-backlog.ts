// Bounds a watch's unread items. To add no query to a usual delivery, an inbox is scanned once per `SCAN_INTERVAL` items.
import { sql } from 'kysely';
import { ACTIONS, type ItemContent } from '../contract/inbox-item.ts';
import { fromJson, isRecord, toJson } from '../core/json.ts';
import { formatCount } from '../core/text.ts';
import { executeInBatches } from '../store/batches.ts';
import type { Tx } from '../store/store.ts';

/** How many of a watch's newest unread items are never folded. */
export const RETAINED_ITEM_COUNT = 500;
const SCAN_INTERVAL = 500;

/** Lists the watches with an item after `afterSeq` and more than `RETAINED_ITEM_COUNT` items, read or unread. */
async function listCandidateWatchIds(tx: Tx, agentId: string, afterSeq: number): Promise<string[]> {
  const recentWatches = tx
    .selectFrom('inbox_items')
    .select('flow_id')
    .distinct()
    .where('agent_id', '=', agentId)
    .where('seq', '>', afterSeq);
  const rows = await tx
    .selectFrom(recentWatches.as('recent'))
    .select('recent.flow_id')
    .where(
      (eb) =>
        eb
          .selectFrom('inbox_items')
          .select('seq')
          .whereRef('inbox_items.flow_id', '=', 'recent.flow_id')
          .orderBy('seq', 'desc')
          .limit(1)
          .offset(RETAINED_ITEM_COUNT),
      'is not',
      null,
    )
    .execute();
  return rows.flatMap(({ flow_id }) => flow_id ?? []);
}

/** Lists the `seq` of each unread item of `watchIds` that is older than its watch's retained items. */
async function listExcessSeqs(tx: Tx, agentId: string, watchIds: string[]): Promise<number[]> {
  const unreadSeqs = tx
    .selectFrom('inbox_items')
    .select('seq')
    .where('agent_id', '=', agentId)
    .where('visibility', 'is not', null)
    .union(tx.selectFrom('inbox_deliveries').select('seq').where('agent_id', '=', agentId));
  const rankedItems = tx
    .selectFrom('inbox_items')
    .select(['seq', sql<number>`row_number() over (partition by flow_id order by seq desc)`.as('recency_rank')])
    .where('agent_id', '=', agentId)
    .where('seq', 'in', unreadSeqs)
    // `coalesce` rules out the index on `flow_id`, which would also visit a week of read items.
    .where(sql<string>`coalesce(flow_id, '')`, 'in', watchIds);
  const rows = await tx
    .selectFrom(rankedItems.as('ranked'))
    .select('seq')
    .where('recency_rank', '>', RETAINED_ITEM_COUNT)
    .orderBy('seq')
    .execute();
  return rows.map(({ seq }) => seq);
}

/** Loads those of `seqs` that a script sent, that carry no outcome and that no consumer has reserved, oldest first. */
async function loadFoldableItems(tx: Tx, agentId: string, seqs: number[], now: number) {
  const rows = await executeInBatches(seqs, (batch) =>
    tx
      .selectFrom('inbox_items')
      .select(['seq', 'flow_id', 'incarnation', 'visibility', 'worktree', 'reserved_until', 'content'])
      .where('agent_id', '=', agentId)
      .where('seq', 'in', batch)
      .orderBy('seq'),
  );
  const allDeliveries = await executeInBatches(seqs, (batch) =>
    tx
      .selectFrom('inbox_deliveries')
      .select(['seq', 'session', 'reserved_until'])
      .where('agent_id', '=', agentId)
      .where('seq', 'in', batch)
      .orderBy('session'),
  );
  const deliveriesBySeq = Map.groupBy(allDeliveries, ({ seq }) => seq);
  return rows.flatMap((row) => {
    const content = fromJson(row.content);
    const deliveries = deliveriesBySeq.get(row.seq) ?? [];
    const isReserved = [row, ...deliveries].some(({ reserved_until }) => reserved_until > now);
    if (content.kind !== 'digest' || content.outcome || isReserved) return [];
    // Only items with the same readers are folded together, so that each reader's count is exact.
    const groupKey = toJson([
      row.flow_id,
      row.incarnation,
      row.visibility,
      row.worktree,
      deliveries.map(({ session }) => session),
    ]);
    return { seq: row.seq, content, groupKey };
  });
}

const getNoticeCount = ({ data }: ItemContent): number =>
  isRecord(data) && typeof data['folded_count'] === 'number' ? data['folded_count'] : 1;

function buildFoldedContent(contents: ItemContent[]): ItemContent {
  const folded_count = contents.reduce((sum, content) => sum + getNoticeCount(content), 0);
  return {
    kind: 'digest',
    action: ACTIONS.findLast((action) => contents.some((content) => content.action === action)) ?? 'wake',
    title: `${formatCount(folded_count, 'older unread notice')} of this watch were folded into this one, without their content`,
    body: '',
    data: { folded_count },
    links: [],
  };
}

/** Folds the excess items of the agent's watches, if a scan is due between `previousSeq` and `lastSeq`. */
export async function foldBacklog(
  tx: Tx,
  agentId: string,
  { previousSeq, lastSeq }: { previousSeq: number; lastSeq: number },
  now: number,
): Promise<void> {
  const scannedSeq = previousSeq - (previousSeq % SCAN_INTERVAL);
  if (lastSeq < scannedSeq + SCAN_INTERVAL) return;
  const watchIds = await listCandidateWatchIds(tx, agentId, scannedSeq);
  if (watchIds.length === 0) return;
  const items = await loadFoldableItems(tx, agentId, await listExcessSeqs(tx, agentId, watchIds), now);

  for (const group of Map.groupBy(items, ({ groupKey }) => groupKey).values()) {
    const olderSeqs = group.map(({ seq }) => seq);
    // Reusing the newest `seq` keeps the order, and hides the result from a cursor that has passed the whole group.
    const newestSeq = olderSeqs.pop();
    if (newestSeq === undefined || olderSeqs.length === 0) continue;
    const content = buildFoldedContent(group.map((item) => item.content));
    await tx
      .updateTable('inbox_items')
      .set({ content: toJson(content), action: content.action, replace_key: null })
      .where((eb) => eb.and({ agent_id: agentId, seq: newestSeq }))
      .execute();
    await executeInBatches(olderSeqs, (batch) =>
      tx.deleteFrom('inbox_items').where('agent_id', '=', agentId).where('seq', 'in', batch),
    );
  }
}
