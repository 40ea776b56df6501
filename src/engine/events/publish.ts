import type { PublishedEvent } from '../../contract/operations/events.ts';
import { deduplicateValues } from '../../core/collections.ts';
import { fromJson, toJson, type JsonText } from '../../core/json.ts';
import { executeInBatches, insertAll, insertWithClauses, upsertRows } from '../../store/batches.ts';
import { prepareQuery } from '../../store/prepared.ts';
import type { Schema } from '../../store/schema.ts';
import type { Reader, Tx } from '../../store/store.ts';
import { AGENT_MODULE, createLookupKeyBuilder, matchesFilter, type FilterShape } from './matching.ts';
import { isEventTriggered, countTokens } from './token-bucket.ts';

export interface PendingEvent {
  topic: string;
  event: PublishedEvent;
  /** Set by `storeEvents` and `queueEvents`. */
  publishStatus?: 'accepted' | 'overflowed' | 'duplicates';
}

export interface QueueResult {
  /** Scheduled watches for which an event is a hint to check early. */
  hintedWatchIds: string[];
  /** Watches whose queues started to overflow in this call. */
  overflowingWatchIds: string[];
  hasQueuedEvents: boolean;
}

/** An event that was stored in this transaction. */
export interface NewEvent {
  pendingEvent: PendingEvent;
  event_id: number;
  content: JsonText<PublishedEvent>;
  /** Maps each matching watch that has yet to receive the event to the largest `max_age` of its matching filters. */
  subscribers: Map<string, number>;
  /** Whether a watch has received the event, in its queue or as the trigger of a check. */
  isReceived: boolean;
}

/** Maps the id of each subscriber of `newEvents` to the first event that it has yet to receive. */
export function findFirstEvents(newEvents: NewEvent[]): Map<string, NewEvent> {
  const firstEvents = new Map<string, NewEvent>();
  for (const event of newEvents)
    for (const watchId of event.subscribers.keys()) firstEvents.getOrInsert(watchId, event);
  return firstEvents;
}

/** Inserts the events whose keys are new, and returns them in order, without subscribers. */
async function insertNewEvents(tx: Tx, events: PendingEvent[], now: number): Promise<NewEvent[]> {
  const eventsByKey = new Map<string, NewEvent>();
  for (const pendingEvent of events) {
    const { topic, event } = pendingEvent;
    const content = toJson(event.module === AGENT_MODULE ? Object.assign({ published_at: now }, event) : event);
    const newEvent = { pendingEvent, event_id: 0, content, subscribers: new Map(), isReceived: false };
    eventsByKey.getOrInsert(`${topic} ${event.event_key}`, newEvent);
    pendingEvent.publishStatus = 'duplicates';
  }
  const eventRows = Array.from(eventsByKey.values(), ({ pendingEvent: { topic, event }, content }) => ({
    topic,
    event_key: event.event_key,
    content,
    at: now,
  }));
  const rows = await insertWithClauses(tx, 'events', eventRows, 'new', (insert) =>
    insert.onConflict((conflict) => conflict.doNothing()).returning(['id', 'topic', 'event_key']),
  );
  const newEvents: NewEvent[] = [];
  for (const { id, topic, event_key } of rows.toSorted((a, b) => a.id - b.id)) {
    const newEvent = eventsByKey.get(`${topic} ${event_key}`);
    if (!newEvent) continue;
    newEvent.event_id = id;
    newEvent.pendingEvent.publishStatus = 'accepted';
    newEvents.push(newEvent);
  }
  return newEvents;
}

const selectShapes = prepareQuery((db, { topics }: { topics: string[] }) =>
  db.selectFrom('event_shapes').selectAll().where('topic', 'in', topics),
);
const selectSubscriptions = prepareQuery((db, { keys }: { keys: string[] }) =>
  db.selectFrom('subscriptions').select(['lookup', 'flow_id', 'subscription']).where('lookup', 'in', keys),
);
const selectBacklogs = prepareQuery((db, { watchIds }: { watchIds: string[] }) =>
  db
    .selectFrom('watch_schedules')
    .select(['flow_id', 'next_due_at', 'max_rate', 'full_at_us', 'queued', 'overflowed', 'overflowing'])
    .where('flow_id', 'in', watchIds)
    .where('active', '=', 1),
);

