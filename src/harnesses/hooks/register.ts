import { spawnSync } from 'node:child_process';
import { existsSync, realpathSync } from 'node:fs';
import type { Connection } from '../../client/connection.ts';
import type { ConversationRecord } from '../../client/conversations.ts';
import { findCheckoutRoot, resolveMainCheckout, resolveWorkspaceRoot } from '../../client/project.ts';
import type { Harness } from '../../contract/enums.ts';
import { ADAPTERS } from '../adapters/index.ts';
import type { HookInput, WakeSupport } from '../harness.ts';
import { hasHooks } from '../hook-files.ts';
import { ensureQueueWaiter } from './detached.ts';
import { updateRecord } from './record-updates.ts';

/** Returns the nearest ancestor that is not a shell. A harness runs hooks through a shell, which may have exec'd. */
function findHarnessPid(): number {
  let pid = process.ppid;
  for (let depth = 0; depth < 3; depth++) {
    const { stdout } = spawnSync('ps', ['-o', 'ppid=,comm=', '-p', String(pid)], { encoding: 'utf8' });
    const parent = /^\s*(\d+)\s+(?:\S*\/)?-?(?:ba|da|z|fi)?sh\s*$/.exec(stdout ?? '')?.[1];
    if (!parent) break;
    pid = Number(parent);
  }
  return pid;
}

/**
 * Returns where the conversation works. That is the harness's root directory, unless its shell has moved to another
 * worktree of the same repository. A shell that has left the repository changes nothing.
 */
export function locateConversation(
  connection: Connection,
  { session, rootDirectory, workingDirectory }: HookInput,
): { worktree: string; directory: string; project: string } {
  const reportedDirectory = rootDirectory || workingDirectory || process.cwd();
  if (!existsSync(reportedDirectory)) {
    // A conversation can outlive its worktree, and still has its watches.
    const { worktree, directory, project } = connection.conversations.findBySession(session) ?? {};
    if (worktree && directory && project) return { worktree, directory, project };
  }
  const directory = realpathSync.native(reportedDirectory);
  const worktree = resolveWorkspaceRoot(connection, directory);
  const project = resolveMainCheckout(worktree);
  const shellWorktree = existsSync(workingDirectory) ? findCheckoutRoot(workingDirectory) : undefined;
  const isSibling =
    shellWorktree !== undefined && shellWorktree !== worktree && resolveMainCheckout(shellWorktree) === project;
  return isSibling ? { worktree: shellWorktree, directory: shellWorktree, project } : { worktree, directory, project };
}

function assessWakeSupport(
  harness: Harness,
  input: HookInput,
  record: ConversationRecord,
  worktree: string,
): WakeSupport {
  const { wakeMethod, assessWakeSupport: assess } = ADAPTERS[harness];
  // A harness that holds its stops by default may never run the stop hook, so its configuration is no evidence.
  if (wakeMethod.kind !== 'hold' && hasHooks(worktree, harness, 'hold', input.scope)) return { kind: 'held' };
  if (wakeMethod.kind === 'background-hook' && !hasHooks(worktree, harness, 'wake', input.scope))
    return { kind: 'unsupported', reason: 'its wake hook is not configured' };
  return assess(input, process.env, record);
}

function toWakeFields(support: WakeSupport): Pick<ConversationRecord, 'canWake' | 'isHeld' | 'wakeObstacle'> {
  const wakeObstacle = 'reason' in support ? support.reason : undefined;
  return { wakeObstacle, isHeld: support.kind === 'held', canWake: wakeObstacle === undefined };
}

/** Returns the fields that identify the conversation's processes, if this hook determines them. */
function identifyProcesses(
  { conversations }: Connection,
  harness: Harness,
  input: HookInput,
  record: ConversationRecord,
  { isNewProcess, isStop }: { isNewProcess: boolean; isStop: boolean },
): Partial<ConversationRecord> {
  const adapter = ADAPTERS[harness];
  const fields: Partial<ConversationRecord> = {};
  if (isNewProcess) {
    fields.startedAt = Date.now();
    fields.outerSessions = conversations.listOuterSessions(record.session);
    fields.pid = fields.hostPid = adapter.getProcessId(process.env, findHarnessPid);
  }
  if (input.clientPid) fields.pid = input.clientPid;
  const current = { ...record, ...fields };
  // The stop hook tries again, because the prompt hook may have timed out.
  if (input.prompt || (isStop && current.pid === current.hostPid))
    fields.pid = adapter.findClientPid?.(input, current, conversations) ?? current.pid;
  return fields;
}

/**
 * Updates the conversation's record from a hook's input, and starts its waiter if the harness needs one. With
 * `hasOneSessionPerProcess`, `replaced` is the previous conversation of its process, which the caller must close.
 */
export function refreshConversation(
  connection: Connection,
  harness: Harness,
  input: HookInput,
  roleChanges: Partial<ConversationRecord>,
  isNewProcess: boolean,
): { record: ConversationRecord; replaced: ConversationRecord | undefined } {
  const { conversations } = connection;
  const adapter = ADAPTERS[harness];
  const { session, transcriptPath } = input;
  const previous = conversations.findBySession(session);
  const location = locateConversation(connection, input);
  const record: ConversationRecord = { canWake: false, ...previous, ...location, ...roleChanges, session, harness };
  const processes = identifyProcesses(connection, harness, input, record, {
    isNewProcess: isNewProcess || previous?.harness === undefined,
    isStop: roleChanges.hasStopped === true,
  });
  Object.assign(record, processes, { transcriptPath });

  const predecessor = adapter.hasOneSessionPerProcess ? conversations.findByPid(record.pid) : undefined;
  const replaced = predecessor?.session === session ? undefined : predecessor;

  const hookCheckout = existsSync(location.worktree) ? location.worktree : location.project;
  const support = assessWakeSupport(harness, input, record, hookCheckout);
  const changes = {
    ...location,
    ...roleChanges,
    ...processes,
    harness,
    hookScope: input.scope,
    transcriptPath,
    ...toWakeFields(support),
  };
  updateRecord(connection, session, changes, isNewProcess || !previous ? record : undefined);
  Object.assign(record, changes);

  // The recorded waiter of a resumed conversation may have exited long ago, and another process may have its pid.
  if (isNewProcess) conversations.removeWaiterPid(session);
  const needsWaiter =
    adapter.wakeMethod.kind === 'queue' && (support.kind === 'supported' || support.kind === 'unknown');
  // The waiter reads the record as soon as it starts, so it starts last.
  if (needsWaiter && !ensureQueueWaiter(conversations, harness, record)) {
    const wakeFields = toWakeFields({ kind: 'unsupported', reason: 'its waiter cannot be started' });
    updateRecord(connection, session, wakeFields);
    Object.assign(record, wakeFields);
  }
  return { record, replaced };
}
