import type { Plan, Subscription } from '../../contract/plan.ts';
import { DAY } from '../../core/duration.ts';
import { fromJson, toJson } from '../../core/json.ts';
import { executeInBatches, insertMissing } from '../../store/batches.ts';
import type { Reader, Tx } from '../../store/store.ts';
import { createLookupKeyBuilder, matchesFilter, computeFilterShape } from './matching.ts';

/** Both the deduplication window for event keys and the maximum `lookback`. */
const EVENT_RETENTION_MS = 7 * DAY;
const PAGE_SIZE = 500;

export async function unsubscribeFromEvents(tx: Tx, watchIds: string[]): Promise<void> {
  await executeInBatches(watchIds, (batch) => tx.deleteFrom('subscriptions').where('flow_id', 'in', batch));
}

export async function clearEventQueues(tx: Tx, watchIds: string[]): Promise<void> {
  await executeInBatches(watchIds, (batch) => tx.deleteFrom('event_queue').where('flow_id', 'in', batch));
  await executeInBatches(watchIds, (batch) =>
    tx.updateTable('watch_schedules').set({ queued: 0, overflowing: 0 }).where('flow_id', 'in', batch),
  );
}

/** Replaces a watch's subscriptions with its plan's. A new incarnation also queues its newest `lookback` match. */
export async function subscribeToEvents(
  tx: Tx,
  flow_id: string,
  { subscriptions = [], maxRate }: Plan,
  now: number,
  isNewIncarnation: boolean,
): Promise<void> {
  await unsubscribeFromEvents(tx, [flow_id]);
  for (const [position, subscription] of subscriptions.entries()) {
    const { topic, match } = subscription;
    const shape = computeFilterShape(match);
    const row = {
      lookup: createLookupKeyBuilder(topic, shape)(match),
      flow_id,
      position,
      subscription: toJson(subscription),
    };
    await tx.insertInto('subscriptions').values(row).execute();
    await insertMissing(tx, 'event_shapes', [{ topic, shape }]);
  }
  if (isNewIncarnation || maxRate === undefined) await clearEventQueues(tx, [flow_id]);
  const lookbackEventId =
    isNewIncarnation && maxRate !== undefined ? await findLookbackEventId(tx, subscriptions, now) : undefined;
  if (lookbackEventId === undefined) return;
  await tx.insertInto('event_queue').values({ flow_id, event_id: lookbackEventId }).execute();
  await tx.updateTable('watch_schedules').set({ queued: 1 }).where('flow_id', '=', flow_id).execute();
}

async function findLookbackEventId(
  db: Reader,
  subscriptions: Subscription[],
  now: number,
): Promise<number | undefined> {
  let newestId: number | undefined;
  for (const { topic, match, lookbackMs } of subscriptions) {
    if (lookbackMs === undefined) continue;
    for (let beforeId = Number.MAX_SAFE_INTEGER; ;) {
      const page = await db
        .selectFrom('events')
        .select(['id', 'at', 'content'])
        .where('topic', '=', topic)
        .where('id', '<', beforeId)
        .where('id', '>', newestId ?? 0)
        .orderBy('id', 'desc')
        .limit(PAGE_SIZE)
        .execute();
      const recentEvents = page.filter(({ at }) => at >= now - lookbackMs);
      const matchingEvent = recentEvents.find(({ content }) => matchesFilter(match, fromJson(content).headers));
      newestId = matchingEvent?.id ?? newestId;
      if (matchingEvent || recentEvents.length < PAGE_SIZE) break;
      beforeId = recentEvents.at(-1)?.id ?? 0;
    }
  }
  return newestId;
}

export async function pruneEvents(tx: Tx, now: number): Promise<void> {
  // Ids increase with time, so this query scans only the expired rows and needs no index on `at`.
  const oldestRetained = await tx
    .selectFrom('events')
    .select('id')
    .where('at', '>=', now - EVENT_RETENTION_MS)
    .orderBy('id')
    .limit(1)
    .executeTakeFirst();
  await tx
    .deleteFrom('events')
    .where('id', '<', oldestRetained?.id ?? Number.MAX_SAFE_INTEGER)
    .where('id', 'not in', tx.selectFrom('event_queue').select('event_id'))
    .execute();
}
