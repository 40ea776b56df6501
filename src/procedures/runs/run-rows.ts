import { sql } from 'kysely';
import type { PrincipalAccess, VaultPrincipal } from '../../access/principal-access.ts';
import { loadPrincipalNames } from '../../access/principal-names.ts';
import type { Input, Reply } from '../../contract/operations/index.ts';
import { Refusal } from '../../contract/refusal.ts';
import { fromJson, toJson } from '../../core/json.ts';
import { getWorktreeCreationTime } from '../../git/worktree-age.ts';
import { listOwnedSessions } from '../../inbox/session-roster.ts';
import { readNewestFirst } from '../../store/page.ts';
import type { Reader, Tx } from '../../store/store.ts';
import { requireProcedure, SHARED_OWNER_ID, findProcedureVersion } from '../catalog/queries.ts';
import { removeDiffs } from './run-change.ts';
import { loadRunLabels } from './run-labels.ts';
import { findCurrentStep, WATCH_CREATED_ACTION, type Run } from './run.ts';

/** A run has the scope of its pinned version. */
export function selectRunsInScope(db: Reader, principal: PrincipalAccess) {
  return db
    .selectFrom('runs')
    .where('owner_id', 'in', [SHARED_OWNER_ID, principal.personId])
    .where((eb) => eb.or(principal.scopes.map((scope) => eb('scope', '=', scope))));
}

const selectVisibleRuns = (db: Reader, principal: VaultPrincipal) =>
  selectRunsInScope(db, principal).where('vault_id', '=', principal.vaultId);

export async function requireVisibleRun(
  db: Reader,
  principal: VaultPrincipal,
  { run_id, flow_id }: Input<'run.abandon'>,
): Promise<void> {
  const row = await selectVisibleRuns(db, principal).select('flow_id').where('run_id', '=', run_id).executeTakeFirst();
  if (!row || row.flow_id !== (flow_id ?? row.flow_id))
    throw new Refusal('not_found', `There is no run ${run_id} that you can see. \`heed flow run list\` lists them.`);
}

export async function loadRun(db: Reader, runId: string, shouldLock = false): Promise<Run> {
  const row = await db
    .selectFrom('runs')
    .selectAll()
    .where('run_id', '=', runId)
    .$if(shouldLock, (query) => query.forUpdate())
    .executeTakeFirstOrThrow();
  const record = fromJson(row.record);
  const procedureRow = await db
    .selectFrom('procedures')
    .selectAll()
    .where('id', '=', row.procedure_id)
    .executeTakeFirstOrThrow();
  const { flow, steps = [] } = (await findProcedureVersion(db, procedureRow, record.flow_version))?.bundle ?? {};
  return {
    row,
    record,
    context: fromJson(row.context),
    title: flow?.title,
    steps,
    declaredInputs: flow?.inputs ?? [],
    procedureRow,
  };
}

/** A run with worktree-dependent proofs becomes `done` only if `wasWorktreeRead`, which revalidates the proofs. */
function updateRunStatus(run: Run, wasWorktreeRead: boolean): void {
  const { record } = run;
  const currentState = findCurrentStep(run)?.state;
  if (record.status === 'abandoned' || record.status === 'done') return;
  if (currentState?.status === 'pending') currentState.status = 'in_progress';
  const isDone = !currentState && (wasWorktreeRead || !record.step_states.some(({ tied }) => tied));
  record.status = isDone ? 'done' : currentState?.status === 'blocked' ? 'blocked' : 'in_progress';
}

/** Writes `run` if it has changed, and returns whether it was written. */
export async function saveRun(tx: Tx, run: Run, wasWorktreeRead: boolean): Promise<boolean> {
  updateRunStatus(run, wasWorktreeRead);
  const { status, scope } = run.record;
  const isOpen = status !== 'done' && status !== 'abandoned';
  if (!isOpen && run.context.change) removeDiffs(run.context.change);
  const columns = {
    record: toJson(run.record),
    context: toJson(run.context),
    scope,
    session: run.context.session ?? null,
    is_open: isOpen ? 1 : 0,
    ...(!isOpen && { snapshot_cache: null }),
  } as const;
  if (columns.record === run.row.record && columns.context === run.row.context) return false;
  await tx.updateTable('runs').set(columns).where('id', '=', run.row.id).execute();
  if (columns.session !== run.row.session) tx.signal('sessionChanged', run.row.runner_id, columns.session);
  Object.assign(run.row, columns);
  return true;
}

