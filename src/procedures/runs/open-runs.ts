import { sql } from 'kysely';
import type { PrincipalAccess } from '../../access/principal-access.ts';
import { loadUsableVaultIds } from '../../access/projects.ts';
import type { RunPosition } from '../../contract/operations/overview.ts';
import type { StepState } from '../../contract/run.ts';
import { fromJson } from '../../core/json.ts';
import type { Reader } from '../../store/store.ts';
import { loadRun, selectRunsInScope } from './run-rows.ts';
import { findCurrentStep, isStepFinished } from './run.ts';

export interface OpenRun {
  run_id: string;
  runner_id: string;
  session: string | null;
  worktree: string | null;
  updated_at: number;
  /** Undefined if every step is finished, and the run waits only for its worktree to be read. */
  currentState: StepState | undefined;
}

/** Lists the open runs in all of the principal's vaults, newest first, as they were last stored. */
export async function listOpenRuns(db: Reader, principal: PrincipalAccess): Promise<OpenRun[]> {
  const vaultIds = await loadUsableVaultIds(db, principal.id);
  if (vaultIds.length === 0) return [];
  const rows = await selectRunsInScope(db, principal)
    .select(['id', 'run_id', 'runner_id', 'session', 'worktree', 'started_at', 'record'])
    .select((eb) =>
      eb
        .selectFrom('run_log')
        .select('at')
        .whereRef('run_log.run_id', '=', 'runs.run_id')
        .orderBy('run_log.id', 'desc')
        .limit(1)
        .as('logged_at'),
    )
    .where('vault_id', 'in', vaultIds)
    .where('is_open', '=', sql.lit(1))
    .execute();
  return rows
    .toSorted((a, b) => b.id - a.id)
    .map(({ id: _id, started_at, logged_at, record, ...row }) => ({
      ...row,
      updated_at: logged_at ?? started_at,
      currentState: fromJson(record).step_states.find((state) => !isStepFinished(state)),
    }));
}

export async function loadRunPosition(db: Reader, { run_id, updated_at }: OpenRun): Promise<RunPosition> {
  const run = await loadRun(db, run_id);
  const currentStep = findCurrentStep(run);
  const step = currentStep?.step ?? run.steps.at(-1);
  return {
    run_id,
    vault_id: run.row.vault_id,
    title: fromJson(run.procedureRow.flow).title,
    ordinal: step?.ordinal ?? 0,
    step_count: run.steps.length,
    step_title: step?.owned_job ?? '',
    waiting: currentStep?.state.waiting,
    updated_at,
  };
}

export async function hasOpenRun(db: Reader, sessions: string[]): Promise<boolean> {
  const query = db.selectFrom('runs').select('id').where('is_open', '=', sql.lit(1)).where('session', 'in', sessions);
  return (await query.limit(1).executeTakeFirst()) !== undefined;
}
