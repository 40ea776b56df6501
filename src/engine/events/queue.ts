import { deleteAll } from '../../store/batches.ts';
import type { Schema } from '../../store/schema.ts';
import type { Tx } from '../../store/store.ts';
import type { NewEvent } from './publish.ts';
import { normalizeRefillTime, getNextTokenTime, consumeToken, countTokens, type TokenBucket } from './token-bucket.ts';

type Backlog = TokenBucket & Pick<Schema['watch_schedules'], 'flow_id' | 'next_due_at' | 'queued'>;

/** Updates `backlog` for one dequeued event. The caller deletes the queue row and stores `backlog`. */
export function recordDequeue(backlog: Backlog, now: number): void {
  consumeToken(backlog, now);
  backlog.queued--;
  backlog.next_due_at = backlog.queued > 0 ? getNextTokenTime(backlog, now) : null;
}

/** A watch's backlog, joined with its oldest queued event. */
type BacklogWithOldestEvent = Backlog & { event_id: number | null; stale_at: number | null; content: string | null };

/**
 * Takes the next event of each backlog that has a token, and returns each event's content by watch id. That is the
 * oldest queued event or, for an empty queue, the watch's entry in `firstEvents`, which then never enters the queue.
 * Updates `backlogs` in memory; the caller stores them.
 */
export async function takeNextEvents(
  tx: Tx,
  backlogs: BacklogWithOldestEvent[],
  firstEvents: Map<string, NewEvent>,
  now: number,
): Promise<Map<string, string>> {
  const contentByWatchId = new Map<string, string>();
  const dequeuedEvents: { flow_id: string; event_id: number }[] = [];
  for (const backlog of backlogs) {
    const { flow_id, event_id, stale_at, content } = backlog;
    normalizeRefillTime(backlog, now);
    const hasToken = countTokens(backlog, now) > 0;
    const newEvent = firstEvents.get(flow_id);
    if (stale_at !== null && stale_at < now) {
      const deleteStaleEvents = tx.deleteFrom('event_queue').where('flow_id', '=', flow_id).where('stale_at', '<', now);
      backlog.queued -= Number((await deleteStaleEvents.executeTakeFirst()).numDeletedRows);
    } else if (hasToken && event_id !== null) {
      recordDequeue(backlog, now);
      dequeuedEvents.push({ flow_id, event_id });
      if (content !== null) contentByWatchId.set(flow_id, content);
    } else if (hasToken && newEvent) {
      consumeToken(backlog, now);
      newEvent.subscribers.delete(flow_id);
      newEvent.isReceived = true;
      contentByWatchId.set(flow_id, newEvent.content);
    }
    backlog.next_due_at = event_id !== null && backlog.queued > 0 ? getNextTokenTime(backlog, now) : null;
  }
  await deleteAll(tx, 'event_queue', dequeuedEvents);
  return contentByWatchId;
}
