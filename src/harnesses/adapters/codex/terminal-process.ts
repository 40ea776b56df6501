import { spawnSync } from 'node:child_process';
import { readlinkSync, statSync } from 'node:fs';
import type { ConversationRecord, Conversations } from '../../../client/conversations.ts';
import { HEED_MESSAGE_MARKER } from '../../../contract/text-markers.ts';
import { SECOND } from '../../../core/duration.ts';
import type { HookInput } from '../../harness.ts';
import { readThreadOrigin } from './transcript.ts';

/** Linux updates a terminal's access time at most once in 8 seconds. */
const RECENT_INPUT_MS = 12 * SECOND;

/** Lists this user's Codex processes that have a terminal. */
function listClients(): { pid: number; hasRecentInput: boolean }[] {
  const { stdout } = spawnSync('ps', ['-x', '-o', 'pid=,tty=,comm='], { encoding: 'utf8' });
  return [...(stdout ?? '').matchAll(/^\s*(\d+)\s+([\w/]+)\s+(?:.*\/)?codex\s*$/gm)].map(([, pid, terminal]) => {
    const lastInputAt = statSync(`/dev/${terminal}`, { throwIfNoEntry: false })?.atimeMs ?? 0;
    return { pid: Number(pid), hasRecentInput: Date.now() - lastInputAt < RECENT_INPUT_MS };
  });
}

/** Returns undefined where there is no /proc, and for a process that may not be inspected. */
function readWorkingDirectory(pid: number): string | undefined {
  try {
    return readlinkSync(`/proc/${pid}/cwd`);
  } catch {
    return undefined;
  }
}

/**
 * Returns the terminal process in which the user has just submitted `input.prompt`, if only one can be. Codex runs hooks
 * in a shared background process, which keeps a thread loaded for 60 s after its terminal has quit and reports nothing.
 */
export function findTerminalPid(
  input: HookInput,
  { session, pid, hostPid }: ConversationRecord,
  conversations: Conversations,
): number | undefined {
  if (input.prompt.startsWith(HEED_MESSAGE_MARKER)) return undefined;
  if (readThreadOrigin(input.transcriptPath).originator !== 'codex-tui') return undefined;
  const isUnclaimed = (candidate: number): boolean =>
    (conversations.findByPid(candidate)?.session ?? session) === session;
  const clients = listClients();
  const localClients = clients.filter((client) => readWorkingDirectory(client.pid) === input.workingDirectory);
  // On a busy machine the hook can run long after the input, so an unclaimed terminal in this directory also counts.
  const candidateGroups = [
    localClients.filter((client) => client.hasRecentInput),
    localClients.filter((client) => isUnclaimed(client.pid)),
    clients.filter((client) => client.hasRecentInput),
  ];
  const candidates = (candidateGroups.find((group) => group.length > 0) ?? []).map((client) => client.pid);
  if (candidates.length === 1) return candidates[0];
  if (pid !== undefined && candidates.includes(pid)) return pid;
  const unclaimed = candidates.filter(isUnclaimed);
  return unclaimed.length === 1 ? unclaimed[0] : hostPid;
}

/** Codex reports the end of a thread 60 s after its terminal has left it. */
const UNLOAD_DELAY_MS = 65 * SECOND;

/**
 * Whether the thread's terminal has recently started another thread. After `/new`, nobody would see a turn of this one.
 * A terminal can also keep several threads open, so only the absence of the end hook shows that this one is in use.
 */
export function mayBeUnloading(
  { pid, hostPid, startedAt = 0 }: ConversationRecord,
  conversations: Conversations,
): boolean {
  const earliestStart = Math.max(startedAt, Date.now() - UNLOAD_DELAY_MS);
  return (
    pid !== hostPid && conversations.list().some((other) => other.pid === pid && (other.startedAt ?? 0) > earliestStart)
  );
}
