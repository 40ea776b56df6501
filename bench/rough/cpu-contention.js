// One agent's scripts use their full CPU allowance, while another agent waits for a file.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { approvePackage, withDaemon } from '../daemon.js';
import { formatLatencies, runSequentially, reportResult, scaleSize } from '../measure.js';
import { buildFileParams, createWatch, timeFileWake } from './watch-client.js';

const BUSY_WATCH_COUNT = 20;
const SAMPLE_COUNT = scaleSize(40, 10);
const MAX_WAKE_LATENCY_MS = 250;

const BUSY_TEMPLATE = {
  script: 'let sum = 0;\nfor (let n = 0; n < 8e6; n++) sum += n % 7;\nreturn sum;',
  manifest: JSON.stringify({
    id: 'busy',
    version: 1,
    purpose: 'Uses much of a second of CPU for each event',
    trigger: { events: [{ module: 'bench', name: 'work', version: 1 }] },
    max_rate: 60_000,
    params: { key: { type: 'string', max_bytes: 16 } },
    template: { max_per_agent: BUSY_WATCH_COUNT, max_lifetime: '1d' },
  }),
};

export function measureCpuContention() {
  return withDaemon(async ({ project, operator, agent, addAgents }) => {
    await approvePackage(operator, BUSY_TEMPLATE);
    const [busyAgent] = await addAgents(1);
    const busyWatches = await runSequentially(BUSY_WATCH_COUNT, (index) =>
      busyAgent('flow.instantiate', { template: 'busy', version: 1, params: { key: `k${index}` }, expires_in: '1h' }),
    );
    const buildEvent = (_, index) => ({ module: 'bench', name: 'work', version: 1, event_key: `e${index}` });
    await operator('event.publish', { events: Array.from({ length: 50 }, buildEvent) });

    const samples = await runSequentially(SAMPLE_COUNT, async (index) => {
      const watch = await createWatch(agent, 'file', buildFileParams(join(project, `done ${index}`)));
      return timeFileWake(watch, 120 + 7 * index);
    });
    const { flows } = await busyAgent('flow.health', {});
    assert(
      flows.some(({ last_run }) => last_run) && flows.some(({ queued_events }) => queued_events > 0),
      'the busy agent has no completed check or no queued events',
    );
    await Promise.all(busyWatches.map(({ flow_id }) => busyAgent('flow.instance.end', { flow_id })));
    reportResult(
      `Write to wake: beside ${BUSY_WATCH_COUNT} CPU-heavy watches of another agent`,
      formatLatencies(samples),
    );
    assert(Math.max(...samples) <= MAX_WAKE_LATENCY_MS, `a wake-up took more than ${MAX_WAKE_LATENCY_MS} ms`);
  });
}
