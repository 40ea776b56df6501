// Times W1 with the same method for Heed and its peers. They take turns, because the machine's speed changes.
import {
  formatLatencies,
  formatRates,
  reportResult,
  runInterleaved,
  runSequentially,
  SCALE,
  scaleSize,
} from './measure.js';

export const KEY_COUNT = 1000;

const roundUpToKeyCount = (runCount) => Math.ceil(runCount / KEY_COUNT) * KEY_COUNT;

export const RUN_COUNT = roundUpToKeyCount(scaleSize(10_000));

const ROUND_COUNT = 9;

/** The duration of each load in a round. A system's pauses stay under the 10 s after which Heed's sandbox exits. */
const LOAD_SECONDS = 2 * SCALE;

const SERIAL_RUNS_PER_ROUND = scaleSize(100);

export const LOAD_LABELS = { batched: 'in batches', unbatched: 'one call each' };

/** Warms up each load of `probe`, and returns a task that resolves to one round's rates by load name. */
async function prepareLoadRound(probe) {
  const runCounts = new Map();
  for (const name of await probe.listLoads())
    runCounts.set(name, roundUpToKeyCount((await probe.measureRate(name, RUN_COUNT)) * LOAD_SECONDS));
  return async () => {
    const perSecond = {};
    for (const [name, runCount] of runCounts) perSecond[name] = await probe.measureRate(name, runCount);
    // A system may release memory during the turns of the others.
    return { perSecond, memoryMiB: await probe.readMemoryMiB() };
  };
}

function reportSpeed(systemName, speed) {
  for (const [name, samples] of Object.entries(speed.perSecond))
    reportResult(`${systemName}: W1 ${LOAD_LABELS[name]}`, formatRates(samples));
  reportResult(`${systemName}: W1 one at a time`, formatLatencies(speed.serialMs));
  if (speed.memoryMiB) reportResult(`${systemName}: memory after those rounds`, `${Math.round(speed.memoryMiB)} MiB`);
}

/** Measures and reports each system, and returns the speeds by system name. A skipped system has no probe. */
export async function measureSpeeds(probesByName) {
  const systems = Object.entries(probesByName).filter(([, probe]) => probe);
  const loadTasks = await runSequentially(systems.length, (index) => prepareLoadRound(systems[index][1]));
  const loadRounds = await runInterleaved(ROUND_COUNT, loadTasks);
  const serialTasks = systems.map(
    ([, probe]) =>
      () =>
        probe.measureSerialRunsMs(SERIAL_RUNS_PER_ROUND),
  );
  const serialRounds = await runInterleaved(ROUND_COUNT, serialTasks);

  const speeds = {};
  for (const [index, [systemName]] of systems.entries()) {
    const rounds = loadRounds[index];
    const { perSecond, memoryMiB } = rounds.at(-1);
    const rateEntries = Object.keys(perSecond).map((name) => [name, rounds.map((round) => round.perSecond[name])]);
    speeds[systemName] = {
      perSecond: Object.fromEntries(rateEntries),
      memoryMiB,
      serialMs: serialRounds[index].flat(),
    };
    reportSpeed(systemName, speeds[systemName]);
  }
  return speeds;
}
