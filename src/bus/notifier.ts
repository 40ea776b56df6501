import { randomBytes } from 'node:crypto';
import { recordAuditEntry, type Actor } from '../access/audit.ts';
import type { Secrets } from '../access/secrets.ts';
import { isAgentId } from '../contract/caller.ts';
import type { OperationHandlers, Input, Reply } from '../contract/operations/index.ts';
import { notifyOperations } from '../contract/operations/notify.ts';
import type { PersonNotice } from '../contract/person-notice.ts';
import type { Component } from '../core/component.ts';
import { generateId } from '../core/digest.ts';
import { DAY, MINUTE, SECOND } from '../core/duration.ts';
import { getErrorMessage } from '../core/errors.ts';
import { fromJson, toJson } from '../core/json.ts';
import { parseRetryAfterMs } from '../core/retry-after.ts';
import { ScheduledTask } from '../core/scheduled-task.ts';
import { truncateText } from '../core/text.ts';
import { formatTimestamp } from '../core/timestamp.ts';
import type { NewItem } from '../inbox/deliver.ts';
import { skipUnreadAlerts, collectUnreadAlerts, type DeferredWatchLister } from '../inbox/unread-alerts.ts';
import { UNTAKEN_AFTER_MS } from '../inbox/untaken-items.ts';
import { insertMissing } from '../store/batches.ts';
import { prepareQuery } from '../store/prepared.ts';
import type { Runtime } from '../store/runtime.ts';
import type { Schema } from '../store/schema.ts';
import type { Reader, Tx } from '../store/store.ts';
import { detectWebhookFormat, buildWebhookRequest, type Webhook } from './webhook-message.ts';

/** No credential can have this name, since it has a space. */
const WEBHOOK_SECRET_NAME = 'outgoing webhook';
/** A row of `settings` that exists from an HTTP 410 until the next `notify.set`. Its value is the error to report. */
const DISABLED_SETTING = 'outgoing webhook disabled';
const MAX_MESSAGE_AGE_MS = 3 * DAY;
const MAX_RETRY_DELAY_MS = 10 * MINUTE;

const MAX_REJECTIONS = 4;
const INITIAL_RETRY_STATE = { failureCount: 0, rejectionCount: 0, nextAttemptAt: 0 };

const selectWebhookSecret = prepareQuery((db) =>
  db.selectFrom('secrets').select('name').where('name', '=', WEBHOOK_SECRET_NAME),
);

const selectDisabledSetting = prepareQuery((db) =>
  db.selectFrom('settings').select('value').where('name', '=', DISABLED_SETTING),
);

export type HttpPost = (
  url: string,
  headers: Record<string, string>,
  body: string,
) => Promise<{ status: number; headers: Record<string, string> }>;

/** Sends notifications to the outgoing webhook. Each is committed with its cause, and retried until it is accepted. */
export class Notifier implements Component {
  readonly #runtime: Runtime;
  readonly #secrets: Secrets;
  readonly #post: HttpPost;
  readonly #listDeferredWatchIds: DeferredWatchLister;
  readonly #sendTask: ScheduledTask;
  #retryState = { ...INITIAL_RETRY_STATE };
  /** Retained until a message is accepted, so that a dropped message shows in `notify.status`. */
  #lastError: string | null = null;

