import { MINUTE, SECOND } from '../../src/core/duration.ts';
import { createSeededRandom } from './random.ts';

const ROUND_COUNT = 26;
/** Several jumps sum exactly to a lifetime or an interval, to exercise boundary conditions. */
const CLOCK_JUMPS_MS = [1, 4, 5, 5, 15, 20, 60].map((minutes) => minutes * MINUTE).concat(30 * SECOND, 5 * MINUTE - 1);
/** Less than a minute, so that a watch's rate limit, which the model omits, never delays an event. */
const BACKWARD_JUMP_MS = -20 * SECOND;

/** Returns the commit at which the daemon crashes in a round, or usually undefined. */
export const generateCrash = (random) =>
  random.isOneIn(6) ? { commit: random.pick([1, 1, 2, 3]), isAfterCommit: random.isOneIn(2) } : undefined;

/**
 * Generates the faults that all seeds of a batch share. In each round, either the clock jumps, possibly while the
 * daemon is stopped, or each seed runs one action. A crash can interrupt either.
 */
export function generateFaultSchedule(batchIndex) {
  // Changing this seed string changes every schedule.
  const random = createSeededRandom(`cohort ${batchIndex}`);
  let lastJumpMs = 0;
  return Array.from({ length: ROUND_COUNT }, () => {
    const crash = generateCrash(random);
    if (!random.isOneIn(4)) return { crash };
    lastJumpMs = lastJumpMs > 0 && random.isOneIn(6) ? BACKWARD_JUMP_MS : random.pick(CLOCK_JUMPS_MS);
    return { crash, jumpMs: lastJumpMs, isDaemonStopped: !crash && random.isOneIn(8) };
  });
}
