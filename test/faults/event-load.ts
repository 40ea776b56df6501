import { equal, ok } from 'node:assert/strict';
import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { approveKeyedTemplate, buildEventTriggerFields } from '../support/templates.ts';

const WATCH_COUNT = 8;
const MAX_BATCH_SIZE = 20;
/** Large enough that events are queued at a kill, and small enough that no queue overflows. */
const MAX_UNREAD_EVENTS = 30;
const READ_TIMEOUT_MS = 30_000;
const TOPIC = { module: 'soak', name: 'tick' };

const SCRIPT = `
  const count = ((await kv.get('count')) ?? 0) + 1;
  await kv.set('count', count);
  await sink.digest(self.agent_id, { title: 'tick', body: '', data: { number: trigger.event.body, count } });`;

/** Publishes numbered events to several watches, and asserts that each number is delivered once, in order. */
export class EventLoad {
  /** Events that a killed daemon stored but did not acknowledge. */
  duplicateCount = 0;
  #streams = new Map();
  #cursor = 0;

  async createWatches({ operator, agent }) {
    await approveKeyedTemplate(operator, { id: 'tick', ...buildEventTriggerFields(TOPIC) }, SCRIPT);
    for (let index = 0; index < WATCH_COUNT; index++) {
      const params = { key: `stream ${index}` };
      const { flow_id } = await agent('flow.instantiate', { template: 'tick', version: 1, params, expires_in: '30d' });
      this.#streams.set(flow_id, { headers: params, sent: 0, accepted: 0, read: 0 });
    }
  }

  get sentCount() {
    return [...this.#streams.values()].reduce((sum, { sent }) => sum + sent, 0);
  }

  get hasUnreadEvents() {
    return [...this.#streams.values()].some(({ sent, read }) => read < sent);
  }

  /**
   * Starts the reader and publisher loops, which run until a call fails. Calls `onItemCountReached` after `itemCount`
   * items.
   */
  startLoops({ operator, agent }, itemCount, onItemCountReached) {
    const runPublishLoop = async (stream) => {
      for (;;) {
        if (stream.accepted - stream.read <= MAX_UNREAD_EVENTS) await this.#publishBatch(operator, stream);
        else await sleep(10).then(() => operator('whoami', {})); // Rejects after a kill.
      }
    };
    const runReadLoop = async () => {
      for (let remainingCount = itemCount; remainingCount > 0;) remainingCount -= await this.#readItems(agent);
      void onItemCountReached();
      for (;;) await this.#readItems(agent);
    };
    return [runReadLoop(), ...[...this.#streams.values()].map(runPublishLoop)];
  }

  /**
   * Reads all remaining items. The last batch is new, so a duplicate of any earlier event would arrive before it ends.
   */
  async drain({ operator, agent }) {
    for (const stream of this.#streams.values()) {
      if (stream.accepted < stream.sent) await this.#publishBatch(operator, stream);
      await this.#publishBatch(operator, stream);
    }
    while (this.hasUnreadEvents) await this.#readItems(agent);
  }

  /** An unacknowledged batch is retried with the same event keys. */
  async #publishBatch(operator, stream) {
    const isRetry = stream.accepted < stream.sent;
    if (!isRetry) stream.sent += randomInt(MAX_BATCH_SIZE) + 1;
    const { headers, accepted: lastAccepted, sent } = stream;
    const events = Array.from({ length: sent - lastAccepted }, (_, index) => {
      const body = lastAccepted + index + 1;
      return { ...TOPIC, version: 1, headers, event_key: `${headers.key} ${body}`, body };
    });
    const { accepted, duplicates } = await operator('event.publish', { events });
    equal(isRetry ? Math.max(accepted, duplicates) : accepted, events.length, 'A batch was only partly accepted.');
    this.duplicateCount += duplicates;
    stream.accepted = sent;
  }

  async #readItems(agent) {
    const { items } = await agent('inbox.wait', { after: this.#cursor, timeout_ms: READ_TIMEOUT_MS, limit: 1000 });
    ok(items.length > 0, `No item arrived within ${READ_TIMEOUT_MS} ms.`);
    for (const { seq, flow_id, data } of items) {
      const expectedNumber = ++this.#streams.get(flow_id).read;
      ok(seq > this.#cursor, `Item ${seq} came after item ${this.#cursor}.`);
      ok(
        data.number === expectedNumber && data.count === expectedNumber,
        `Expected event ${expectedNumber} from ${flow_id}, but received ${JSON.stringify(data)}.`,
      );
      this.#cursor = seq;
    }
    await agent('inbox.ack', { seqs: items.map(({ seq }) => seq) });
    return items.length;
  }
}
