import { spawnSync } from 'node:child_process';
import { readFileSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { HAS_PROCFS, listPids, readPidNamespaceId, readProcess, type ProcessInfo } from './process-info.ts';

/** Identifies the scope in which this process's pids are valid. Undefined if a sandbox hides the process table. */
export function readPidNamespace(): string | undefined {
  try {
    if (!HAS_PROCFS) return readProcess(process.pid) && hostname();
    // A sandbox can create a PID namespace without mounting its /proc.
    if (readlinkSync('/proc/self') !== String(process.pid)) return undefined;
    return `${readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim()} ${readPidNamespaceId()}`;
  } catch {
    return undefined;
  }
}

/** Returns undefined for a zombie, and for a process that does not exist. */
export function findProcess(pid: number): ProcessInfo | undefined {
  const info = readProcess(pid);
  return info?.hasExited ? undefined : info;
}

/** Whether the process that had `pid` and `start_time`, in this PID namespace, is still running. */
export const isPinnedProcessRunning = ({ pid, start_time }: { pid: number; start_time: string }): boolean =>
  findProcess(pid)?.startTime === start_time;

/**
 * Lists the live members of a process group whose leader also leads a session. On Linux that includes the rest of the
 * session, such as the groups that `timeout` and job control create.
 */
export function listGroupMembers(groupId: number): ProcessInfo[] {
  const pids = HAS_PROCFS
    ? listPids().filter((pid) => readProcess(pid)?.sessionId === groupId)
    : spawnSync('/usr/bin/pgrep', ['-a', '-g', String(groupId)], { encoding: 'utf8' })
        .stdout.split('\n')
        .map(Number);
  return pids.filter(Boolean).flatMap((pid) => findProcess(pid) ?? []);
}
