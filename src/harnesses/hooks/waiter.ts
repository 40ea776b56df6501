import { setTimeout as sleep } from 'node:timers/promises';
import type { ConversationRecord } from '../../client/conversations.ts';
import { retryRequest } from '../../client/outage.ts';
import { isRefusal } from '../../contract/refusal.ts';
import { MINUTE, SECOND } from '../../core/duration.ts';
import type { ConversationContext } from './hook-context.ts';
import { hasConversationExited } from './prune-conversations.ts';

const POLL_MS = MINUTE;
/** Ending a watch delivers no item, so a hook that blocks the harness has to look for that. */
const BLOCKING_POLL_MS = 5 * SECOND;
const REPLY_GRACE_MS = 5 * SECOND;
const RETRY_MS = 500;
const SLOW_RETRY_MS = 5 * SECOND;
/** How long a hook that blocks the harness waits for the daemon's store to recover. */
const MAX_STORE_OUTAGE_MS = 5 * MINUTE;

/** Limits how often a repeating watch wakes a conversation. Further notices accumulate until the window has passed. */
const MAX_WAKES = 10;
const WAKE_WINDOW_MS = 5 * MINUTE;

export function isConversationAlive({ connection, conversation: { session }, signal }: ConversationContext): boolean {
  const record = connection.conversations.findBySession(session);
  return !signal?.aborted && record !== undefined && !hasConversationExited(record);
}

function listRecentWakes({ connection, conversation: { session } }: ConversationContext): number[] {
  const wakes = connection.conversations.findBySession(session)?.wakes ?? [];
  return wakes.filter((time) => Math.abs(Date.now() - time) < WAKE_WINDOW_MS);
}

export function recordWake(context: ConversationContext, changes: Partial<ConversationRecord> = {}): void {
  context.updateConversation({ ...changes, wakes: [...listRecentWakes(context), Date.now()] });
}

/**
 * The daemon normally ends a superseded waiter, so in an outage each turn would leave one running. The returned
 * function is called after a failed poll, and reports whether a later waiter is retrying too.
 */
function createSupersessionCheck(context: ConversationContext): () => boolean {
  const { connection, conversation, startedAt } = context;
  let hasRegistered = false;
  return () => {
    const latestStartedAt = connection.conversations.findBySession(conversation.session)?.retryingWaiterStartedAt ?? 0;
    // The first call ignores the record, whose time may be from before the clock was set back.
    if (hasRegistered && latestStartedAt > startedAt) return true;
    if (latestStartedAt !== startedAt) context.updateConversation({ retryingWaiterStartedAt: startedAt });
    hasRegistered = true;
    return false;
  };
}

interface WaitOptions {
  isBlocking: boolean;
  onConnected?: () => void;
  /** Ends the wait if it returns true. It is called before and after each poll. */
  isCancelled?: () => boolean;
}

/**
 * Calls `takeNotices` whenever the session has an unread `wake` item or a deferred stop, until that returns a value.
 * Returns undefined when a later waiter supersedes this one or the conversation ends. With `isBlocking` the harness is
 * waiting for this hook, so it also returns when no watch is live or the daemon is gone.
 */
export async function waitForWakeItems<Result>(
  context: ConversationContext,
  { isBlocking, onConnected, isCancelled }: WaitOptions,
  takeNotices: () => Promise<Result | undefined>,
): Promise<Result | undefined> {
  const { call } = context;
  const { session } = context.conversation;
  const filter = { session, waiter: context.startedAt, consumer: 'hook', limit: 1 } as const;
  let outageStartedAt: number | undefined;
  let result: Result | undefined;

  const shouldStop = (): boolean => !isConversationAlive(context) || isCancelled?.() === true;

  /** Resolves to whether the wait continues. */
  const pollOnce = async (): Promise<boolean> => {
    if (shouldStop()) return false;
    const expectsNotice = !isBlocking || (await call('session.outlook', { session })).watches.length > 0;
    onConnected?.();
    const hasDeferredStop =
      !isBlocking && context.connection.conversations.findBySession(session)?.deferredStopAt !== undefined;
    const timeout_ms = !expectsNotice || hasDeferredStop ? 0 : isBlocking ? BLOCKING_POLL_MS : POLL_MS;
    const timeoutSignal = AbortSignal.timeout(timeout_ms + REPLY_GRACE_MS);
    const signal = context.signal ? AbortSignal.any([timeoutSignal, context.signal]) : timeoutSignal;
    const { items, superseded } = await call('inbox.wait', { ...filter, actions: ['wake'], timeout_ms }, signal);
    outageStartedAt = undefined;
    if (superseded || shouldStop()) return false;
    if (items.length === 0 && !hasDeferredStop) return expectsNotice;
    if (listRecentWakes(context).length >= MAX_WAKES) await sleep(SLOW_RETRY_MS, undefined, { signal: context.signal });
    else result = await takeNotices();
    return result === undefined;
  };

  const isSuperseded = createSupersessionCheck(context);
  const getRetryDelayMs = (error: unknown, isRetry: boolean): number | undefined => {
    if (!isBlocking) return isRefusal(error, 'unauthenticated') || isSuperseded() ? undefined : RETRY_MS;
    outageStartedAt ??= performance.now();
    const isStoreOutage = isRefusal(error, 'internal') && performance.now() - outageStartedAt < MAX_STORE_OUTAGE_MS;
    if (isStoreOutage) onConnected?.();
    // No notice can arrive while the daemon is down, so the harness is not blocked any longer.
    return isRetry && !isStoreOutage ? undefined : SLOW_RETRY_MS;
  };

  let isWaiting = true;
  while (isWaiting) isWaiting = await retryRequest(pollOnce, getRetryDelayMs, context.signal).catch(() => false);
  return result;
}
