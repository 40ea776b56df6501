// Applies the result of what a step was waiting for: a watch, or a person.
import { assertGatesOpen } from '../../access/gates.ts';
import { describeStepState } from '../../contract/describe-run.ts';
import { Refusal } from '../../contract/refusal.ts';
import type { ProofLabel, StepState } from '../../contract/run.ts';
import { redactSecrets } from '../../core/secret-patterns.ts';
import { truncateText } from '../../core/text.ts';
import type { WatchOutcome } from '../../watches/index.ts';
import { readsForge } from '../format/check-kinds.ts';
import { listRequiredGates } from './preconditions.ts';
import { appendRunLog, listRunSteps, type RunStep, type TransactionContext } from './run.ts';
import type { StepTransitions } from './step-transitions.ts';

const MAX_SUMMARY_LENGTH = 2000;
const PULL_LINK_PATTERN = /^https?:\/\/[\w.:/-]+\/(pull|merge_requests)\/\d+$/;

const summarizeForgeOutcome = ({ reason, body, links }: WatchOutcome): Pick<StepState, 'summary' | 'link'> => ({
  summary: truncateText(redactSecrets([reason, body].filter(Boolean).join('\n')), MAX_SUMMARY_LENGTH),
  link: links?.find((link) => PULL_LINK_PATTERN.test(link)),
});

export async function applyWatchOutcome(
  txContext: TransactionContext,
  transitions: StepTransitions,
  runStep: RunStep,
  outcome: WatchOutcome,
  label: ProofLabel,
): Promise<void> {
  const { run, step, state } = runStep;
  const { bound, tied, waiting } = state;
  const isForgeApproval = waiting?.on === 'person';
  if (outcome.met) {
    // Any other watch's notice can quote a file, so it is not kept.
    const details = readsForge(step) && summarizeForgeOutcome(outcome);
    const evidence = { evidence_ref: `watch:${outcome.watchId}`, bound, tied, ...details };
    return transitions.markProven(txContext, runStep, { proof: isForgeApproval ? 'reviewed' : label, ...evidence });
  }
  if (!isForgeApproval) return transitions.revertToInProgress(txContext, runStep, outcome.reason, 'failed');
  // A person can still sign in the tray.
  waiting.flow_id = undefined;
  await appendRunLog(txContext, run, 'not approved on the forge', step, redactSecrets(outcome.reason));
}

export async function applyStepDecision(
  txContext: TransactionContext,
  transitions: StepTransitions,
  runStep: RunStep,
  { isApproved, decisionReason }: { isApproved: boolean; decisionReason: string | undefined },
): Promise<void> {
  const { run, step, state } = runStep;
  const { waiting, reason = '', status } = state;
  const { run_id } = run.row;
  if (waiting?.on !== 'person')
    throw new Refusal(
      'state_conflict',
      `Step ${step.ordinal} of ${run_id} is no longer awaiting approval (status: ${status}).`,
    );
  if (!isApproved) {
    const explanation = `A person said no${decisionReason ? `: ${decisionReason}` : '.'}`;
    return transitions.revertToInProgress(txContext, runStep, explanation, 'rejected');
  }
  await assertGatesOpen(txContext.tx, listRequiredGates(waiting.for === 'skip' ? [] : [step]));
  if (decisionReason) await appendRunLog(txContext, run, 'approved', step, decisionReason);
  if (waiting.for === 'skip') return transitions.skip(txContext, runStep, reason, true);
  const staleStep = listRunSteps(run).find((other) => other.step.ordinal < step.ordinal && other.state.stale);
  if (staleStep)
    throw new Refusal(
      'state_conflict',
      `Step ${staleStep.step.ordinal} of ${run_id} is ${describeStepState(staleStep.state)}. The runner must prove it again before step ${step.ordinal} can be signed.`,
    );
  return transitions.approveSignOff(txContext, runStep, waiting.proposal_id);
}
