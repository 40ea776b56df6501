import { isDeepStrictEqual } from 'node:util';
import { assertGatesOpen } from '../../access/gates.ts';
import type { PrincipalAccess } from '../../access/principal-access.ts';
import { describeStepState } from '../../contract/describe-run.ts';
import type { Input } from '../../contract/operations/index.ts';
import { Refusal } from '../../contract/refusal.ts';
import type { Scalars } from '../../contract/run.ts';
import { formatNextStepHint } from '../../contract/text-markers.ts';
import { assertPathPointer } from './path-pointers.ts';
import { hasOwnCheck, isBoundToOutputs } from '../format/check-kinds.ts';
import { validateDeclaredValues, listRequiredOutputs } from './bound-values.ts';
import { listRequiredGates } from './preconditions.ts';
import {
  findCurrentStep,
  isStepFinished,
  getStepById,
  listRunSteps,
  pickOutputs,
  type TransactionContext,
  type Run,
  type RunStep,
} from './run.ts';
import { canSignStep } from './sign-offs.ts';
import type { StepTransitions } from './step-transitions.ts';
import type { StepSubmission } from './verifiers/verifier.ts';

function assertRunOpen({ record }: Run): void {
  if (record.status === 'done' || record.status === 'abandoned')
    throw new Refusal('state_conflict', `${record.run_id} is ${record.status}. Start another run.`);
}

export function assertCanControlRun(principal: PrincipalAccess, run: Run): void {
  if (principal.id !== run.row.runner_id && !canSignStep(principal, run.row))
    throw new Refusal('not_permitted', `${run.row.run_id} was started by another principal.`);
  assertRunOpen(run);
}

/** The runner is woken in the run's session, so another principal's session never replaces it. */
export function updateRunnerSession(run: Run, principal: PrincipalAccess, session: string | undefined): void {
  const { row, context } = run;
  if (principal.id !== row.runner_id || session === undefined || session === context.session) return;
  run.displacedSession = context.session;
  context.session = session;
}

/** Returns the requested step. Throws if `principal` may not advance the step, or the step is out of order. */
export function resolveStepToAdvance(
  principal: PrincipalAccess,
  run: Run,
  { step_id, to_status }: Pick<Input<'run.advance'>, 'step_id' | 'to_status'>,
): RunStep {
  assertRunOpen(run);
  const runStep = getStepById(run, step_id);
  const isPeerCheck =
    principal.role === 'agent' && to_status === 'done' && runStep.step.verification.kind === 'agent_check';
  if (!isPeerCheck) assertCanControlRun(principal, run);
  const currentStep = findCurrentStep(run);
  if (currentStep?.step === runStep.step || (to_status === 'in_progress' && isStepFinished(runStep.state)))
    return runStep;
  const blockedMessage =
    currentStep &&
    `Step ${currentStep.step.ordinal} must be finished first, and is ${describeStepState(currentStep.state)}.`;
  const message = isStepFinished(runStep.state)
    ? `Step ${runStep.step.ordinal} is already ${runStep.state.status}.`
    : blockedMessage;
  throw new Refusal('step_out_of_order', `${message} ${formatNextStepHint(run.row.run_id)}`, {
    next_step_id: currentStep?.step.step_id ?? null,
  });
}

/** Changed outputs start a new submission, which cancels the step's pending watch or approval request. */
export async function recordStepOutputs(
  txContext: TransactionContext,
  transitions: StepTransitions,
  runStep: RunStep,
  newOutputs: Scalars,
): Promise<void> {
  const outputs = { ...runStep.state.outputs, ...newOutputs };
  validateDeclaredValues('outputs', outputs, runStep.step.outputs, listRequiredOutputs(runStep));
  if (isDeepStrictEqual(outputs, runStep.state.outputs ?? {})) return;
  await transitions.setState(txContext, runStep, { status: 'in_progress', outputs });
  // If the step was stale, later steps may have been proven with its previous outputs.
  for (const laterStep of listRunSteps(runStep.run).slice(runStep.step.ordinal))
    if (isBoundToOutputs(laterStep.step)) await transitions.setState(txContext, laterStep, { status: 'pending' });
}

/** Returns whether the submission is proven by an artifact that Heed looks up. */
export function needsArtifact(
  { run, step }: RunStep,
  principal: PrincipalAccess,
  input: Input<'run.advance'>,
): boolean {
  const { kind, check } = step.verification;
  if (kind !== 'artifact_exists' || check?.watch || input.to_status !== 'done') return false;
  if (hasOwnCheck(step)) return true;
  if (input.ask || !input.evidence_ref) return false;
  return !canSignStep(principal, run.row) || /^(file|git|proposal):/.test(input.evidence_ref);
}

export async function advanceStep(
  txContext: TransactionContext,
  transitions: StepTransitions,
  runStep: RunStep,
  principal: PrincipalAccess,
  input: Input<'run.advance'>,
  observations: Pick<StepSubmission, 'snapshot' | 'artifact'>,
): Promise<void> {
  const { to_status, reason, evidence_ref } = input;
  const { row, context } = runStep.run;
  const localWorktree = context.daemon === txContext.tx.daemonId ? row.worktree : null;
  if (!observations.artifact) assertPathPointer('evidence_ref', evidence_ref, localWorktree);
  await assertGatesOpen(txContext.tx, to_status === 'done' ? listRequiredGates([runStep.step]) : ['runs']);
  updateRunnerSession(runStep.run, principal, input.session);

  if (to_status === 'done') {
    await recordStepOutputs(txContext, transitions, runStep, input.outputs);
    return transitions.handleSubmission(txContext, runStep, principal, { ...input, ...observations });
  }
  if (to_status === 'in_progress')
    return runStep.state.status === 'in_progress' ? undefined : transitions.reopen(txContext, runStep, reason);
  if (!reason)
    throw new Refusal('invalid_params', `reason is required when to_status is ${to_status}.`, { field: 'reason' });
  if (to_status === 'skipped')
    return transitions.skip(txContext, runStep, reason, canSignStep(principal, runStep.run.row));
  return transitions.setState(
    txContext,
    runStep,
    { status: 'blocked', reason, ...pickOutputs(runStep.state) },
    'blocked',
  );
}
