// W1: one durable check reads a stored value, stats a file, writes the value and delivers one notice.
import assert from 'node:assert/strict';
import { withDaemon } from './daemon.js';
import { runConcurrently } from './measure.js';
import { INPUT_CONTENT, createWorkloadWatches } from './workload-watches.js';
import { createProbe } from './w1-probe.js';
import { KEY_COUNT, measureSpeeds } from './w1-speed.js';

const BATCH_SIZE = 500;

const SCRIPT = `
const count = ((await kv.get('count')) ?? 0) + 1;
const { size } = await fs.stat(params.path);
await kv.set('count', count);
await sink.digest(self.agent_id, { title: 'ran', body: '', data: { count, size } });`;

/** Returns a function that reads an inbox and asserts that each watch's `count` increases by exactly 1. */
function createInboxReader() {
  const cursors = new Map();
  const counts = new Map();
  return async (agent, expectedCount) => {
    for (let remaining = expectedCount; remaining > 0;) {
      const { items, cursor } = await agent('inbox.wait', {
        after: cursors.get(agent) ?? 0,
        timeout_ms: 30_000,
        limit: 1000,
      });
      assert(
        items.length > 0 && items.length <= remaining,
        `expected ${remaining} more items, and got ${items.length}`,
      );
      for (const { flow_id, data } of items) {
        assert(
          data.count === (counts.get(flow_id) ?? 0) + 1 && data.size === INPUT_CONTENT.length,
          `${flow_id} reported ${JSON.stringify(data)}`,
        );
        counts.set(flow_id, data.count);
      }
      cursors.set(agent, cursor);
      remaining -= items.length;
    }
  };
}

/**
 * Creates one watch per key. The returned readers wait for the items of one run, or of a multiple of KEY_COUNT runs.
 */
async function createW1Watches(daemon, trigger) {
  const { watches, agents } = await createWorkloadWatches(daemon, KEY_COUNT, SCRIPT, trigger);
  const readInbox = createInboxReader();
  return {
    watches,
    readOneItem: (key) => readInbox(watches[key].owner, 1),
    readAllItems: (runCount) => Promise.all(agents.map((agent) => readInbox(agent, runCount / agents.length))),
  };
}

export function benchmarkChecks() {
  return withDaemon(async (daemon) => {
    const { watches, readOneItem, readAllItems } = await createW1Watches(daemon, { schedule: { interval: '1d' } });
    const runCheck = (index) => daemon.operator('flow.check', { flow_id: watches[index % KEY_COUNT].flow_id });
    await readAllItems(KEY_COUNT);
    const probe = createProbe({
      pids: [daemon.pid()],
      loads: {
        unbatched: (runCount) => Promise.all([runConcurrently(runCount, 256, runCheck), readAllItems(runCount)]),
      },
      runOnce: (key) => Promise.all([runCheck(key), readOneItem(key)]),
    });
    await measureSpeeds({ 'Heed through flow.check': probe });
  });
}

/** Calls `callback` with the probe of an event-driven Heed daemon. */
export function withHeed(callback, config) {
  return withDaemon(
    async (daemon) => {
      const trigger = { events: [{ module: 'bench', name: 'tick', version: 1, match: { key: '$params.key' } }] };
      const { readOneItem, readAllItems } = await createW1Watches(daemon, trigger);
      let publishedCount = 0;
      const buildEvent = (index) => ({
        module: 'bench',
        name: 'tick',
        version: 1,
        event_key: `e${publishedCount++}`,
        headers: { key: `k${index % KEY_COUNT}` },
      });
      const publishEvents = async (firstIndex, count) => {
        const events = Array.from({ length: count }, (_, index) => buildEvent(firstIndex + index));
        assert.equal((await daemon.operator('event.publish', { events })).accepted, count);
      };
      const createLoad = (batchSize, concurrency) => (runCount) =>
        Promise.all([
          runConcurrently(runCount / batchSize, concurrency, (index) => publishEvents(index * batchSize, batchSize)),
          readAllItems(runCount),
        ]);
      const probe = createProbe({
        pids: [daemon.pid()],
        loads: { batched: createLoad(BATCH_SIZE, 2), unbatched: createLoad(1, 256) },
        runOnce: (key) => Promise.all([publishEvents(key, 1), readOneItem(key)]),
      });
      return callback(probe);
    },
    { config },
  );
}

export const benchmarkEvents = () => withHeed((probe) => measureSpeeds({ Heed: probe }));
