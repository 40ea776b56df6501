import { verifyBySignOff, waiveOptionalEvidence } from './shared-rules.ts';
import type { Verifier } from './verifier.ts';

export const verifyHumanReview: Verifier = (runStep, principal, submission) =>
  verifyBySignOff(runStep, principal, submission) ??
  waiveOptionalEvidence(runStep, submission) ?? { kind: 'needs_sign_off' };
