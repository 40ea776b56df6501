import type { CommandExecution } from './command.ts';

/**
 * Returns the execution that a name means to `session`, given those with the name, newest first. That is the newest,
 * unless another conversation started it while the session's own was running.
 */
export function selectNamedExecution(
  executions: [CommandExecution, ...CommandExecution[]],
  session: string | undefined,
): CommandExecution {
  const [newest] = executions;
  const own = session === undefined ? undefined : executions.find((execution) => execution.session === session);
  return own && (own.finished_at ?? Infinity) > (newest.started_at ?? 0) ? own : newest;
}
