import { spawnSync } from 'node:child_process';
import { readFileSync, readlinkSync, statSync } from 'node:fs';
import { HAS_PROCFS, skipIfInvisible } from './process-info.ts';

const TOOL_TIMEOUT_MS = 10_000;
const DELETED_SUFFIX = ' (deleted)';

interface WorkingDirectory {
  path: string;
  /** Known only on Linux. */
  isDeleted: boolean;
}

/** Runs `ps` or `lsof`, which replace /proc on other systems, and returns its output. */
export function runProcessTool(program: 'ps' | 'lsof', args: string[]): string {
  const { stdout, error } = spawnSync(program, args, {
    encoding: 'utf8',
    timeout: TOOL_TIMEOUT_MS,
    // In the C locale, these programs escape non-ASCII characters.
    env: { PATH: `${process.env['PATH']}:/bin:/usr/sbin`, LC_ALL: HAS_PROCFS ? 'C.UTF-8' : 'en_US.UTF-8' },
  });
  if (error) throw error;
  return stdout;
}

function readDirectoryFromProcfs(pid: number): WorkingDirectory | undefined {
  return skipIfInvisible(() => {
    const link = `/proc/${pid}/cwd`;
    const target = readlinkSync(link);
    const isDeleted = target.endsWith(DELETED_SUFFIX) && statSync(link).nlink === 0;
    return { path: isDeleted ? target.slice(0, -DELETED_SUFFIX.length) : target, isDeleted };
  });
}

export function readDirectoryWithLsof(pid: number): WorkingDirectory | undefined {
  const path = /^n(\/.*)$/m.exec(runProcessTool('lsof', ['-a', '-p', String(pid), '-d', 'cwd', '-Fn']))?.[1];
  return path === undefined ? undefined : { path, isDeleted: false };
}

/** Returns undefined if the process has exited, or belongs to another user. */
export const readWorkingDirectory = HAS_PROCFS ? readDirectoryFromProcfs : readDirectoryWithLsof;

/** Returns the arguments of a process, separated by spaces. Empty if it has exited. */
export function readCommandLine(pid: number): string {
  if (!HAS_PROCFS) return runProcessTool('ps', ['-ww', '-o', 'args=', '-p', String(pid)]);
  return skipIfInvisible(() => readFileSync(`/proc/${pid}/cmdline`, 'utf8'))?.replaceAll('\0', ' ') ?? '';
}
