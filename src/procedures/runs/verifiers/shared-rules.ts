import type { PrincipalAccess } from '../../../access/principal-access.ts';
import type { Step } from '../../../contract/procedure.ts';
import type { ProofLabel } from '../../../contract/run.ts';
import { PUSH_HINT } from '../../../git/remotes.ts';
import { hasOwnCheck, isBoundToHead, needsPush } from '../../format/check-kinds.ts';
import { assertWorkCommitted } from '../run-change.ts';
import type { RunStep } from '../run.ts';
import { buildSignOffTies } from '../signed-patch.ts';
import { canSignStep } from '../sign-offs.ts';
import { createVerificationError } from '../../../contract/verification-error.ts';
import type { WorktreeSnapshot } from '../worktree/snapshot.ts';
import type { StepSubmission, Proof, Verdict } from './verifier.ts';

/** Makes a proof valid only for the current HEAD, if the step's check references `git.head`. */
export const getValidForBoundHead = (step: Step, { head }: WorktreeSnapshot): Pick<Proof, 'tied'> =>
  isBoundToHead(step) && head ? { tied: { head } } : {};

export function acceptSignOff(runStep: RunStep, submission: StepSubmission, label: ProofLabel): Verdict {
  const { run, step } = runStep;
  const evidence_ref = submission.evidence_ref ?? `signed:${run.row.run_id}#${step.ordinal}`;
  return {
    kind: 'proven',
    proof: { proof: label, evidence_ref, tied: buildSignOffTies(runStep, submission.snapshot) },
  };
}

/** Applies to a step whose check names a watch. */
export function verifyByWatch({ run, step, state }: RunStep, { snapshot }: StepSubmission): Verdict | undefined {
  if (!step.verification.check?.watch) return undefined;
  // The earlier proofs are about the working files, and this one is about the commit.
  const hasContentProof = run.record.step_states.some(({ tied }) => tied?.tree ?? tied?.tests ?? tied?.patch);
  if (isBoundToHead(step) && hasContentProof) assertWorkCommitted(run, snapshot);
  if (state.waiting?.on !== 'watch' && needsPush(step) && !snapshot.isPushed)
    throw createVerificationError(
      `HEAD has not been pushed, so the remote has no results for it. ${PUSH_HINT} Then advance the step again.`,
    );
  return { kind: 'needs_watch' };
}

/** Applies if `principal` may sign the step. */
export function verifyBySignOff(
  runStep: RunStep,
  principal: PrincipalAccess,
  submission: StepSubmission,
): Verdict | undefined {
  if (hasOwnCheck(runStep.step) || !canSignStep(principal, runStep.run.row)) return undefined;
  return acceptSignOff(runStep, submission, 'reviewed');
}

/** Applies if the step requires no evidence and the submission requests no sign-off. */
export function waiveOptionalEvidence({ step }: RunStep, { ask }: StepSubmission): Verdict | undefined {
  return step.verification.evidence_required || ask ? undefined : { kind: 'unverified' };
}
