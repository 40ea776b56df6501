import { findCheckoutRoot } from '../../../client/project.ts';
import type { CommandExecution } from '../../../contract/command.ts';
import type { Call } from '../../../contract/operations/index.ts';
import { Refusal } from '../../../contract/refusal.ts';
import { quoteShellArgument } from '../../../core/text.ts';

/** Returns the execution whose id is `name`, or those with that name in this worktree, newest first. */
export async function findExecutions(call: Call, name: string): Promise<[CommandExecution, ...CommandExecution[]]> {
  const { commands } = await call('command.list', { name, worktree: findCheckoutRoot(process.cwd()) });
  const [newest, ...older] = commands;
  if (newest) return [newest, ...older];
  throw new Refusal(
    'not_found',
    `No command ${quoteShellArgument(name)} has run in this worktree in the last week. \`heed ps --all\` lists every worktree's commands, with their ids.`,
  );
}
