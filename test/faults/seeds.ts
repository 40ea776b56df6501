import { fork } from 'node:child_process';
import { once } from 'node:events';
import { SEED_BATCH_SIZE, runSeedBatch, listBatchSeeds } from '../simulation/seed-batch.ts';

const SEEDS_PER_REPORT = 2000;
const MAX_PRINTED_FAILURES = 10;

/** Runs one seed alone, and returns whether it passed. */
export async function replaySeed(seed) {
  const [failure] = (await runSeedBatch([seed])).failures;
  console.log(failure ? [...failure.trace, failure.errorMessage].join('\n') : `Seed ${seed} passes alone.`);
  return !failure;
}

/** The entry point of a worker process, which runs each batch that its parent sends. */
export function runSeedWorker() {
  process.on('message', async (seeds) => {
    const toBatchFailure = (error) => ({
      failures: [{ seed: seeds[0], errorMessage: `The seed's batch failed: ${error.stack}` }],
    });
    process.send(await runSeedBatch(seeds).catch(toBatchFailure));
  });
}

/** Runs `seeds` seeds starting at `from`, in `jobs` processes, and returns whether all passed. */
export async function runSeedSoak({ seeds, from, jobs }) {
  const startMs = performance.now();
  const totals = new Map();
  let batchIndex = Math.floor(from / SEED_BATCH_SIZE);
  let completedCount = 0;
  let failureCount = 0;
  const formatProgress = () => {
    const elapsedMs = performance.now() - startMs;
    return `${completedCount} of ${seeds} seeds, ${failureCount} failed, ${Math.round(elapsedMs / 1000)} s, ${(elapsedMs / completedCount).toFixed(1)} ms each`;
  };

  const runWorker = async () => {
    const child = fork(process.argv[1], ['worker']);
    child.on(
      'exit',
      (status) => status === 0 || child.emit('error', new Error('A worker process exited unexpectedly.')),
    );
    while (batchIndex * SEED_BATCH_SIZE < from + seeds) {
      const batchSeeds = listBatchSeeds(batchIndex++).filter((seed) => seed >= from && seed < from + seeds);
      child.send(batchSeeds);
      const [{ failures, counts = {} }] = await once(child, 'message');
      for (const [label, count] of Object.entries(counts)) totals.set(label, (totals.get(label) ?? 0) + count);
      for (const { seed, errorMessage } of failures) {
        const batchFlags = `--from ${batchSeeds[0]} --seeds ${batchSeeds.length}`;
        if (++failureCount <= MAX_PRINTED_FAILURES)
          console.log(
            `\nSeed ${seed}. Replay it with --seed ${seed}, or its batch with ${batchFlags}.\n${errorMessage}`,
          );
      }
      completedCount += batchSeeds.length;
      if (completedCount % SEEDS_PER_REPORT < batchSeeds.length && completedCount < seeds)
        console.log(formatProgress());
    }
    child.disconnect();
  };
  await Promise.all(Array.from({ length: jobs }, runWorker));

  for (const label of [...totals.keys()].toSorted()) console.log(`${String(totals.get(label)).padStart(9)}  ${label}`);
  console.log(formatProgress());
  return failureCount === 0;
}
