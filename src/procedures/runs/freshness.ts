import { Refusal } from '../../contract/refusal.ts';
import { findBrokenTie } from './broken-ties.ts';
import { recordChange } from './run-change.ts';
import { listRunSteps, pickOutputs, type TransactionContext, type Run, type RunStep } from './run.ts';
import { rebaseSignedPatch } from './signed-patch.ts';
import type { StepTransitions } from './step-transitions.ts';
import { hasGitBinding } from './worktree-requirements.ts';
import type { SnapshotFields, WorktreeSnapshot } from './worktree/snapshot.ts';

/** Returns the snapshot fields needed to detect stale proofs in a run, or undefined if none of its proofs can be. */
export function getRequiredSnapshotFields({ record, context, steps }: Run): SnapshotFields | undefined {
  const ties = record.step_states.flatMap(({ tied }) => tied ?? []);
  const isAwaitingPerson = record.step_states.some(({ waiting }) => waiting?.on === 'person');
  if (ties.length === 0 && !context.followed && !(isAwaitingPerson && context.base)) return undefined;
  return {
    head: context.followed !== undefined || ties.some(({ head }) => head) || hasGitBinding(steps),
    files: ties.some(({ tree }) => tree),
    change: true,
  };
}

/** Restarts the step's watch after HEAD has moved, or starts it after the push. */
async function resumeWatch(
  txContext: TransactionContext,
  transitions: StepTransitions,
  runStep: RunStep,
  snapshot: WorktreeSnapshot,
): Promise<void> {
  try {
    await transitions.startProofWatch(txContext, runStep, snapshot);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    await transitions.revertToInProgress(txContext, runStep, error.message, 'failed');
  }
}

/**
 * Marks stale steps, and restarts the watches that are bound to `git.head`. `artifactProblems` says, by step id, why an
 * artifact no longer proves its step. Returns the steps that became stale.
 */
export async function invalidateStaleProofs(
  txContext: TransactionContext,
  transitions: StepTransitions,
  run: Run,
  snapshot: WorktreeSnapshot,
  artifactProblems: Map<string, string>,
): Promise<RunStep[]> {
  const staleSteps: RunStep[] = [];
  const checkedSteps = listRunSteps(run).map((runStep) => {
    const { step_id, tied } = runStep.state;
    const problem = tied && (findBrokenTie(run, tied, snapshot) ?? artifactProblems.get(step_id));
    return { runStep, staleReason: problem && snapshot.isRemoved ? 'the worktree was removed' : problem };
  });
  for (const { runStep, staleReason } of checkedSteps) {
    const { step, state } = runStep;
    if (staleReason) {
      const stale = state.status === 'done' && { stale: true };
      const nextState = { status: 'in_progress', reason: staleReason, ...stale, ...pickOutputs(state) } as const;
      await transitions.setState(txContext, runStep, nextState, 'stale');
      staleSteps.push(runStep);
    } else if (state.tied?.patch) state.tied.patch = rebaseSignedPatch(state.tied.patch, snapshot);
    const shouldStartWatch = staleReason
      ? step.verification.check?.watch && snapshot.head
      : state.waiting?.on === 'push' && snapshot.isPushed;
    if (shouldStartWatch) await resumeWatch(txContext, transitions, runStep, snapshot);
    else if (state.bound?.['commit'] !== snapshot.head)
      await transitions.watchForgeApproval(txContext, runStep, snapshot);
  }
  if (run.context.followed && snapshot.head) run.context.followed.head = snapshot.head;
  recordChange(run, snapshot);
  return staleSteps;
}
