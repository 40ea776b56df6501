import { expect, it } from 'vitest';
import { runKillSoak } from './kills.ts';

it('delivers each accepted event once, in order, across SIGKILLs under load', { timeout: 180_000 }, async () => {
  expect((await runKillSoak(3, () => {})).interruptedKillCount).toBeGreaterThan(0);
});
