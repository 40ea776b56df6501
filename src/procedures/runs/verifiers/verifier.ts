import type { PrincipalAccess } from '../../../access/principal-access.ts';
import type { ProofLabel, StepState } from '../../../contract/run.ts';
import type { Artifact } from '../artifacts/artifact.ts';
import type { RunStep } from '../run.ts';
import type { WorktreeSnapshot } from '../worktree/snapshot.ts';

/** A submission that a step is done. `snapshot` and `artifact` come from the daemon, not from the caller. */
export interface StepSubmission {
  evidence_ref?: string | null | undefined;
  reason?: string | null | undefined;
  ask?: boolean | undefined;
  snapshot: WorktreeSnapshot;
  artifact?: Artifact | undefined;
}

export type Proof = Pick<StepState, 'evidence_ref' | 'evidence_hash' | 'bound' | 'tied' | 'summary' | 'link'> & {
  proof: ProofLabel;
};

export type Verdict =
  | { kind: 'proven'; proof: Proof }
  /** Done without proof, which the step does not require. */
  | { kind: 'unverified' }
  | { kind: 'needs_watch' }
  | { kind: 'needs_other_agent' }
  | { kind: 'needs_sign_off' };

/**
 * Evaluates a `submission` for a step of one verification kind, without side effects: `StepTransitions` applies the
 * verdict. Throws `verification_unsatisfied` if the submission lacks something that the caller can supply.
 */
export type Verifier = (runStep: RunStep, principal: PrincipalAccess, submission: StepSubmission) => Verdict;