  constructor(runtime: Runtime, secrets: Secrets, listDeferredWatchIds: DeferredWatchLister, post: HttpPost) {
    this.#runtime = runtime;
    this.#secrets = secrets;
    this.#post = post;
    this.#listDeferredWatchIds = listDeferredWatchIds;
    this.#sendTask = new ScheduledTask(
      runtime.clock,
      () => this.#processQueue(),
      (err) => runtime.log.error({ err }, 'notifications could not be sent; retrying'),
    );
  }

  start(): void {
    const { store } = this.#runtime;
    for (const signalName of ['notificationQueued', 'resync'] as const)
      store.on(signalName, () => this.#sendTask.request());
    store.on('notificationError', (error) => (this.#lastError = error));
    store.on('secretsChanged', () => {
      this.#retryState = { ...INITIAL_RETRY_STATE };
      this.#lastError = null;
    });
    this.#sendTask.request();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#sendTask[Symbol.asyncDispose]();
  }

  async isEnabled(db: Reader): Promise<boolean> {
    return (await selectWebhookSecret(db, {})).length > 0 && (await selectDisabledSetting(db, {})).length === 0;
  }

  createHandlers(): OperationHandlers<typeof notifyOperations> {
    const { store, clock } = this.#runtime;
    return {
      'notify.set': (input, { caller }) =>
        store.write((tx) => this.#configureWebhook(tx, input, { caller, now: clock.now() })),
      'notify.status': () => this.#getStatus(),
    };
  }

  async #configureWebhook(tx: Tx, { url, format }: Input<'notify.set'>, actor: Actor): Promise<Reply<'notify.set'>> {
    const webhook = url
      ? { url, format: format ?? detectWebhookFormat(url), secret: `whsec_${randomBytes(24).toString('base64')}` }
      : undefined;
    await recordAuditEntry(tx, actor, 'notify.set', url ? new URL(url).host : 'off');
    if (!(await this.isEnabled(tx))) await skipUnreadAlerts(tx);
    await tx.deleteFrom('settings').where('name', '=', DISABLED_SETTING).execute();
    if (!webhook) await tx.deleteFrom('notifications').execute();
    await this.#secrets.set(tx, WEBHOOK_SECRET_NAME, webhook && toJson(webhook));
    if (webhook)
      await this.#insertNotification(tx, { kind: 'hello', title: 'Heed will send its notices here', body: '' });
    return { format: webhook?.format ?? null, secret: webhook?.secret ?? null };
  }

  async #getStatus(): Promise<Reply<'notify.status'>> {
    const { count } = await this.#runtime.store.read((db) =>
      db
        .selectFrom('notifications')
        .select((eb) => eb.fn.countAll<number>().as('count'))
        .executeTakeFirstOrThrow(),
    );
    const webhook = await this.#loadWebhook();
    const [disabled] = await this.#runtime.store.read((db) => selectDisabledSetting(db, {}));
    return {
      host: webhook ? new URL(webhook.url).host : null,
      waiting: count,
      disabled: disabled !== undefined,
      last_error: disabled?.value ?? this.#lastError,
    };
  }

  async enqueueNotice(tx: Tx, message: PersonNotice): Promise<void> {
    if (await this.isEnabled(tx)) await this.#insertNotification(tx, message);
  }

  async #insertNotification(tx: Tx, message: PersonNotice): Promise<void> {
    await tx
      .insertInto('notifications')
      .values({ message_id: generateId('msg', 24), at: this.#runtime.clock.now(), message: toJson(message) })
      .execute();
    tx.signal('notificationQueued');
  }

  /** Called in the transaction of every inbox delivery. */
  async handleDeliveredItems(tx: Tx, items: NewItem[]): Promise<void> {
    if (!(await this.isEnabled(tx))) return;
    for (const { agentId, watchId, content } of items) {
      if (isAgentId(agentId) || content.action === 'silent') continue;
      const watch = await tx
        .selectFrom('watches')
        .select('private_to')
        .where('flow_id', '=', watchId)
        .executeTakeFirst();
      const body = [truncateText(content.body, 1000), ...content.links.map(({ url }) => url)]
        .filter(Boolean)
        .join('\n');
      await this.enqueueNotice(tx, {
        kind: 'watch',
        ...(watch?.private_to ? { title: 'A personal matter', body: '' } : { title: content.title, body }),
      });
    }
    this.#sendTask.scheduleNoLaterThan(this.#runtime.clock.now() + UNTAKEN_AFTER_MS);
  }

  async #loadWebhook(): Promise<Webhook | undefined> {
    const webhookJson = await this.#runtime.store.read((db) => this.#secrets.get(db, WEBHOOK_SECRET_NAME));
    return webhookJson ? (JSON.parse(webhookJson) as Webhook) : undefined;
  }

  async #processQueue(): Promise<void> {
    const { store, clock } = this.#runtime;
    if (!(await store.read((db) => this.isEnabled(db)))) return;
    await store.write(async (tx) => {
      const cutoff = clock.now() - UNTAKEN_AFTER_MS;
      const { messages, oldestPendingAt } = await collectUnreadAlerts(tx, cutoff, this.#listDeferredWatchIds);
      for (const message of messages) await this.enqueueNotice(tx, message);
      this.#sendTask.scheduleNoLaterThan(oldestPendingAt + UNTAKEN_AFTER_MS);
    });
    // Only the first live daemon sends, so that messages are sent once and in order.
    if (store.cluster.liveDaemonIds[0] !== store.cluster.daemonId) return;
    if (clock.now() < this.#retryState.nextAttemptAt)
      return this.#sendTask.scheduleNoLaterThan(this.#retryState.nextAttemptAt);
    const oldest = await store.read((db) =>
      db.selectFrom('notifications').selectAll().orderBy('id').limit(1).executeTakeFirst(),
    );
    if (!oldest) return;
    const shouldDelete = oldest.at < clock.now() - MAX_MESSAGE_AGE_MS || (await this.#sendNotification(oldest));
    await store.write(async (tx) => {
      if (shouldDelete) await tx.deleteFrom('notifications').where('message_id', '=', oldest.message_id).execute();
      tx.signalPeers('notificationError', this.#lastError && truncateText(this.#lastError, 500));
    });
    this.#sendTask.request();
  }

  /** HTTP 410 means that the endpoint is permanently gone. Queued messages are retained for the next webhook. */
  #disableWebhook(webhook: Webhook): Promise<void> {
    const { store, clock, log } = this.#runtime;
    return store.write(async (tx) => {
      // The webhook may have been replaced while the request was in flight.
      if ((await this.#secrets.get(tx, WEBHOOK_SECRET_NAME)) !== toJson(webhook)) return;
      const value = `The webhook is disabled, because it returned HTTP 410 (Gone) at ${formatTimestamp(clock.now())}`;
      await insertMissing(tx, 'settings', [{ name: DISABLED_SETTING, value }]);
      tx.afterCommit(() => log.warn({ status: 410 }, 'the outgoing webhook is disabled'));
    });
  }

  async #sendNotification({ message_id, message, at }: Omit<Schema['notifications'], 'id'>): Promise<boolean> {
    const { clock, log } = this.#runtime;
    const webhook = await this.#loadWebhook();
    if (!webhook) return false;
    const { headers, body } = buildWebhookRequest(webhook, message_id, fromJson(message), at, clock.now());
    const reply = await this.#post(webhook.url, headers, body).then(
      (response) => ({ ...response, errorMessage: `the webhook returned HTTP ${response.status}` }),
      (error: unknown) => ({ status: NaN, headers: {}, errorMessage: getErrorMessage(error) }),
    );
    if (reply.status < 300) {
      this.#lastError = null;
      this.#retryState = { ...INITIAL_RETRY_STATE };
      return true;
    }
    if (reply.status === 410) {
      await this.#disableWebhook(webhook);
      return false;
    }
    // A message that the endpoint rejects as invalid must not block the queue.
    const isRejected = [400, 413, 422].includes(reply.status);
    if (isRejected) this.#retryState.rejectionCount++;
    const shouldDrop = isRejected && this.#retryState.rejectionCount >= MAX_REJECTIONS;
    this.#lastError = shouldDrop ? `a message was dropped, because ${reply.errorMessage}` : reply.errorMessage;
    log.warn({ message_id, error: this.#lastError }, 'the outgoing webhook did not accept a message');
    if (shouldDrop) {
      this.#retryState = { ...INITIAL_RETRY_STATE };
      return true;
    }
    const delayMs = Math.max(
      SECOND * 2 ** this.#retryState.failureCount++,
      parseRetryAfterMs(reply.headers, clock.now()) || 0,
    );
    this.#retryState.nextAttemptAt = clock.now() + Math.min(delayMs, MAX_RETRY_DELAY_MS);
    return false;
  }
}
