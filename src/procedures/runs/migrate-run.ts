import gt from 'semver/functions/gt.js';
import { Refusal } from '../../contract/refusal.ts';
import { findProcedureVersion, type ProcedureVersion } from '../catalog/queries.ts';
import { diffBundles } from '../format/diff.ts';
import { validateDeclaredValues } from './bound-values.ts';
import { findCurrentStep, appendRunLog, listRunSteps, type TransactionContext, type Run } from './run.ts';
import { createInitialStepStates } from './start.ts';
import type { StepTransitions } from './step-transitions.ts';

/** Keeps the leading steps that are finished and have only patch changes. Resets the remaining steps. */
export async function migrateRun(
  txContext: TransactionContext,
  transitions: StepTransitions,
  run: Run,
  target: ProcedureVersion,
): Promise<void> {
  const { flow } = target.bundle;
  const previousVersion = await findProcedureVersion(txContext.tx, run.procedureRow, run.record.flow_version);
  if (!gt(flow.version, run.record.flow_version) || target.deprecated)
    throw new Refusal(
      'state_conflict',
      `Version ${flow.version} is deprecated, or is not newer than the run's version ${run.record.flow_version}.`,
    );
  const inputs = Object.fromEntries(
    Object.entries(run.record.inputs ?? {}).filter(([name]) => flow.inputs.some((input) => input.name === name)),
  );
  const missingInput = flow.inputs.find(({ name, required }) => required && !(name in inputs));
  if (missingInput)
    throw new Refusal(
      'state_conflict',
      `Version ${flow.version} requires the input ${missingInput.name}. Start a new run with it.`,
    );

  validateDeclaredValues('inputs', inputs, flow.inputs, []);

  const changedOrdinals = diffBundles(previousVersion?.bundle, target.bundle).flatMap(({ ordinal, bump }) =>
    ordinal && bump !== 'patch' ? ordinal : [],
  );
  const retainedCount =
    Math.min(...changedOrdinals, findCurrentStep(run)?.step.ordinal ?? Infinity, target.bundle.steps.length + 1) - 1;
  for (const runStep of listRunSteps(run).slice(retainedCount))
    await transitions.setState(txContext, runStep, { status: 'pending' });
  const step_states = [
    ...run.record.step_states.slice(0, retainedCount),
    ...createInitialStepStates(target.bundle.steps).slice(retainedCount),
  ];
  Object.assign(run.record, { flow_version: flow.version, scope: flow.scope, inputs, step_states });
  run.steps = target.bundle.steps;
  run.declaredInputs = flow.inputs;
  run.context.signOffs = undefined;
  if (!step_states.some(({ tied }) => tied?.head)) run.context.followed = undefined;
  await appendRunLog(txContext, run, 'migrated', undefined, flow.version);
}
