import type { Caller } from '../contract/caller.ts';
import { formatLifecycleEventName, type LifecycleBody, type LifecycleChange } from '../contract/lifecycle-event.ts';
import type { Input, Reply } from '../contract/operations/index.ts';
import { Refusal } from '../contract/refusal.ts';
import type { Clock } from '../core/clock.ts';
import { sha256 } from '../core/digest.ts';
import { DAY } from '../core/duration.ts';
import { toCanonicalJson, fromJson } from '../core/json.ts';
import { insertAll } from '../store/batches.ts';
import type { Schema } from '../store/schema.ts';
import type { Reader, Tx } from '../store/store.ts';

const PUBLISHED_RETENTION_MS = 7 * DAY;

export interface Publisher {
  /** Called when the outbox may have unpublished rows. */
  requestPublish(): void;
}

/** `watches` are the rows after `change`. Jobs and private watches have no lifecycle events. */
export function buildLifecycleBodies(change: LifecycleChange, watches: Schema['watches'][]): LifecycleBody[] {
  return watches
    .filter((watch) => watch.kind === 'watch' && watch.private_to === null)
    .map(({ flow_id, package: template, version, agent_id, expires_at, seq, params }) => ({
      flow_id,
      template,
      version,
      agent_id,
      expires_at,
      seq,
      ...(change === 'expired' && { params: fromJson(params) }),
    }));
}

/** Stores lifecycle events in the same transaction as the changes that they describe. */
export class Outbox {
  readonly #clock: Clock;
  readonly #publisher: Publisher | undefined;

  /** Without a publisher, an event counts as published when it commits. */
  constructor(clock: Clock, publisher: Publisher | undefined) {
    this.#clock = clock;
    this.#publisher = publisher;
  }

  async record(tx: Tx, change: LifecycleChange, bodies: LifecycleBody[]): Promise<void> {
    if (bodies.length === 0) return;
    const commonColumns = {
      name: formatLifecycleEventName(change),
      published_at: this.#publisher ? null : this.#clock.now(),
    };
    const rows = bodies.map((body) => ({
      ...commonColumns,
      event_key: `${body.flow_id}:${body.seq}`,
      body: toCanonicalJson(body),
    }));
    await insertAll(tx, 'outbox', rows);
    tx.afterCommit(() => this.#publisher?.requestPublish());
  }
}

export async function getLifecycleEvent(
  db: Reader,
  caller: Caller,
  input: Input<'events_get'>,
): Promise<Reply<'events_get'>> {
  const { event_key, event_name, version = 1 } = input;
  const canRead = caller.role === 'core' && version === 1;
  const row =
    canRead && (await db.selectFrom('outbox').selectAll().where('event_key', '=', event_key).executeTakeFirst());
  if (!row) throw new Refusal('event_not_visible', 'event not visible');
  if (row.name !== event_name)
    throw new Refusal('event_name_mismatch', `event_name mismatch: expected ${row.name}, got ${event_name}`);
  return { body: row.body, digest: sha256(row.body), event_key, event_name, published_at: row.published_at };
}

/** Unpublished rows never expire. */
export async function pruneOutbox(tx: Tx, now: number): Promise<void> {
  await tx
    .deleteFrom('outbox')
    .where('published_at', '<', now - PUBLISHED_RETENTION_MS)
    .execute();
}