async function addSubscribers(db: Reader, newEvents: NewEvent[]): Promise<void> {
  const shapeRows = await selectShapes(db, {
    topics: deduplicateValues(newEvents.map(({ pendingEvent }) => pendingEvent.topic)),
  });
  const shapes = Map.groupBy(
    shapeRows.map(({ topic, shape }) => ({ topic, buildKey: createLookupKeyBuilder(topic, shape as FilterShape) })),
    (row) => row.topic,
  );
  const keys = newEvents.map(({ pendingEvent: { topic, event } }) =>
    (shapes.get(topic) ?? []).map(({ buildKey }) => buildKey(event.headers)),
  );
  const rows = await selectSubscriptions(db, { keys: deduplicateValues(keys.flat()) });
  const candidates = Map.groupBy(
    rows.map(({ lookup, flow_id, subscription }) => ({ lookup, flow_id, filter: fromJson(subscription) })),
    (row) => row.lookup,
  );
  for (const [index, { pendingEvent, subscribers }] of newEvents.entries())
    for (const key of keys[index] ?? [])
      for (const { flow_id, filter } of candidates.get(key) ?? [])
        if (matchesFilter(filter.match, pendingEvent.event.headers))
          subscribers.set(flow_id, Math.max(filter.maxAgeMs ?? Infinity, subscribers.get(flow_id) ?? 0));
}

export async function storeEvents(tx: Tx, events: PendingEvent[], now: number): Promise<NewEvent[]> {
  const newEvents = await insertNewEvents(tx, events, now);
  await addSubscribers(tx, newEvents);
  return newEvents;
}

/** Queues each event for its subscribers, which the caller must have locked, and records which events overflowed. */
export async function queueEvents(tx: Tx, newEvents: NewEvent[], now: number): Promise<QueueResult> {
  const rows = await selectBacklogs(tx, { watchIds: [...findFirstEvents(newEvents).keys()] });
  const backlogs = new Map(rows.filter(isEventTriggered).map((row) => [row.flow_id, row]));
  const queue: Schema['event_queue'][] = [];
  const overflowingWatchIds: string[] = [];
  const rejectedEventIds: number[] = [];

  for (const newEvent of newEvents) {
    const { pendingEvent, event_id, subscribers } = newEvent;
    for (const [flow_id, maxAgeMs] of subscribers) {
      const backlog = backlogs.get(flow_id);
      if (!backlog) continue;
      if (backlog.queued < countTokens(backlog, now) + 2 * backlog.max_rate) {
        if (backlog.queued === 0) backlog.next_due_at = now;
        backlog.queued++;
        newEvent.isReceived = true;
        queue.push({ flow_id, event_id, stale_at: maxAgeMs === Infinity ? null : now + maxAgeMs });
        continue;
      }
      pendingEvent.publishStatus = 'overflowed';
      if (!backlog.overflowing) overflowingWatchIds.push(flow_id);
      backlog.overflowing = 1;
      backlog.overflowed++;
    }
    if (pendingEvent.publishStatus === 'overflowed' && !newEvent.isReceived) rejectedEventIds.push(event_id);
  }

  // Deleting an event that no watch received frees its key, so the publisher can retry.
  await executeInBatches(rejectedEventIds, (batch) => tx.deleteFrom('events').where('id', 'in', batch));
  await insertAll(tx, 'event_queue', queue);
  await upsertRows(tx, 'watch_schedules', [...backlogs.values()]);
  return {
    hintedWatchIds: rows.filter((row) => !isEventTriggered(row)).map((row) => row.flow_id),
    overflowingWatchIds,
    hasQueuedEvents: queue.length > 0,
  };
}
