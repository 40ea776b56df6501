import type { CommandExecution } from '../../../contract/command.ts';
import type { Call } from '../../../contract/operations/index.ts';
import { describeDuration } from '../../../core/duration.ts';
import { escapeLine } from '../../../core/text.ts';
import { printResult, type CommonOptions } from '../../terminal/output.ts';
import { describeState, hasRemainingProcesses } from './describe-execution.ts';
import { isGroupRunning } from './process-group.ts';

export interface PsOptions extends CommonOptions {
  all?: boolean;
}

const RECENT_EXECUTION_COUNT = 10;
const HEADINGS = ['ID', 'STATE', 'STARTED', 'PGID', 'WORKTREE', 'NAME'];

function formatTable(rows: string[][]): string {
  const widths = HEADINGS.map((_heading, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  const formatRow = (row: string[]): string => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  ');
  return rows.map((row) => formatRow(row).trimEnd()).join('\n');
}

function buildRow(execution: CommandExecution, now: number): string[] {
  const { run, started_at, worktree, name, progress } = execution;
  const processes = progress?.processes;
  return [
    run,
    describeState(execution),
    started_at === null ? '-' : `${describeDuration(Math.max(now - started_at, 0))} ago`,
    // An id from another PID namespace would name an unrelated process here.
    processes && isGroupRunning(processes) ? String(processes.group_id) : '-',
    worktree ?? '-',
    name,
  ].map((cell) => escapeLine(cell));
}

/** Prints every execution that still has a process, and the most recent of the others. */
export async function printExecutions(call: Call, options: PsOptions): Promise<void> {
  const { commands: running } = await call('command.list', { phase: 'running' });
  const { commands: newest, as_of } = await call('command.list', {});
  const newestIds = new Set(newest.map(({ run }) => run));
  const commands = [...newest, ...running.filter(({ run }) => !newestIds.has(run))].filter(
    (execution, index) =>
      options.all ||
      index < RECENT_EXECUTION_COUNT ||
      execution.phase === 'running' ||
      hasRemainingProcesses(execution),
  );
  const table = formatTable([HEADINGS, ...commands.map((execution) => buildRow(execution, as_of))]);
  const text = commands.length > 0 ? table : 'No command has run in the last week. To start one: heed exec -- COMMAND';
  await printResult(options, { as_of, commands }, text);
}
