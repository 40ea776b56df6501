import { deliverySimulation } from './delivery/simulation.ts';
import { SeedRunner } from './seed-runner.ts';
import { withSimulatedDaemon } from './simulated-daemon.ts';
import { watchSimulation } from './watch-simulation.ts';

/** Batches cycle through this list. */
const SIMULATIONS = [watchSimulation, watchSimulation, watchSimulation, deliverySimulation];

/** Starting a daemon costs as much as several seeds, so a batch shares one daemon, clock and fault schedule. */
export const SEED_BATCH_SIZE = 100;

export const listBatchSeeds = (batchIndex) =>
  Array.from({ length: SEED_BATCH_SIZE }, (_, index) => batchIndex * SEED_BATCH_SIZE + index);

async function runRound(daemon, forEachRunner, { crash, jumpMs, tickMs, isDaemonStopped }, recordFault) {
  const sendAction = async () => {
    await forEachRunner((runner) => runner.sendAction(daemon.crashableStore));
    await daemon.waitUntilIdle();
  };
  if (isDaemonStopped) await daemon.stop();
  if (tickMs) daemon.clock.advance(tickMs);
  daemon.crashableStore.scheduleCrash(crash);
  if (jumpMs) {
    const forwardLabel = isDaemonStopped ? 'clock: jumps while Heed is down' : 'clock: jumps';
    recordFault(jumpMs < 0 ? 'clock: set back' : forwardLabel, `${jumpMs} ms`);
    daemon.clock.advance(jumpMs);
  } else await forEachRunner((runner) => runner.chooseAction());
  if (isDaemonStopped) await daemon.start();
  await sendAction();
  if (!daemon.crashableStore.hasCrashed) return daemon.crashableStore.scheduleCrash();

  recordFault(crash.isAfterCommit ? 'crash: after a commit' : 'crash: before a commit', `number ${crash.commit}`);
  await daemon.stop();
  await daemon.start();
  await sendAction();
}

/**
 * Runs seeds of one batch concurrently, and returns the failures and event counts. A seed's actions and faults do not
 * depend on the other seeds. A seed that runs alone is compared with the model after every round.
 */
export function runSeedBatch(seeds) {
  const batchIndex = Math.floor(seeds[0] / SEED_BATCH_SIZE);
  const simulation = SIMULATIONS[batchIndex % SIMULATIONS.length];
  return withSimulatedDaemon(async (daemon) => {
    const counts = {};
    const incrementCount = (label) => void (counts[label] = (counts[label] ?? 0) + 1);
    await simulation.seedSharedState?.(daemon);
    const runners = await Promise.all(
      seeds.map(
        async (seed) =>
          new SeedRunner(
            simulation,
            seed,
            await simulation.createScenario(daemon, seed, incrementCount),
            incrementCount,
          ),
      ),
    );
    const forEachRunner = (callback) => Promise.all(runners.map((runner) => runner.runUnlessFailed(callback)));
    const recordFault = (label, detail) => {
      incrementCount(label);
      for (const { trace, failure } of runners) if (!failure) trace.push(`${label} (${detail})`);
    };

    for (const [round, faults] of simulation.generateFaultSchedule(batchIndex).entries()) {
      await runRound(daemon, forEachRunner, faults, recordFault);
      await forEachRunner((runner) => runner.verifyRound(round, seeds.length === 1));
    }

    const verifyFinalState = await simulation.createFinalVerifier(daemon, incrementCount);
    await forEachRunner(({ scenario }) => verifyFinalState(scenario));
    const failures = runners
      .filter(({ failure }) => failure)
      .map(({ seed, failure, trace }) => ({ seed, errorMessage: failure.message, trace }));
    return { failures, counts };
  });
}
