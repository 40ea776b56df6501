import type { Conversations } from '../../client/conversations.ts';
import { SECOND } from '../../core/duration.ts';
import { hasProcessExited } from '../../core/process-info.ts';
import { ADAPTERS } from '../adapters/index.ts';
import { ensureQueueWaiter } from './detached.ts';

const CHECK_INTERVAL_MS = 3 * SECOND;

/**
 * Restarts the killed `queue` waiters of the conversations that process `hostPid` hosts. The MCP server does this,
 * because no hook runs while a conversation is idle, and the daemon lacks the harness's environment.
 */
export function superviseQueueWaiters(conversations: Conversations, hostPid: number): void {
  const restartWaiters = (): void => {
    for (const record of conversations.list()) {
      const { harness, pid, session } = record;
      if (!harness || record.hostPid !== hostPid || ADAPTERS[harness].wakeMethod.kind !== 'queue') continue;
      const hadWaiter = conversations.findWaiterPid(session) !== undefined;
      if (hadWaiter && !hasProcessExited(pid ?? hostPid)) ensureQueueWaiter(conversations, harness, record);
    }
  };
  setInterval(() => {
    try {
      restartWaiters();
    } catch {
      // The home cannot be read or written now. The next interval tries again.
    }
  }, CHECK_INTERVAL_MS).unref();
}
