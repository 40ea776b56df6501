import { sql } from 'kysely';
import { fromJson } from '../../core/json.ts';
import type { Tx } from '../../store/store.ts';
import { matchesFilter } from './matching.ts';
import type { PendingEvent } from './publish.ts';

const MAX_PAUSED_QUEUE_LENGTH = 1000;

/**
 * Queues published `events` for the matching watches of `agentId` that are disabled or revoked, which otherwise hear
 * nothing new. For events that report a state, which such a watch could not read once it is resumed.
 */
export async function queueEventsForPausedWatches(tx: Tx, agentId: string, events: PendingEvent[]): Promise<void> {
  const watches = await tx
    .selectFrom('watches')
    .innerJoin('watch_schedules', 'watch_schedules.flow_id', 'watches.flow_id')
    .select(['watches.flow_id', 'plan'])
    .where('agent_id', '=', agentId)
    .where('phase', '=', sql.lit('open'))
    .where('active', '=', 0)
    .where('max_rate', 'is not', null)
    .where('queued', '<', MAX_PAUSED_QUEUE_LENGTH)
    // The order selects the index by agent. The expiry index would read every agent's open watches.
    .orderBy('watches.flow_id')
    .execute();
  for (const { flow_id, plan } of watches) {
    const { subscriptions = [] } = fromJson(plan);
    for (const { topic, event } of events) {
      if (!subscriptions.some((filter) => filter.topic === topic && matchesFilter(filter.match, event.headers)))
        continue;
      const storedEvent = await tx
        .selectFrom('events')
        .select('id')
        .where('topic', '=', topic)
        .where('event_key', '=', event.event_key)
        .executeTakeFirst();
      if (!storedEvent) continue;
      await tx.insertInto('event_queue').values({ flow_id, event_id: storedEvent.id }).execute();
      await tx
        .updateTable('watch_schedules')
        .set((eb) => ({ queued: eb('queued', '+', 1) }))
        .where('flow_id', '=', flow_id)
        .execute();
    }
  }
}
