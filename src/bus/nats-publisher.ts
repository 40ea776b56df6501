import { jetstreamManager, type JetStreamClient } from '@nats-io/jetstream';
import { connect, headers, nanos, type NatsConnection } from '@nats-io/transport-node';
import type { Component } from '../core/component.ts';
import { formatLifecycleSubject, formatSubjectPrefix } from '../contract/lifecycle-event.ts';
import { sha256 } from '../core/digest.ts';
import { DAY, SECOND } from '../core/duration.ts';
import { getErrorMessage } from '../core/errors.ts';
import { fromJson } from '../core/json.ts';
import { SerialTask } from '../core/serial-task.ts';
import { stripUrlCredentials } from '../core/text.ts';
import type { Runtime } from '../store/runtime.ts';
import type { Schema } from '../store/schema.ts';
import type { Publisher } from './outbox.ts';

const BATCH_SIZE = 256;
const TIMEOUT_MS = 5 * SECOND;

export interface NatsSettings {
  url: string;
  account: string;
}

function parseCredentials({ username, password }: URL) {
  const [user = '', pass = ''] = [username, password].map(decodeURIComponent);
  if (pass) return { user, pass };
  return user ? { token: user } : {};
}

/** Publishes the outbox to JetStream. A row is marked only after the server's ack, and the server deduplicates. */
export class NatsPublisher implements Publisher, Component {
  readonly #runtime: Runtime;
  readonly #url: string;
  readonly #account: string;
  readonly #publishTask: SerialTask;
  #connection: NatsConnection | undefined;
  #stream: JetStreamClient | undefined;

  constructor(runtime: Runtime, { url, account }: NatsSettings) {
    this.#runtime = runtime;
    this.#url = url;
    this.#account = account;
    this.#publishTask = new SerialTask(
      () => this.#publishBatch(),
      (error) =>
        runtime.log.warn(
          { nats: stripUrlCredentials(url), cause: getErrorMessage(error) },
          'publishing to NATS failed; events remain queued',
        ),
    );
  }

  start(): void {
    this.#runtime.store.on('resync', () => this.requestPublish());
    this.requestPublish();
  }

  requestPublish(): void {
    this.#publishTask.request();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all([this.#publishTask[Symbol.asyncDispose](), this.#disconnect()]);
    await this.#disconnect();
  }

  async #publishBatch(): Promise<void> {
    const { store, clock } = this.#runtime;
    try {
      if (this.#connection?.isClosed()) await this.#disconnect();
      this.#stream ??= await this.#connect();
      const stream = this.#stream;
      const rows = await store.read((db) =>
        db.selectFrom('outbox').selectAll().where('published_at', 'is', null).orderBy('id').limit(BATCH_SIZE).execute(),
      );
      const outcomes = await Promise.allSettled(rows.map((row) => this.#publishEvent(stream, row)));
      const publishedIds = rows.filter((_row, index) => outcomes[index]?.status === 'fulfilled').map((row) => row.id);
      if (publishedIds.length > 0) {
        await store.write((tx) =>
          tx.updateTable('outbox').set({ published_at: clock.now() }).where('id', 'in', publishedIds).execute(),
        );
      }
      for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
      if (rows.length === BATCH_SIZE) this.requestPublish();
    } catch (error) {
      // Reconnecting also recreates the stream, if the server has lost it.
      await this.#disconnect();
      throw error;
    }
  }

  async #connect(): Promise<JetStreamClient> {
    const url = new URL(this.#url);
    const tls = url.protocol === 'tls:' && { tls: {} };
    const options = { servers: url.host, name: 'heed', reconnect: false, timeout: TIMEOUT_MS };
    this.#connection = await connect({ ...options, ...parseCredentials(url), ...tls });
    const manager = await jetstreamManager(this.#connection, { timeout: TIMEOUT_MS });
    const subjects = `${formatSubjectPrefix(this.#account)}.>`;
    if ((await manager.streams.names(subjects).next()).length === 0) {
      const retention = { duplicate_window: nanos(DAY), max_age: nanos(7 * DAY) };
      await manager.streams.add({ name: `heed_${this.#account}`, subjects: [subjects], ...retention });
    }
    return manager.jetstream();
  }

  async #disconnect(): Promise<void> {
    const connection = this.#connection;
    this.#connection = this.#stream = undefined;
    await connection?.close();
  }

  #publishEvent(stream: JetStreamClient, { event_key, name, body }: Omit<Schema['outbox'], 'id'>): Promise<unknown> {
    const { flow_id, agent_id, seq } = fromJson(body);
    const messageHeaders = headers();
    const values = { 'Ck-Content-Digest': sha256(body), flow_id, agent: agent_id, seq: String(seq) };
    for (const [header, value] of Object.entries(values)) messageHeaders.set(header, value);
    const subject = formatLifecycleSubject(this.#account, name);
    return stream.publish(subject, undefined, { msgID: event_key, headers: messageHeaders }).catch((error: unknown) => {
      // The NATS client reports a subject with no responders as "not enabled".
      throw /not enabled/.test(getErrorMessage(error)) ? new Error(`no stream matches the subject ${subject}`) : error;
    });
  }
}
