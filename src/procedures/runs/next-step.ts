import gt from 'semver/functions/gt.js';
import { describeWaiting } from '../../contract/describe-run.ts';
import type { RunProgress } from '../../contract/operations/runs.ts';
import type { Scalars } from '../../contract/run.ts';
import { hasOwnCheck } from '../format/check-kinds.ts';
import { describeProofCheck } from '../format/projection/step-text.ts';
import { EVIDENCE_FORMS } from './artifacts/artifact.ts';
import { listRequiredOutputs, resolveBinding } from './bound-values.ts';
import { findCurrentStep, type Run, type RunStep } from './run.ts';

function formatProofInstructions(runStep: RunStep): string {
  const { run, step, state } = runStep;
  const { kind, check, evidence_required } = step.verification;
  const runId = run.row.run_id;
  const outputFlags = listRequiredOutputs(runStep)
    .map((name) => ` --output ${name}=VALUE`)
    .join('');
  const advanceCommand = `heed flow run advance ${runId}${outputFlags}`;
  if (state.waiting?.on === 'push') return 'Run `git push`. Heed then sets the watch on the new commit by itself.';
  if (state.waiting)
    return `${check?.command && state.tied ? `${state.reason}. ` : ''}It is ${describeWaiting(state.waiting)}.`;
  if (check?.command)
    return `Proof: ${describeProofCheck(check)}. Run it with: heed flow run verify ${runId}${outputFlags}`;
  if (check?.watch && state.tied)
    return `Proof: ${describeProofCheck(check)}. Heed watches again by itself after a new commit. To retry on this one: ${advanceCommand}`;
  if (check && hasOwnCheck(step))
    return `Proof: ${describeProofCheck(check)}. When your part is done: ${advanceCommand}`;
  if (!evidence_required) return `It needs no proof. When it is done: ${advanceCommand}`;
  if (kind === 'artifact_exists')
    return `Proof: something made during this run. Name it as ${EVIDENCE_FORMS} with: ${advanceCommand} --evidence file:PATH`;
  return `Proof: ${kind === 'agent_check' ? 'another agent' : 'a person'} signs${check?.forge_approval ? ', or a maintainer approves the commit on the forge' : ''}. When it is ready for them: ${advanceCommand} --reason WHAT_TO_LOOK_AT`;
}

/** Returns everything that an agent without prior context needs to continue the run. */
export function buildRunProgress(run: Run): RunProgress {
  const runStep = run.row.is_open ? findCurrentStep(run) : undefined;
  if (!runStep) return { run: run.record, next: null };
  const { step, state } = runStep;
  const inputs = step.inputs.flatMap(({ name, from }): [string, Scalars[string]][] => {
    const value = resolveBinding(run, from, {});
    return value === undefined ? [] : [[name, value]];
  });
  const { version, scope } = run.procedureRow;
  const hasNewerVersion = scope === run.record.scope && gt(version, run.record.flow_version);
  const is_waiting = state.waiting !== undefined && state.waiting.on !== 'push';
  return {
    run: run.record,
    next: {
      step,
      of: run.steps.length,
      inputs: Object.fromEntries(inputs),
      proof: formatProofInstructions(runStep),
      is_waiting,
      ...(hasNewerVersion && { newer_version: version }),
    },
  };
}
