// Measures the memory and fsync count of W1 on a system under test (see w1-probe.js).
import { setTimeout as sleep } from 'node:timers/promises';
import { runSequentially, scaleSize } from './measure.js';
import { countFsyncs, readMemoryMiB } from './processes.js';
import { RUN_COUNT } from './w1-speed.js';

export const IDLE_MS = scaleSize(30_000);
const SERIAL_RUN_COUNT = scaleSize(200);

/** The delay between serial runs, so that a run's deferred writes do not share an fsync with the next run. */
const SERIAL_RUN_GAP_MS = 20;

/** Counts the fsync calls of `pids[0]`, the writing process, unless `fsyncSkipReason` is set. */
export async function measureFootprint({ pids, loads, runOnce, fsyncSkipReason }) {
  await sleep(IDLE_MS);
  const idleMiB = readMemoryMiB(pids);
  for (const load of Object.values(loads)) await load(RUN_COUNT);
  const loadedMiB = readMemoryMiB(pids);

  const countFsyncsPerRun = async (runCount, task) => {
    const { count, skipped } = fsyncSkipReason ? { skipped: fsyncSkipReason } : await countFsyncs(pids[0], task);
    return skipped ? { skipped } : { perRun: count / runCount };
  };
  const fsyncs = {
    serial: await countFsyncsPerRun(SERIAL_RUN_COUNT, () =>
      runSequentially(SERIAL_RUN_COUNT, (key) => runOnce(key).then(() => sleep(SERIAL_RUN_GAP_MS))),
    ),
  };
  // Tracing slows a process, which can change how many runs share an fsync.
  for (const [name, load] of Object.entries(loads))
    fsyncs[name] = await countFsyncsPerRun(RUN_COUNT, () => load(RUN_COUNT));
  return { idleMs: IDLE_MS, idleMiB, loadedMiB, fsyncs };
}
