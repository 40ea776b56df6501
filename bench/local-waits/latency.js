// Times each wait from the event until the waiting command has exited.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { formatLatencies, reportRatio, reportResult, runInterleaved, scaleSize } from '../measure.js';
import { isSelected } from './filter.js';
import { allocatePort, Scenario } from './scenario.js';

const WAIT_ON_INTERVAL_MS = 250;
const INTERVAL_COUNT = 4;

/**
 * Spreads the events over one second, at evenly spaced phases of wait-on's polling interval. With random phases, the
 * median of a small sample varies by more than the difference between the two sides.
 */
function* generateEventDelays(minDelayMs, runCount) {
  for (let index = 0; ; index++) {
    const phase = ((index % runCount) + 0.5) / runCount;
    yield minDelayMs + ((index % INTERVAL_COUNT) + phase) * WAIT_ON_INTERVAL_MS;
  }
}

function prepareFile({ directory }, heedFlags, waitOnFlags) {
  const path = join(directory, 'output');
  return {
    Heed: ['file', path, ...heedFlags],
    'wait-on': [...waitOnFlags, path],
    triggerEvent: () => writeFileSync(path, 'DONE\n'),
  };
}

async function preparePort(scenario) {
  const [port, send] = [allocatePort(), await scenario.startServer()];
  return { Heed: ['port', String(port)], 'wait-on': [`tcp:127.0.0.1:${port}`], triggerEvent: () => send({ port }) };
}

async function prepareHttp(scenario, initialStatus) {
  const [port, send] = [allocatePort(), await scenario.startServer()];
  if (initialStatus) await send({ port, status: initialStatus });
  return {
    Heed: ['port', String(port), '--path', '/health'],
    'wait-on': [`http-get://127.0.0.1:${port}/health`],
    triggerEvent: () => send(initialStatus ? { status: 200 } : { port }),
  };
}

/** wait-on has no resource for a process. The nearest is the removal of the process's directory from /proc. */
function prepareProcess(scenario) {
  const child = scenario.startProcess('sleep', ['600']);
  return {
    Heed: ['process', String(child.pid)],
    'wait-on': ['--reverse', `/proc/${child.pid}`],
    triggerEvent: () => child.kill('SIGKILL'),
  };
}

const WAITS = [
  { label: 'File, with both defaults', prepare: (scenario) => prepareFile(scenario, [], []) },
  {
    label: 'File, with no settle time',
    prepare: (scenario) => prepareFile(scenario, ['--settle-ms', '0'], ['--window', '0']),
    atMost: 0.1,
  },
  {
    label: 'File gets a line (wait-on: it exists)',
    prepare: (scenario) => prepareFile(scenario, ['--until', 'contains', '--text', 'DONE'], []),
    atMost: 0.1,
  },
  { label: 'Port opens', prepare: preparePort, atMost: 0.33 },
  { label: 'Port opens after 10 s', prepare: preparePort, atMost: 0.33, minDelayMs: 10_000, runCount: 7 },
  { label: 'HTTP server starts', prepare: prepareHttp, atMost: 0.33 },
  { label: 'HTTP server starts after 10 s', prepare: prepareHttp, atMost: 0.33, minDelayMs: 10_000, runCount: 7 },
  { label: 'HTTP 503 becomes 200', prepare: (scenario) => prepareHttp(scenario, 503), atMost: 0.33 },
  {
    label: 'HTTP 503 becomes 200 after 10 s',
    prepare: (scenario) => prepareHttp(scenario, 503),
    atMost: 0.33,
    minDelayMs: 10_000,
    runCount: 7,
  },
  { label: 'Process exits (wait-on: /proc/PID)', prepare: prepareProcess, atMost: 0.33 },
];

async function timeWait(daemon, side, { label, prepare }, eventDelayMs) {
  using scenario = new Scenario(daemon);
  const wait = await prepare(scenario);
  const { exit } = await scenario.startWaiter(side, [...wait[side], '--timeout', '60s']);
  await sleep(eventDelayMs);
  const eventAt = performance.now();
  await wait.triggerEvent();
  const { status, exitedAt } = await exit;
  assert(status === 0 && exitedAt > eventAt, `${label}: ${side} exited with status ${status}, or before the event`);
  return exitedAt - eventAt;
}

export async function compareLatencies(daemon) {
  for (const wait of WAITS.filter(({ label }) => isSelected(label))) {
    const { label, atMost, minDelayMs = 300 } = wait;
    const runCount = scaleSize(wait.runCount ?? 25);
    const createTask = (side) => {
      const delays = generateEventDelays(minDelayMs, runCount);
      return () => timeWait(daemon, side, wait, delays.next().value);
    };
    const [heed, waitOn] = await runInterleaved(runCount, ['Heed', 'wait-on'].map(createTask));
    reportResult(`${label}: Heed`, formatLatencies(heed, 0.9));
    reportResult(`${label}: wait-on`, formatLatencies(waitOn, 0.9));
    reportRatio(`${label}: Heed against wait-on`, heed, waitOn, atMost && { atMost });
  }
}