export async function saveSnapshotCache(tx: Tx, { row }: Run, snapshot_cache: string | null): Promise<void> {
  if (row.is_open && row.snapshot_cache !== snapshot_cache)
    await tx.updateTable('runs').set({ snapshot_cache }).where('id', '=', row.id).execute();
}

export async function listRuns(
  db: Reader,
  principal: VaultPrincipal,
  { flow_id, open, mine, session, worktree, with_labels, limit, cursor }: Input<'run.list'>,
): Promise<Reply<'run.list'>> {
  let query = selectVisibleRuns(db, principal).select([
    'id',
    'record',
    'flow_id',
    'procedure_id',
    'runner_id',
    'worktree',
  ]);
  if (flow_id !== undefined) query = query.where('flow_id', '=', flow_id);
  if (open) query = query.where('is_open', '=', sql.lit(1));
  if (mine) query = query.where('runner_id', '=', principal.id);
  if (session !== undefined) query = query.where('session', 'in', await listOwnedSessions(db, principal.id, session));
  if (worktree !== undefined) query = query.where('worktree', worktree === null ? 'is' : '=', worktree);
  if (worktree) query = query.where('started_at', '>=', getWorktreeCreationTime(worktree));
  const { rows, next_cursor } = await readNewestFirst(query, 'id', { limit, cursor }, (row) => row.id);
  // Report an unknown `flow_id` as `not_found` rather than as an empty list.
  if (
    rows.length === 0 &&
    flow_id !== undefined &&
    !(await selectVisibleRuns(db, principal).select('id').where('flow_id', '=', flow_id).limit(1).executeTakeFirst())
  )
    await requireProcedure(db, principal, { flow_id });
  const runs = rows.map((row) => ({ row, record: fromJson(row.record) }));
  return {
    runs: runs.map(({ record }) => record),
    ...(with_labels && { labels: await loadRunLabels(db, runs) }),
    next_cursor,
  };
}

export async function findAbandonReason(db: Reader, runId: string): Promise<string | undefined> {
  const entry = await db
    .selectFrom('run_log')
    .select('detail')
    .where((eb) => eb.and({ run_id: runId, action: 'abandoned' }))
    .executeTakeFirst();
  return entry?.detail ?? undefined;
}

/** The display text of action codes. Any other action is displayed as stored. */
const ACTION_LABELS: Record<string, string> = { [WATCH_CREATED_ACTION]: 'watch set' };

export async function listRunHistory(
  db: Reader,
  principal: VaultPrincipal,
  input: Input<'run.history'>,
): Promise<Reply<'run.history'>> {
  await requireVisibleRun(db, principal, input);
  const query = db
    .selectFrom('run_log')
    .select(['run_log.id', 'at', 'actor_id', 'action', 'ordinal', 'detail'])
    .where('run_id', '=', input.run_id);
  const { rows, next_cursor } = await readNewestFirst(query, 'run_log.id', input, (row) => row.id);
  const actorNames = await loadPrincipalNames(
    db,
    rows.flatMap(({ actor_id }) => actor_id ?? []),
  );
  const entries = rows.map(({ id: _id, actor_id, ...entry }) => ({
    ...entry,
    action: ACTION_LABELS[entry.action] ?? entry.action,
    actor: actorNames.get(actor_id ?? '') ?? 'Heed',
  }));
  return { entries, next_cursor };
}

export async function findRunWorktree(
  db: Reader,
  runner_id: string,
  run_id: string,
): Promise<string | null | undefined> {
  const query = db.selectFrom('runs').select('worktree');
  return (await query.where((eb) => eb.and({ runner_id, run_id })).executeTakeFirst())?.worktree;
}
