import { sql } from 'kysely';
import type { Trigger } from '../../contract/check.ts';
import type { JsonText } from '../../core/json.ts';
import { prepareQuery } from '../../store/prepared.ts';
import type { Reader } from '../../store/store.ts';
import { countTokens, type TokenBucket } from './token-bucket.ts';

const MAX_BATCHED_EVENTS = 7;
/** Longer events are not batched, which bounds the memory use of a tick. */
const MAX_BATCHED_EVENT_LENGTH = 2048;

/**
 * A queued event that may be checked directly after its watch's current check, under the same lease. The event stays
 * queued until its check commits, so it is checked later if its check is not run or is discarded.
 */
export interface BatchedEvent {
  event_id: number;
  trigger: JsonText<Trigger>;
}

/** Concatenates JSON text, to avoid parsing and reserializing the event. */
export const toEventTrigger = (content: string): JsonText<Trigger> => `{"event":${content}}` as JsonText<Trigger>;

const selectOldestQueuedEvents = prepareQuery((db, { watchIds }: { watchIds: string[] }) =>
  db
    .selectFrom('watch_schedules')
    .crossJoin('event_queue as queue')
    .innerJoin('events', 'events.id', 'queue.event_id')
    .select(['queue.flow_id', 'event_id', 'stale_at'])
    .select(
      sql<string | null>`case when length(content) <= ${sql.lit(MAX_BATCHED_EVENT_LENGTH)} then content end`.as(
        'content',
      ),
    )
    .where('watch_schedules.flow_id', 'in', watchIds)
    .whereRef('queue.flow_id', '=', 'watch_schedules.flow_id')
    .where(
      'event_id',
      '<=',
      sql<number>`coalesce((select event_id from event_queue where flow_id = watch_schedules.flow_id
        order by event_id limit 1 offset ${sql.lit(MAX_BATCHED_EVENTS - 1)}), ${sql.lit(Number.MAX_SAFE_INTEGER)})`,
    ),
);

/** Loads each watch's next queued events in order, up to the number of tokens in its bucket. */
export async function loadBatchedEvents(
  db: Reader,
  backlogs: (TokenBucket & { flow_id: string; queued: number })[],
  now: number,
): Promise<Map<string, BatchedEvent[]>> {
  const readyBacklogs = backlogs.filter((backlog) => backlog.queued > 0 && countTokens(backlog, now) > 0);
  const queues = Map.groupBy(
    await selectOldestQueuedEvents(db, { watchIds: readyBacklogs.map(({ flow_id }) => flow_id) }),
    (row) => row.flow_id,
  );
  return new Map(
    readyBacklogs.map((backlog) => {
      const events: BatchedEvent[] = [];
      const tokenCount = countTokens(backlog, now);
      const queue = queues.get(backlog.flow_id) ?? [];
      for (const { event_id, stale_at, content } of queue.toSorted((a, b) => a.event_id - b.event_id)) {
        if (content === null || (stale_at ?? now) < now || events.length === tokenCount) break;
        events.push({ event_id, trigger: toEventTrigger(content) });
      }
      return [backlog.flow_id, events];
    }),
  );
}
