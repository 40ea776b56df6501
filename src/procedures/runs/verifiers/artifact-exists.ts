import { hasOwnCheck } from '../../format/check-kinds.ts';
import { EVIDENCE_FORMS } from '../artifacts/artifact.ts';
import { isBoundToFreeValue } from '../bound-values.ts';
import { createVerificationError } from '../../../contract/verification-error.ts';
import { getValidForBoundHead, verifyBySignOff, verifyByWatch, waiveOptionalEvidence } from './shared-rules.ts';
import type { Verifier } from './verifier.ts';

export const verifyArtifactExists: Verifier = (runStep, principal, submission) => {
  const { step } = runStep;
  if (submission.artifact) {
    const label = hasOwnCheck(step) && !isBoundToFreeValue(runStep) ? 'observed' : 'attested';
    const tied = { artifact: true, ...getValidForBoundHead(step, submission.snapshot).tied } as const;
    return { kind: 'proven', proof: { proof: label, ...submission.artifact, tied } };
  }
  const verdict =
    verifyByWatch(runStep, submission) ??
    verifyBySignOff(runStep, principal, submission) ??
    waiveOptionalEvidence(runStep, submission);
  if (verdict) return verdict;
  if (submission.ask) return { kind: 'needs_sign_off' };
  throw createVerificationError(`Step ${step.ordinal} needs evidence: ${EVIDENCE_FORMS}.`);
};
