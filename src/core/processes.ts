import { spawnSync } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';
import { getErrorCode, isFileNotFoundError } from './errors.ts';

export function isProcessRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return getErrorCode(error) === 'EPERM';
  }
}

/** Whether process `pid` has `path` open, which identifies it even when it is suspended. Undefined if unknown. */
export function hasFileOpen(pid: number, path: string): boolean | undefined {
  if (process.platform !== 'linux') {
    const { stdout, error } = spawnSync('lsof', ['-t', '-a', '-p', String(pid), '--', path], {
      encoding: 'utf8',
      timeout: 10_000,
      env: { PATH: `${process.env['PATH']}:/usr/sbin` },
    });
    return error ? undefined : stdout.trim() === String(pid);
  }
  try {
    const expected = statSync(path, { bigint: true });
    return readdirSync(`/proc/${pid}/fd`).some((descriptor) => {
      const actual = statSync(`/proc/${pid}/fd/${descriptor}`, { bigint: true, throwIfNoEntry: false });
      return actual?.dev === expected.dev && actual.ino === expected.ino;
    });
  } catch (error) {
    return isFileNotFoundError(error) ? false : undefined;
  }
}

/** Does nothing if the process has exited. */
export function sendSignal(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch (error) {
    if (getErrorCode(error) !== 'ESRCH') throw error;
  }
}
