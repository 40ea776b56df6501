// Creates watches and waits for their items through the agent API.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { runConcurrently } from '../measure.js';

/** The `max_per_agent` limit of the bundled templates. */
const MAX_WATCHES_PER_AGENT = 100;

/** Resolves after the watch's first check has succeeded. */
export async function createWatch(agent, template, params) {
  const { flow_id } = await agent('flow.instantiate', { template, version: 1, params, expires_in: '1h' });
  const { last_run } = await agent('flow.get', { flow_id, wait_ms: 30_000 });
  assert.equal(last_run?.state, 'succeeded', JSON.stringify(last_run));
  return { agent, flow_id, params };
}

/** Creates `count` watches, distributed over as many agents as MAX_WATCHES_PER_AGENT requires. */
export async function createWatches({ addAgents }, count, template, buildParams) {
  const agents = await addAgents(Math.ceil(count / MAX_WATCHES_PER_AGENT));
  const watches = [];
  await runConcurrently(count, 100, async (index) => {
    watches[index] = await createWatch(agents[index % agents.length], template, buildParams(index));
  });
  return watches;
}

/** Waits for the watch's `met` item, and returns its `data` and arrival time. */
export async function waitForWake({ agent, flow_id }, timeout_ms = 60_000) {
  const { items } = await agent('inbox.wait', { flow_id, timeout_ms });
  const receivedAt = performance.now();
  assert.deepEqual(
    items.map((item) => [item.flow_id, item.outcome]),
    [[flow_id, 'met']],
  );
  return { receivedAt, data: items[0].data };
}

/** Uses until=contains, which is reported immediately, whereas until=exists is debounced. */
export const buildFileParams = (path) => ({ path, until: 'contains', text: 'done' });

export const writeExpectedText = (path) => writeFileSync(path, 'done\n');

/** Writes the watched file after `pauseMs`, and returns the latency until the agent receives the item. */
export async function timeFileWake(watch, pauseMs, timeoutMs) {
  const writeStart = sleep(pauseMs).then(() => {
    const start = performance.now();
    writeExpectedText(watch.params.path);
    return start;
  });
  const [start, { receivedAt }] = await Promise.all([writeStart, waitForWake(watch, timeoutMs)]);
  assert(receivedAt > start, 'the item arrived before the file was written');
  return receivedAt - start;
}
