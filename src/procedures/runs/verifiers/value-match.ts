import type { ProofCheck } from '../../../contract/procedure.ts';
import { sha256 } from '../../../core/digest.ts';
import { getErrorMessage } from '../../../core/errors.ts';
import { toJson } from '../../../core/json.ts';
import { truncateText } from '../../../core/text.ts';
import { compilePattern } from '../../../core/patterns.ts';
import { requireCheckValue } from '../bound-values.ts';
import type { RunStep } from '../run.ts';
import { createVerificationError } from '../../../contract/verification-error.ts';
import type { WorktreeSnapshot } from '../worktree/snapshot.ts';
import { getValidForBoundHead, verifyBySignOff, verifyByWatch, waiveOptionalEvidence } from './shared-rules.ts';
import type { Proof, Verifier } from './verifier.ts';

function matchValue(
  { run, step }: RunStep,
  { value = '', equals, matches }: ProofCheck,
  snapshot: WorktreeSnapshot,
): Proof {
  const actual = requireCheckValue(run, value, snapshot);
  const expected = String(requireCheckValue(run, matches ?? equals ?? '', snapshot));
  const isMatch = (): boolean => {
    try {
      return matches === undefined
        ? String(actual) === expected
        : compilePattern({ regex: expected }, false)(String(actual));
    } catch (error) {
      throw createVerificationError(`${getErrorMessage(error)}.`);
    }
  };
  if (!isMatch())
    throw createVerificationError(
      `${toJson(truncateText(String(actual), 200))} does not ${matches === undefined ? 'equal' : 'match'} ${toJson(expected)}.`,
    );
  return {
    proof: 'attested',
    evidence_ref: `sha256:${sha256(String(actual))}`,
    bound: { value: actual },
    ...getValidForBoundHead(step, snapshot),
  };
}

export const verifyValueMatch: Verifier = (runStep, principal, submission) => {
  const { check } = runStep.step.verification;
  if (check?.value !== undefined) return { kind: 'proven', proof: matchValue(runStep, check, submission.snapshot) };
  return (
    verifyByWatch(runStep, submission) ??
    verifyBySignOff(runStep, principal, submission) ??
    waiveOptionalEvidence(runStep, submission) ?? { kind: 'needs_sign_off' }
  );
};
