import type { CommandProcesses } from '../../contract/command.ts';
import { fromJson, toJson } from '../../core/json.ts';
import { readCommandLine } from '../../core/process-context.ts';
import { readProcess } from '../../core/process-info.ts';
import { findProcess, readPidNamespace } from '../../core/process-table.ts';
import type { Reader } from '../../store/store.ts';

export interface RunningCommand {
  run: string;
  /** Null if 0.1.0 started the command. */
  worktree: string | null;
  directory: string | undefined;
  startedAt: number;
  /** Also the id of the session of every process that the command starts, unless one calls `setsid`. */
  processGroupId: number;
}

/** A client can report any ids, so the kernel must confirm that the supervisor of `run` is in the reported group. */
function isSupervisedGroup(run: string, { group_id, supervisor }: CommandProcesses): boolean {
  const info = findProcess(supervisor.pid);
  if (info?.startTime !== supervisor.start_time || info.processGroup !== group_id) return false;
  // A detached supervisor has a session of its own. Any other session includes processes that it did not start.
  if ((info.sessionId ?? group_id) !== group_id) return false;
  return readCommandLine(supervisor.pid).includes(`"run":${toJson(run)}`);
}

/**
 * Lists the running `heed exec` commands of `agentId` whose detached supervisor is alive in this process's PID
 * namespace. That leaves out a command in a sandbox or on another machine.
 */
export async function listRunningCommands(db: Reader, agentId: string): Promise<RunningCommand[]> {
  const rows = await db
    .selectFrom('commands')
    .select(['run', 'worktree', 'spec', 'progress', 'started_at'])
    .where('agent_id', '=', agentId)
    .where('phase', '=', 'running')
    .execute();
  const namespace = readPidNamespace();
  return rows.flatMap(({ run, worktree, spec, progress, started_at }) => {
    const processes = progress && fromJson(progress).processes;
    if (!processes || processes.namespace !== namespace || !isSupervisedGroup(run, processes)) return [];
    const { directory } = fromJson(spec);
    return { run, worktree, directory, startedAt: started_at ?? 0, processGroupId: processes.group_id };
  });
}

/** A process that has left its command's group is still a descendant, and an orphan is still in the group. */
export function findOwningCommand(pid: number | undefined, commands: RunningCommand[]): RunningCommand | undefined {
  const info = pid && pid > 1 && commands.length > 0 ? readProcess(pid) : undefined;
  if (!info) return undefined;
  const command = commands.find(({ processGroupId }) => [info.processGroup, info.sessionId].includes(processGroupId));
  return command ?? findOwningCommand(info.parentPid, commands);
}

export async function listRunningCommandLogs(db: Reader): Promise<string[]> {
  const rows = await db.selectFrom('commands').select('log').where('phase', '=', 'running').execute();
  return rows.map((row) => row.log);
}
