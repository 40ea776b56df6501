// Measures the daemon's CPU usage while 100 watches of one kind wait.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { withDaemon } from '../daemon.js';
import { reportWithTarget, runSequentially, scaleSize } from '../measure.js';
import { measureCpuPercent } from '../processes.js';
import { isSelected } from './filter.js';
import { allocatePort, Scenario } from './scenario.js';

const WATCH_COUNT = 100;
/** Covers the fast polling of a new watch, and the garbage collection that follows the setup. */
const SETTLE_MS = scaleSize(30_000, 2000);
const MEASURE_MS = scaleSize(60_000, 2000);

const WATCH_FACTORIES = {
  'closed ports': () => ({ template: 'port', params: { port: allocatePort() } }),
  async 'servers that return 503'(_scenario, send) {
    const port = allocatePort();
    await send({ port, status: 503 });
    return { template: 'port', params: { port, path: '/health' } };
  },
  processes: (scenario) => ({ template: 'process', params: { pid: scenario.startProcess('sleep', ['3600']).pid } }),
};

async function measureWatches(daemon, label, createRequest) {
  using scenario = new Scenario(daemon);
  const send = await scenario.startServer();
  await runSequentially(WATCH_COUNT, async () =>
    daemon.agent('flow.instantiate', { ...(await createRequest(scenario, send)), version: 1, expires_in: '1h' }),
  );
  const pid = daemon.pid();
  await sleep(SETTLE_MS);
  const { requestCount: initialRequestCount } = await send({});
  const cpuPercent = await measureCpuPercent(pid, () => sleep(MEASURE_MS));
  const requestCount = (await send({})).requestCount - initialRequestCount;
  assert.deepEqual((await daemon.agent('inbox.wait', { timeout_ms: 0 })).items, []);
  reportWithTarget(label, cpuPercent, '% of a core', { atMost: 1 });
  if (requestCount > 0) reportWithTarget('  Requests to all of them', (1000 * requestCount) / MEASURE_MS, 'a second');
}

export async function measureIdleCpu() {
  for (const [kind, createRequest] of Object.entries(WATCH_FACTORIES)) {
    const label = `Idle CPU, ${WATCH_COUNT} ${kind}`;
    if (isSelected(label)) await withDaemon((daemon) => measureWatches(daemon, label, createRequest));
  }
}
