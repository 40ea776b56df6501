import { spawn, type ChildProcessByStdio } from 'node:child_process';
import type { Writable } from 'node:stream';
import type { ConversationRecord, Conversations } from '../../client/conversations.ts';
import type { Harness } from '../../contract/enums.ts';
import { getBuiltFilePath } from '../../core/installation.ts';
import { toJson } from '../../core/json.ts';
import { hasProcessExited } from '../../core/process-info.ts';
import type { DetachedRole } from '../harness.ts';

/** Starts a process that outlives the hook. The caller writes its input, which names the session. */
export function spawnDetachedHook(harness: Harness, role: DetachedRole): ChildProcessByStdio<Writable, null, null> {
  const child = spawn(process.execPath, [getBuiltFilePath('heed.cjs'), 'hook', harness, role], {
    // The conversation's directory may be deleted while the process runs.
    cwd: '/',
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  for (const emitter of [child, child.stdin]) emitter.on('error', () => undefined);
  child.unref();
  return child;
}

/** Starts the conversation's `queue` waiter unless it is running. Returns false if it cannot be started. */
export function ensureQueueWaiter(conversations: Conversations, harness: Harness, record: ConversationRecord): boolean {
  const { session } = record;
  const previousPid = conversations.findWaiterPid(session);
  if (previousPid !== undefined && !hasProcessExited(previousPid)) return true;
  const { pid, stdin } = spawnDetachedHook(harness, 'queue');
  if (pid === undefined) return false;
  stdin.end(toJson({ session }));
  conversations.saveWaiterPid(session, pid);
  return true;
}
