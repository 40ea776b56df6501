import { executeInBatches } from '../../store/batches.ts';
import type { Runtime } from '../../store/runtime.ts';
import type { Schema } from '../../store/schema.ts';
import type { Tx } from '../../store/store.ts';
import type { WatchOutcome } from '../../watches/index.ts';
import { applyWatchOutcome } from './outcomes.ts';
import { loadRun } from './run-rows.ts';
import { listRunSteps } from './run.ts';
import type { Runs } from './runs.ts';

const UNRECORDED_OUTCOME_REASON = "An internal error prevented recording the watch's outcome. See the daemon's log.";

/** Runs in the transaction that stores the watches' notices, so each step's update and its wake-up are atomic. */
export async function applyWatchOutcomes(
  tx: Tx,
  { clock, log }: Runtime,
  runs: Runs,
  outcomes: WatchOutcome[],
): Promise<void> {
  async function applyOutcome({ flow_id, run_id, label }: Schema['proof_watches'], outcome: WatchOutcome) {
    const run = await loadRun(tx, run_id, true);
    const runStep = listRunSteps(run).find(
      ({ state: { waiting } }) => waiting && 'flow_id' in waiting && waiting.flow_id === flow_id,
    );
    if (!runStep) return;
    await applyWatchOutcome({ tx, now: clock.now() }, runs.steps, runStep, outcome, label);
    await runs.saveAndSignal(tx, run, false);
  }

  /** Returns false after an error, which leaves this run unchanged and affects no other. */
  async function tryApplyOutcome(proof: Schema['proof_watches'], outcome: WatchOutcome): Promise<boolean> {
    const result = await tx.tryInSavepoint(() => applyOutcome(proof, outcome));
    if (result.status === 'rejected')
      log.error({ err: result.reason as unknown, ...proof }, "a proof watch's outcome could not be applied to its run");
    return result.status === 'fulfilled';
  }

  const watchIds = outcomes.map(({ watchId }) => watchId);
  const proofs = await executeInBatches(watchIds, (batch) =>
    tx.selectFrom('proof_watches').selectAll().where('flow_id', 'in', batch),
  );
  for (const proof of proofs) {
    const outcome = outcomes.find(({ watchId }) => watchId === proof.flow_id);
    if (outcome && !(await tryApplyOutcome(proof, outcome)))
      await tryApplyOutcome(proof, { ...outcome, met: false, reason: UNRECORDED_OUTCOME_REASON });
  }
}
