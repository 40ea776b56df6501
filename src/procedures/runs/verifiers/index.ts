import type { VerificationKind } from '../../../contract/procedure.ts';
import { verifyAgentCheck } from './agent-check.ts';
import { verifyArtifactExists } from './artifact-exists.ts';
import { verifyHumanReview } from './human-review.ts';
import { verifyTestPass } from './test-pass.ts';
import { verifyValueMatch } from './value-match.ts';
import type { Verifier } from './verifier.ts';

/** A kind without a verifier fails to compile. */
export const VERIFIERS: Record<VerificationKind, Verifier> = {
  agent_check: verifyAgentCheck,
  artifact_exists: verifyArtifactExists,
  human_review: verifyHumanReview,
  test_pass: verifyTestPass,
  value_match: verifyValueMatch,
};
