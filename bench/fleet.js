// Measures check delay, memory and CPU usage with 100,000 live watches.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { CLI_PATH, withDaemon } from './daemon.js';
import {
  runConcurrently,
  formatLatencies,
  getMedian,
  runSequentially,
  reportResult,
  reportWithTarget,
  scaleSize,
  measureMs,
} from './measure.js';
import { measureCpuPercent, IS_LINUX, readMemoryMiB } from './processes.js';
import { INPUT_CONTENT, createWorkloadWatches } from './workload-watches.js';

const WATCH_COUNT = scaleSize(100_000);
const MINUTE_MS = 60_000;
const IDLE_SAMPLE_MS = scaleSize(30_000);
const LABEL = `${WATCH_COUNT.toLocaleString('en')} watches`;

const SCRIPT = 'return (await fs.stat(params.path)).size;';

const createFleet = (daemon, interval) =>
  createWorkloadWatches(daemon, WATCH_COUNT, SCRIPT, { schedule: { interval } });
const getStatistics = ({ operator }) => operator('daemon.statistics', {});

/** Waits one minute, in which each watch is due once, and then up to one more minute for overdue checks. */
async function waitForCheckCycle(daemon, pid) {
  const cycleStart = Date.now();
  let [peakMiB, isFinished] = [0, false];
  while (!isFinished) {
    await sleep(5000);
    peakMiB = Math.max(peakMiB, readMemoryMiB([pid]));
    const overrunMs = Date.now() - cycleStart - MINUTE_MS;
    // The 2,000 ms margin covers checks that have started, and so are not overdue, but are not yet committed.
    isFinished =
      overrunMs > MINUTE_MS || (overrunMs > 0 && (await getStatistics(daemon)).overdue_ms + 2000 < overrunMs);
  }
  return { cycleStart, peakMiB };
}

/** Returns `ended_at - trigger.due` for each check due in the minute after `cycleStart`. Omits skipped checks. */
async function collectDelaysMs({ operator }, watches, cycleStart) {
  const delays = [];
  await runConcurrently(watches.length, 50, async (index) => {
    const { runs } = await operator('flow.history', { flow_id: watches[index].flow_id });
    const check = runs.find(({ trigger }) => trigger.due >= cycleStart && trigger.due < cycleStart + MINUTE_MS);
    if (!check) return;
    assert.deepEqual([check.state, check.result], ['succeeded', INPUT_CONTENT.length]);
    delays.push(check.ended_at - check.trigger.due);
  });
  return delays;
}

async function timeRestarts({ heed, env, operatorToken }) {
  const stopSamplesMs = [];
  const startSamplesMs = await runSequentially(5, async () => {
    stopSamplesMs.push(await measureMs(() => heed('stop')));
    return measureMs(() => heed('inbox'));
  });
  // Uses the CLI, because the restarted daemon may listen on a different port.
  const statisticsArgs = [CLI_PATH, 'op', 'daemon.statistics', '--token-stdin'];
  assert.equal(
    JSON.parse(execFileSync(process.execPath, statisticsArgs, { env, input: operatorToken })).live_watches,
    WATCH_COUNT,
  );
  reportResult(`${LABEL}: heed stop`, formatLatencies(stopSamplesMs));
  reportWithTarget(`${LABEL}: restart, until heed inbox answers`, getMedian(startSamplesMs), 'ms', { atMost: 1000 });
}

async function measureUnderLoad(daemon) {
  const pid = daemon.pid();
  const { watches } = await createFleet(daemon, '1m');
  const { cycleStart, peakMiB } = await waitForCheckCycle(daemon, pid);
  const delays = await collectDelaysMs(daemon, watches, cycleStart);
  const onTimeCount = delays.filter((ms) => ms <= MINUTE_MS).length;
  reportWithTarget(`${LABEL}: not checked within their minute`, WATCH_COUNT - onTimeCount, 'watches', { atMost: 0 });
  if (delays.length > 0) reportResult(`${LABEL}: from due until checked`, formatLatencies(delays));
  reportWithTarget(`${LABEL}: peak memory in that time`, peakMiB, 'MiB', { atMost: 250 });
  await timeRestarts(daemon);
}

/** Uses daily watches after their first check, because some of 100,000 one-minute watches are always due. */
async function measureIdleCpu(daemon) {
  await createFleet(daemon, '1d');
  const getCheckCounts = async () => (await getStatistics(daemon)).checks;
  for (
    const deadline = Date.now() + 10 * MINUTE_MS;
    (await getCheckCounts()).succeeded < WATCH_COUNT;
    await sleep(1000)
  )
    assert(Date.now() < deadline, `fewer than ${WATCH_COUNT} first checks succeeded in 10 minutes`);
  // The sandbox worker exits after 10 s of idle time.
  await sleep(scaleSize(15_000));
  const percent = await measureCpuPercent(daemon.pid(), () => sleep(IDLE_SAMPLE_MS));
  assert.deepEqual(await getCheckCounts(), { succeeded: WATCH_COUNT, failed: 0, cancelled: 0 });
  reportWithTarget(`${LABEL}: CPU while none is due`, percent, '% of a core', { atMost: 1 });
}

export async function benchmarkFleet() {
  if (!IS_LINUX) return reportResult(LABEL, 'skipped: needs Linux');
  await withDaemon(measureUnderLoad);
  await withDaemon(measureIdleCpu);
}
