import type { Reader } from '../../store/store.ts';

/** Matches the topic of every agent's `command` events. */
export const COMMAND_TOPIC_PATTERN = '@% command _';

/** Loads the state of the outgoing store that clients and the bus have received or have yet to receive. */
export async function loadReplacedState(db: Reader) {
  return {
    principals: await db.selectFrom('principals').select(['id', 'passphrase_hash', 'recovery_hash']).execute(),
    tokens: await db.selectFrom('tokens').selectAll().execute(),
    watches: await db.selectFrom('watches').selectAll().execute(),
    subscribers: await db.selectFrom('watch_subscribers').selectAll().execute(),
    sessions: await db.selectFrom('sessions').selectAll().execute(),
    tasks: await db.selectFrom('tasks').selectAll().execute(),
    inboxCounters: await db.selectFrom('inbox_counters').select('last_seq').execute(),
    items: await db.selectFrom('inbox_items').select(['agent_id', 'seq', 'flow_id', 'visibility']).execute(),
    deliveries: await db.selectFrom('inbox_deliveries').selectAll().execute(),
    commands: await db.selectFrom('commands').selectAll().execute(),
    commandEvents: await db
      .selectFrom('events')
      .selectAll()
      .where('topic', 'like', COMMAND_TOPIC_PATTERN)
      .orderBy('id')
      .execute(),
    events: await db.selectFrom('outbox').select(['event_key', 'name', 'body', 'published_at']).orderBy('id').execute(),
  };
}

export type ReplacedState = Awaited<ReturnType<typeof loadReplacedState>>;
