import { setTimeout as sleep } from 'node:timers/promises';
import type { CommandProcesses } from '../../../contract/command.ts';
import { getErrorCode } from '../../../core/errors.ts';
import {
  findProcess,
  isPinnedProcessRunning,
  listGroupMembers,
  readPidNamespace,
} from '../../../core/process-table.ts';

export const KILL_GRACE_MS = 5000;
/** A process in uninterruptible sleep, or one of another user, can outlast SIGKILL. */
const KILL_TIMEOUT_MS = 3000;
const POLL_INTERVAL_MS = 50;
const BACKGROUND_POLL_INTERVAL_MS = 1000;

export type PinnedProcess = CommandProcesses['supervisor'];

export function pinProcess(pid: number | undefined): PinnedProcess | null {
  const entry = pid === undefined || !readPidNamespace() ? undefined : findProcess(pid);
  return entry ? { pid: entry.pid, start_time: entry.startTime } : null;
}

/** Returns false if `target` does not exist or belongs to another user. */
function trySignal(target: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(target, signal);
  } catch (error) {
    if (getErrorCode(error) === 'ESRCH' || getErrorCode(error) === 'EPERM') return false;
    throw error;
  }
}

/** Where a sandbox hides the process table, the whole group stands in for its members. */
function listMembers(groupId: number, sparedPids: number[]): { pid: number; processGroup: number }[] {
  if (!readPidNamespace()) return trySignal(-groupId, 0) ? [{ pid: -groupId, processGroup: groupId }] : [];
  return listGroupMembers(groupId).filter(({ pid }) => !sparedPids.includes(pid));
}

/**
 * Sends `signal` to the group, and SIGKILL to what is left of it after `KILL_GRACE_MS`. Members in `sparedPids` get
 * only the first signal, and are not waited for. Returns false if a process has survived.
 */
export async function terminateGroup(
  groupId: number,
  signal: NodeJS.Signals,
  sparedPids: number[] = [],
): Promise<boolean> {
  const killTime = performance.now() + KILL_GRACE_MS;
  let members = listMembers(groupId, sparedPids);
  for (const memberGroupId of new Set(members.map((member) => member.processGroup))) {
    trySignal(-memberGroupId, signal);
    // A stopped process handles no signal.
    trySignal(-memberGroupId, 'SIGCONT');
  }
  while (members.length > 0 && performance.now() < killTime + KILL_TIMEOUT_MS) {
    await sleep(POLL_INTERVAL_MS);
    members = listMembers(groupId, sparedPids);
    if (performance.now() >= killTime) for (const { pid } of members) trySignal(pid, 'SIGKILL');
  }
  return members.length === 0;
}

/** Resolves when the group has no member outside `ignoredPids`, or at once if the process table is hidden. */
export async function waitForGroupExit(groupId: number, ignoredPids: number[]): Promise<void> {
  while (readPidNamespace()) {
    const [member] = listMembers(groupId, ignoredPids);
    if (!member) return;
    // Listing the group reads every process, so only one member is polled. It can leave with `setsid`.
    while (findProcess(member.pid)?.processGroup === member.processGroup) await sleep(BACKGROUND_POLL_INTERVAL_MS);
  }
}

/** Whether the recorded group still exists and is visible here. A pinned member proves that its id was not reused. */
export function isGroupRunning({ namespace, group_id, supervisor, command }: CommandProcesses): boolean {
  if (namespace !== readPidNamespace()) return false;
  const livePids = [supervisor, command].flatMap((pinned) =>
    pinned && isPinnedProcessRunning(pinned) ? pinned.pid : [],
  );
  return livePids.length > 0 && listGroupMembers(group_id).some(({ pid }) => livePids.includes(pid));
}
