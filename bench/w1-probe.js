// A probe measures one system under test. Its arguments and results are JSON, so the system can be in another process.
// A system throws on an incorrect result, and has:
//   pids     its process ids
//   loads    load generators by name; each takes a run count that is a multiple of KEY_COUNT
//   runOnce  a function that performs one run for a key
import { measureMs, runSequentially } from './measure.js';
import { readMemoryMiB } from './processes.js';
import { measureFootprint } from './w1-footprint.js';
import { KEY_COUNT } from './w1-speed.js';

export function createProbe(system) {
  let serialRunCount = 0;
  const measureSerialRunMs = () => measureMs(() => system.runOnce(serialRunCount++ % KEY_COUNT));
  return {
    listLoads: () => Object.keys(system.loads),
    measureRate: async (loadName, runCount) =>
      (runCount * 1000) / (await measureMs(() => system.loads[loadName](runCount))),
    measureSerialRunsMs: (runCount) => runSequentially(runCount, measureSerialRunMs),
    readMemoryMiB: () => readMemoryMiB(system.pids),
    measureFootprint: () => measureFootprint(system),
  };
}
