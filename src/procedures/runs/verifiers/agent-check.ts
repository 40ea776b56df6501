import { acceptSignOff, verifyBySignOff, waiveOptionalEvidence } from './shared-rules.ts';
import type { Verifier } from './verifier.ts';

export const verifyAgentCheck: Verifier = (runStep, principal, submission) => {
  const signOffVerdict = verifyBySignOff(runStep, principal, submission);
  if (signOffVerdict) return signOffVerdict;
  const isOtherAgent = principal.role === 'agent' && principal.id !== runStep.run.row.runner_id;
  if (isOtherAgent) return acceptSignOff(runStep, submission, 'attested');
  return (
    waiveOptionalEvidence(runStep, submission) ?? { kind: submission.ask ? 'needs_sign_off' : 'needs_other_agent' }
  );
};
