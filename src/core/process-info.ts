import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { getErrorCode } from './errors.ts';
import { isProcessRunning } from './processes.ts';

export interface ProcessInfo {
  pid: number;
  parentPid: number;
  processGroup: number;
  /** Known only on Linux. */
  sessionId?: number;
  name: string;
  /** Opaque, and equal for two readings of one process. */
  startTime: string;
  /** True for a zombie. */
  hasExited: boolean;
  isKernelThread: boolean;
}

export const HAS_PROCFS = process.platform === 'linux';

const PF_KTHREAD = 0x200000;
const PS_TIMEOUT_MS = 10_000;
const PS_LINE_PATTERN = /^\s*(\d+)\s+(\d+)\s+(\d+)\s+(\S+)\s+(\w+ \w+ +\d+ [\d:]+ \d+)\s+(.*)$/gm;
const INVISIBLE_PROCESS_CODES = new Set(['ENOENT', 'ESRCH', 'EACCES', 'EPERM']);

/** Returns undefined if the process that `read` accesses in /proc has exited, or belongs to another user. */
export function skipIfInvisible<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (INVISIBLE_PROCESS_CODES.has(getErrorCode(error) ?? '')) return undefined;
    throw error;
  }
}

/** Returns the name in a `stat` file of /proc, which may contain any character, and the fields that follow it. */
export function readStatFile(path: string): { name: string; fields: string[] } | undefined {
  const stat = skipIfInvisible(() => readFileSync(path, 'utf8'));
  if (!stat) return undefined;
  const nameEnd = stat.lastIndexOf(')');
  return { name: stat.slice(stat.indexOf('(') + 1, nameEnd), fields: stat.slice(nameEnd + 2).split(' ') };
}

function readFromProcfs(pid: number): ProcessInfo | undefined {
  const stat = readStatFile(`/proc/${pid}/stat`);
  if (!stat) return undefined;
  const {
    0: state,
    1: parentPid,
    2: processGroup,
    3: sessionId,
    6: flags,
    17: threadCount,
    19: startTime = '',
  } = stat.fields;
  return {
    pid,
    parentPid: Number(parentPid),
    processGroup: Number(processGroup),
    sessionId: Number(sessionId),
    name: stat.name,
    startTime,
    // The state is that of the main thread, which can exit before the others.
    hasExited: (state === 'Z' || state === 'X') && Number(threadCount) <= 1,
    isKernelThread: (Number(flags) & PF_KTHREAD) !== 0,
  };
}

export function readFromPs(pid: number): ProcessInfo | undefined {
  const columns = ['pid', 'ppid', 'pgid', 'stat', 'lstart', 'comm'].flatMap((column) => ['-o', `${column}=`]);
  const { stdout, stderr, error, signal } = spawnSync('/bin/ps', [...columns, '-p', String(pid)], {
    encoding: 'utf8',
    timeout: PS_TIMEOUT_MS,
    // The start time must not depend on the environment in which the daemon was started.
    env: { LC_ALL: 'C', TZ: 'UTC' },
  });
  if (error) throw error;
  const [match] = stdout.matchAll(PS_LINE_PATTERN);
  if (!match && (signal || stdout.trim())) throw new Error(`ps failed for pid ${pid}: ${signal ?? stdout + stderr}`);
  if (!match) return undefined;
  const [, , parentPid, processGroup, state = '', startTime, command = ''] = match;
  return {
    pid,
    parentPid: Number(parentPid),
    processGroup: Number(processGroup),
    name: command.slice(command.lastIndexOf('/') + 1),
    startTime: String(Date.parse(`${startTime} UTC`) / 1000),
    hasExited: state.startsWith('Z'),
    isKernelThread: false,
  };
}

/** Returns undefined if no process with `pid` is visible. */
export const readProcess: (pid: number) => ProcessInfo | undefined = HAS_PROCFS ? readFromProcfs : readFromPs;

/**
 * Counts a zombie, which accepts signals until its parent reaps it. tmux sometimes misses a pane's exit, and process 1
 * of a container may never reap an orphan. Zombies are detected only on Linux, because `ps` is too slow for hooks.
 */
export const hasProcessExited = (pid: number): boolean =>
  (HAS_PROCFS && readFromProcfs(pid)?.hasExited === true) || !isProcessRunning(pid);

/** Whether a signal or a debugger has stopped the process. Detected only on Linux. */
export const isProcessSuspended = (pid: number): boolean =>
  HAS_PROCFS && readStatFile(`/proc/${pid}/stat`)?.fields[0]?.toUpperCase() === 'T';

/** Linux only. Newest first: pids wrap around, so the order starts at the pid that was assigned last. */
export function listPids(): number[] {
  const pids = readdirSync('/proc').map(Number).filter(Boolean);
  const lastPid = Number(skipIfInvisible(() => readFileSync('/proc/loadavg', 'utf8').split(' ').at(-1)));
  return pids.toSorted((a, b) => Number(a > lastPid) - Number(b > lastPid) || b - a);
}

/** Returns the inode number of the pid namespace of `pid`. Empty if it is not visible, or the system has none. */
export function readPidNamespaceId(pid: number | 'self' = 'self'): string {
  return (HAS_PROCFS && skipIfInvisible(() => readlinkSync(`/proc/${pid}/ns/pid`))?.replaceAll(/\D/g, '')) || '';
}
