import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../../core/duration.ts';
import { hasSupervisorExited } from '../waiter-supervisor.ts';
import type { HookContext } from './hook-context.ts';
import type { ReservedNotices } from './notices.ts';
import { takeWakeMessage } from './run-reminder.ts';
import { recordWake, waitForWakeItems } from './waiter.ts';

const TURN_POLL_MS = 250;
/** How long a notice is left to the turn's own hooks. After that, the turn may have ended with no event. */
const TURN_GRACE_MS = 30 * SECOND;

/**
 * Claude Code starts no turn for the ninth consecutive hook that wakes it quickly, with no tool call between. A hook
 * that has run for 2 s does not count.
 */
const MAX_QUICK_WAKES = 4;
const MIN_RUN_TIME_MS = 2200;

/** Waits in a hook that the harness runs in the background, and returns the notices with which to start a turn. */
export async function runBackgroundWaiter(hook: HookContext): Promise<ReservedNotices | undefined> {
  const { adapter, connection, conversation, input } = hook;
  const { conversations } = connection;
  if (input.isSubagent || adapter.assessWakeSupport(input, process.env, conversation).kind !== 'supported')
    return undefined;
  // This hook does not block the harness, so it can outlast an unresponsive daemon.
  hook.cancelTimeout();
  try {
    conversations.saveWaiterPid(input.session, process.pid);
  } catch {
    // Only `heed doctor` reads this waiter's pid.
  }

  let previousPollAt = -Infinity;
  let unreadSince = 0;
  /** A wake ends this waiter, so one that started with the turn is kept for when the turn is interrupted. */
  const shouldLeaveToTurn = (isInterrupted: boolean): boolean => {
    const now = performance.now();
    if (now - previousPollAt > 10 * TURN_POLL_MS) unreadSince = now;
    previousPollAt = now;
    return input.isTurnStart && !isInterrupted && now - unreadSince < TURN_GRACE_MS;
  };

  return waitForWakeItems(hook, { isBlocking: false, isCancelled: hasSupervisorExited }, async () => {
    const { consecutiveWakeCount = 0, isInterrupted = false } = conversations.findBySession(input.session) ?? {};
    const isTooQuick = consecutiveWakeCount >= MAX_QUICK_WAKES && performance.now() < MIN_RUN_TIME_MS;
    if (shouldLeaveToTurn(isInterrupted) || isTooQuick) return sleep(TURN_POLL_MS, undefined);
    const notices = await takeWakeMessage(hook);
    if (notices) recordWake(hook, { consecutiveWakeCount: consecutiveWakeCount + 1 });
    return notices;
  });
}
