import type { Selectable } from 'kysely';
import type { Caller } from '../../contract/caller.ts';
import type { ProcedureRecord, Step } from '../../contract/procedure.ts';
import { Refusal } from '../../contract/refusal.ts';
import type { RunContext, RunRecord, StepState } from '../../contract/run.ts';
import type { Schema } from '../../store/schema.ts';
import type { Tx } from '../../store/store.ts';
import type { ProcedureRow } from '../catalog/queries.ts';
import type { RunReference } from '../format/tray-items.ts';

/** The mutable state of a run within one transaction. */
export interface Run {
  /** The session from which another has taken the run over in this transaction. It is not stored. */
  displacedSession?: string | undefined;
  row: Selectable<Schema['runs']>;
  record: RunRecord;
  context: RunContext;
  /** The title and steps of the run's pinned version. */
  title?: string | undefined;
  steps: Step[];
  declaredInputs: ProcedureRecord['inputs'];
  procedureRow: ProcedureRow;
}

/** One step of a run, with its state. */
export interface RunStep {
  run: Run;
  step: Step;
  state: StepState;
}

/** The transaction, time and caller of a run update. `caller` is undefined for the daemon's own updates. */
export interface TransactionContext {
  tx: Tx;
  now: number;
  caller?: Caller;
}

export const isStepFinished = ({ status }: StepState): boolean => status === 'done' || status === 'skipped';

export function listRunSteps(run: Run): RunStep[] {
  return run.steps.flatMap((step, index) => {
    const state = run.record.step_states[index];
    return state ? [{ run, step, state }] : [];
  });
}

export const findCurrentStep = (run: Run): RunStep | undefined =>
  listRunSteps(run).find(({ state }) => !isStepFinished(state));

export const findPullLink = ({ record }: Run): string | undefined =>
  record.step_states.findLast(({ link }) => link)?.link;

export const toRunReference = ({ row: { run_id, vault_id, owner_id, scope } }: Run): RunReference => ({
  run_id,
  vault_id,
  owner_id,
  scope,
});

export function getStepById(run: Run, id: string | undefined): RunStep {
  const runStep =
    id === undefined
      ? findCurrentStep(run)
      : listRunSteps(run).find(({ step }) => step.step_id === id || String(step.ordinal) === id);
  if (runStep) return runStep;
  throw new Refusal(
    'not_found',
    `${run.row.run_id} has no step ${id ?? 'left'}. Its steps are 1 to ${run.steps.length}.`,
  );
}

/** Replaces every field of `state` except `step_id` and `attempt`. */
export function replaceStepState(
  state: StepState,
  nextState: Omit<StepState, 'step_id' | 'verified'> & { verified?: boolean },
): void {
  const { step_id, attempt } = state;
  for (const key of Object.keys(state)) Reflect.deleteProperty(state, key);
  Object.assign(state, { step_id, verified: false, attempt }, nextState);
}

/** Returns the step's outputs, which persist across proof attempts. */
export const pickOutputs = ({ outputs }: StepState) => (outputs ? { outputs } : {});

/**
 * The `run_log.action` of an entry whose `detail` is a proof watch's id. Erasure depends on this code, which stores have
 * held since 0.1.0, so never change it. Its display text is in `ACTION_LABELS`.
 */
export const WATCH_CREATED_ACTION = 'watch set';

export async function appendRunLog(
  { tx, now, caller }: TransactionContext,
  run: Run,
  action: string,
  step?: Step,
  detail?: string | null,
): Promise<void> {
  await tx
    .insertInto('run_log')
    .values({
      run_id: run.row.run_id,
      at: now,
      actor_id: caller?.id ?? null,
      action,
      ordinal: step?.ordinal ?? null,
      detail: detail ?? null,
    })
    .execute();
}
