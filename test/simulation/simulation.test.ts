import { expect, it } from 'vitest';
import { runSeedBatch, listBatchSeeds } from './seed-batch.ts';

/** Guards against a simulation that passes because it no longer reaches these cases. */
const REQUIRED_LABELS = [
  'crash: before a commit',
  'crash: after a commit',
  'clock: set back',
  'clock: jumps while Heed is down',
  'action: interrupt',
  'item: digest',
  'item: expired',
  'item: revoked',
  'refused: instance_limit_reached',
  'refused: not_permitted',
  'refused: not_found',
  'refused: step_out_of_order',
  'run: done',
  'action: set a watch as a person',
  'action: set a watch as the shell',
  'action: share a watch',
  'action: resume a session',
  'action: reserve after losing a race',
  'action: release',
  'action: acknowledge after the lease expired',
  'action: a consumer crashes before handing over',
  'delivery: inherited',
  'delivery: repeated',
];

it('matches the model under random actions, clock jumps and crashes', { timeout: 180_000 }, async () => {
  const observedLabels = [];
  for (const batchIndex of [0, 1, 2, 3]) {
    const { failures, counts } = await runSeedBatch(listBatchSeeds(batchIndex));
    expect(failures.map(({ seed, errorMessage }) => `npm run soak -- --seed ${seed}\n${errorMessage}`)).toEqual([]);
    observedLabels.push(...Object.keys(counts));
  }
  expect(REQUIRED_LABELS.filter((label) => !observedLabels.includes(label))).toEqual([]);
});
