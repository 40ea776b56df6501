// Plans a step's command and evaluates its result. The caller runs it, with its own environment and permissions.
import type { Input } from '../../contract/operations/index.ts';
import type { TestPlan } from '../../contract/operations/runs.ts';
import { describeFlag, needsAcceptance, type Patch } from '../../contract/patch.ts';
import { Refusal } from '../../contract/refusal.ts';
import type { Scalars } from '../../contract/run.ts';
import { formatNextStepHint } from '../../contract/text-markers.ts';
import { createVerificationError } from '../../contract/verification-error.ts';
import { truncateText } from '../../core/text.ts';
import { buildCommandPlan, hasCommand } from '../change/command-plan.ts';
import { findResultProblem } from '../change/command-result.ts';
import { requireFailingTests } from '../change/patch-rules.ts';
import { isRedStep, listBindingSources } from '../format/check-kinds.ts';
import { addStepOutputs, listRequiredOutputs, requireCheckValue, validateDeclaredValues } from './bound-values.ts';
import { listUnacceptedFlags } from './run-change.ts';
import type { RunStep } from './run.ts';
import type { Proof } from './verifiers/verifier.ts';
import type { WorktreeSnapshot } from './worktree/snapshot.ts';

export type CommandVerdict =
  | { kind: 'failed'; reason: string }
  | { kind: 'proven'; proof: Proof }
  | { kind: 'needs_sign_off'; reason: string; proof: Proof };

/** Undefined unless the step expects its command to fail. */
function findFailingTests({ step }: RunStep, { base, change }: WorktreeSnapshot) {
  if (!isRedStep(step)) return undefined;
  if (!base || !change) throw createVerificationError('A failing test can be proven only in a git repository.');
  return requireFailingTests(change.working, base.commit);
}

function planIsolation(runStep: RunStep, snapshot: WorktreeSnapshot): TestPlan['isolation'] {
  const { base, change } = snapshot;
  const tests = findFailingTests(runStep, snapshot);
  if (!base || !Array.isArray(tests) || tests.length === change?.working.files.length) return undefined;
  return { base: base.commit, test_files: tests.map(({ path }) => path) };
}

export function planCommand(runStep: RunStep, snapshot: WorktreeSnapshot, outputs: Scalars): TestPlan {
  const { run, step, state } = runStep;
  const { run_id, worktree } = run.row;
  const { check } = step.verification;
  if (!hasCommand(check))
    throw new Refusal('invalid_params', `Step ${step.ordinal} has no test command. ${formatNextStepHint(run_id)}`);
  if (!snapshot.treeHash || !worktree)
    throw createVerificationError(
      snapshot.isOtherBranch
        ? `This run tracks ${snapshot.branch}. Check out that branch first.`
        : `The worktree of ${run_id} no longer exists. Add it again at ${worktree}, or abandon the run.`,
    );
  // An output that only a later step needs may be given with the result.
  const boundOutputs = listRequiredOutputs(runStep).filter((name) =>
    listBindingSources(step).includes(`${step.step_id}.outputs.${name}`),
  );
  validateDeclaredValues('outputs', { ...state.outputs, ...outputs }, step.outputs, boundOutputs);
  const runWithOutputs = addStepOutputs(runStep, outputs);
  return {
    ...buildCommandPlan(check, (binding) => requireCheckValue(runWithOutputs, binding, snapshot)),
    step_id: step.step_id,
    worktree,
    files: snapshot.treeHash,
    isolation: planIsolation(runStep, snapshot),
  };
}

function findFailureReason(
  { run, step }: RunStep,
  plan: TestPlan,
  { exit_code = 0, interruption, files = plan.files, isolated }: Input<'run.verify'>,
  patch: Patch | undefined,
): string | undefined {
  const resultProblem = findResultProblem(plan, { exit_code, interruption });
  if (resultProblem) return resultProblem;
  if (files !== plan.files)
    return 'Files changed while the tests ran, so the result is not about them. Verify again. If the tests write files, have git ignore those.';
  if (plan.isolation && !isolated)
    return 'Files other than tests differ from the base commit, so the failure may be theirs. `heed flow run verify` runs the tests without them.';
  const followsRedStep = run.record.step_states.slice(0, step.ordinal - 1).some(({ tied }) => tied?.tests);
  return followsRedStep && !isRedStep(step) && patch?.files.every(({ isTest }) => isTest)
    ? 'Only test files differ from the base commit, so the earlier failure was not fixed by this change.'
    : undefined;
}

export function evaluateCommandResult(
  runStep: RunStep,
  plan: TestPlan,
  result: Input<'run.verify'>,
  snapshot: WorktreeSnapshot,
): CommandVerdict {
  const { run } = runStep;
  const patch = snapshot.change?.working;
  const failureReason = findFailureReason(runStep, plan, result, patch);
  if (failureReason) return { kind: 'failed', reason: failureReason };

  const tests = findFailingTests(runStep, snapshot);
  const proof: Proof = {
    proof: patch?.flags.some(needsAcceptance) ? 'reviewed' : 'attested',
    evidence_ref: `tree:${plan.files.slice(0, 16)}`,
    evidence_hash: result.output_hash && `sha256:${result.output_hash}`,
    tied: Array.isArray(tests)
      ? { tests: Object.fromEntries(tests.map(({ path, hash }) => [path, hash])) }
      : { tree: plan.files },
  };
  const concerns = [
    ...(patch ? listUnacceptedFlags(run, patch).map(describeFlag) : []),
    ...(tests === 'inline' ? ['the failing test is inside a source file'] : []),
  ];
  if (concerns.length === 0) return { kind: 'proven', proof };
  const reason = truncateText(`A person must see this change, because ${concerns.join(', and ')}`, 1000);
  // The request is withdrawn at any edit, so that the person decides on the diff that the card shows.
  return { kind: 'needs_sign_off', reason, proof: { ...proof, tied: { ...proof.tied, tree: plan.files } } };
}
