import { formatCommandLine } from '../../format/bundle.ts';
import { isRedStep } from '../../format/check-kinds.ts';
import { createVerificationError } from '../../../contract/verification-error.ts';
import { verifyBySignOff, verifyByWatch, waiveOptionalEvidence } from './shared-rules.ts';
import type { Verifier } from './verifier.ts';

/** A check's `command` is proven through `run.verify`, never by a submission. */
export const verifyTestPass: Verifier = (runStep, principal, submission) => {
  const verdict =
    verifyByWatch(runStep, submission) ??
    verifyBySignOff(runStep, principal, submission) ??
    waiveOptionalEvidence(runStep, submission);
  if (verdict) return verdict;
  const { run, step, state } = runStep;
  const command = step.verification.check?.command;
  if (!command) return { kind: 'needs_sign_off' };
  const reason = state.reason ? ` (${state.reason})` : '';
  throw createVerificationError(
    `Step ${step.ordinal} needs a ${isRedStep(step) ? 'failing' : 'passing'} run of ${formatCommandLine(command)}${reason}. Do that with: heed flow run verify ${run.row.run_id}`,
  );
};
