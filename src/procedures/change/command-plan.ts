import type { TestPlan } from '../../contract/operations/runs.ts';
import type { CommandArgument, Step } from '../../contract/procedure.ts';
import { parseDurationOrThrow } from '../../core/duration.ts';
import { bindCommandArguments } from '../format/command-arguments.ts';

export type CommandPlan = Pick<TestPlan, 'command' | 'cwd' | 'timeout_ms' | 'expect'>;

type Check = NonNullable<Step['verification']['check']>;
type CommandCheck = Check & { command: CommandArgument[] };

export const hasCommand = (check: Check | undefined): check is CommandCheck => check?.command !== undefined;

/** Returns a check's command as a run and its replay both execute it. */
export function buildCommandPlan(
  { command, cwd = '.', timeout, expect = 'success' }: CommandCheck,
  resolveBinding: Parameters<typeof bindCommandArguments>[1],
): CommandPlan {
  return {
    command: bindCommandArguments(command, resolveBinding),
    cwd,
    timeout_ms: timeout === undefined ? undefined : parseDurationOrThrow(timeout),
    expect,
  };
}
