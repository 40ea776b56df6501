import { basename, relative } from 'node:path';
import { listVisiblePrincipalIds } from '../../access/principals.ts';
import type { Caller } from '../../contract/caller.ts';
import { selectNamedExecution } from '../../contract/command-selection.ts';
import { isRunId, MAIN_WORKTREE, NEWEST_RUN, type CommandTarget } from '../../contract/command-watch.ts';
import type { CommandExecution } from '../../contract/command.ts';
import type { Input, Reply } from '../../contract/operations/index.ts';
import { Refusal } from '../../contract/refusal.ts';
import { sha256 } from '../../core/digest.ts';
import { DAY, MINUTE } from '../../core/duration.ts';
import { fromJson } from '../../core/json.ts';
import { isInside } from '../../core/paths.ts';
import { getWorktreeCreationTime } from '../../git/worktree-age.ts';
import { readOffsetPage } from '../../store/page.ts';
import type { Schema } from '../../store/schema.ts';
import type { Reader, Tx } from '../../store/store.ts';

export type CommandRow = Schema['commands'];

/** Just under the template's `lookback`, so that a watch is never bound to a result that it cannot receive. */
const COMMAND_RETENTION_MS = 7 * DAY - MINUTE;
const MAX_FILTER_BYTES = 256;
const MAX_CANDIDATE_COUNT = 100;

export function toExecution(row: CommandRow): CommandExecution {
  const { agent_id, run, name, worktree, log, phase, started_at, finished_at } = row;
  return {
    agent_id,
    run,
    name,
    worktree,
    log,
    phase,
    started_at,
    finished_at,
    ...fromJson(row.spec),
    progress: row.progress && fromJson(row.progress),
    result: row.result && fromJson(row.result),
  };
}

/** Makes a `root` inside the project relative, so that it survives a move. */
export const formatWorktree = (projectRoot: string, root: string): string =>
  isInside(root, projectRoot) ? relative(projectRoot, root) || MAIN_WORKTREE : root;

/** Returns the value that scopes names to the checkout at `root`. It is always usable as an event filter. */
export async function resolveWorktree(db: Reader, agentId: string, root: string | undefined): Promise<string> {
  if (root === undefined) return MAIN_WORKTREE;
  const agent = await db.selectFrom('principals').select('project').where('id', '=', agentId).executeTakeFirst();
  const path = agent?.project ? formatWorktree(agent.project, root) : root;
  if (Buffer.byteLength(path) <= MAX_FILTER_BYTES && !/[*\p{Cc}]/u.test(path)) return path;
  return `${basename(path)
    .replace(/[^\w.-]/g, '_')
    .slice(0, 100)} ${sha256(path).slice(0, 16)}`;
}

function selectRetainedCommands(db: Reader, now: number) {
  return db
    .selectFrom('commands')
    .selectAll()
    .where((eb) => eb('finished_at', 'is', null).or('finished_at', '>', now - COMMAND_RETENTION_MS));
}

/**
 * Selects, newest first, the execution whose id is `name` or those with that name in `worktree`. A command of 0.1.0 has
 * no worktree: it matches any while it runs, and afterwards only the main checkout.
 */
function selectByName(db: Reader, name: string, worktree: string, now: number) {
  return selectRetainedCommands(db, now)
    .where((eb) => {
      const isUnscoped = eb('worktree', 'is', null);
      const isInWorktree = eb('worktree', '=', worktree).or(
        worktree === MAIN_WORKTREE ? isUnscoped : isUnscoped.and('phase', '=', 'running'),
      );
      return eb('run', '=', name).or(eb('name', '=', name).and(isInWorktree));
    })
    .orderBy('seq', 'desc');
}

/** Binds `name`, which may be an execution's id, to an execution in the checkout at `root`, if there is one. */
export async function resolveCommandTarget(
  db: Reader,
  agentId: string,
  { name, worktree: root, session }: Input<'command.resolve'>,
  now: number,
): Promise<CommandTarget> {
  const worktree = await resolveWorktree(db, agentId, root);
  const worktreeCreatedAt = root === undefined ? 0 : getWorktreeCreationTime(root);
  const rows = await selectByName(db, name, worktree, now)
    .where('agent_id', '=', agentId)
    .where((eb) => eb('run', '=', name).or('finished_at', 'is', null).or('finished_at', '>=', worktreeCreatedAt))
    .limit(MAX_CANDIDATE_COUNT)
    .execute();
  const [newest, ...older] = rows.map((row) => toExecution(row));
  const execution = newest && selectNamedExecution([newest, ...older], session);
  if (execution) return { name: execution.name, worktree: execution.worktree ?? worktree, run: execution.run };
  if (isRunId(name)) throw createCommandNotFoundError(name);
  return { name, worktree, run: NEWEST_RUN };
}

export async function listExecutions(
  db: Reader,
  caller: Caller,
  { name, worktree: root, phase, agent_id, ...page }: Input<'command.list'>,
  now: number,
): Promise<Omit<Reply<'command.list'>, 'as_of'>> {
  const agentIds = await listVisiblePrincipalIds(db, caller);
  let query =
    name === undefined
      ? selectRetainedCommands(db, now)
          .orderBy((eb) => eb.fn.coalesce('started_at', eb.lit(0)), 'desc')
          .orderBy('seq', 'desc')
      : selectByName(db, name, await resolveWorktree(db, caller.id, root), now);
  if (agentIds) query = query.where('agent_id', 'in', agentIds);
  if (phase) query = query.where('phase', '=', phase);
  if (agent_id !== undefined) query = query.where('agent_id', '=', agent_id);
  const { rows, next_cursor } = await readOffsetPage(query, page);
  return { commands: rows.map((row) => toExecution(row)), next_cursor };
}

const createCommandNotFoundError = (run: string): Refusal =>
  new Refusal('not_found', `There is no command ${run} that you can see. \`heed ps --all\` lists the last week's.`);

export function findCommand(db: Reader, agentId: string, run: string): Promise<CommandRow | undefined> {
  return db
    .selectFrom('commands')
    .selectAll()
    .where('agent_id', '=', agentId)
    .where('run', '=', run)
    .executeTakeFirst();
}

/** An agent gets the same error for a missing execution and for another agent's. */
export async function requireVisibleCommand(
  db: Reader,
  caller: Caller,
  { run, agent_id = caller.id }: { run: string; agent_id?: string | undefined },
): Promise<CommandRow> {
  const isVisible = (await listVisiblePrincipalIds(db, caller))?.includes(agent_id) ?? true;
  const row = isVisible ? await findCommand(db, agent_id, run) : undefined;
  if (!row) throw createCommandNotFoundError(run);
  return row;
}

export async function updateCommand(tx: Tx, row: CommandRow, changes: Partial<CommandRow>): Promise<CommandRow> {
  await tx
    .updateTable('commands')
    .set(changes)
    .where('agent_id', '=', row.agent_id)
    .where('run', '=', row.run)
    .execute();
  return { ...row, ...changes };
}

export async function pruneCommands(tx: Tx, now: number): Promise<void> {
  await tx
    .deleteFrom('commands')
    .where('finished_at', '<=', now - COMMAND_RETENTION_MS)
    .execute();
}
