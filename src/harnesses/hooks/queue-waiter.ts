import { setTimeout as sleep } from 'node:timers/promises';
import { deliverReserved } from '../../client/reservation.ts';
import { SECOND } from '../../core/duration.ts';
import { QUEUE_TIMEOUT_MS, type QueueWakeMethod } from '../harness.ts';
import type { ConversationContext } from './hook-context.ts';
import { closeConversation, hasConversationExited } from './prune-conversations.ts';
import { Reporter } from './reporter.ts';
import { takeWakeMessage } from './run-reminder.ts';
import { isConversationAlive, recordWake, waitForWakeItems } from './waiter.ts';

const TURN_POLL_MS = 250;
const FAILURE_DELAY_MS = 5 * SECOND;

/** Queues each notice as a message to the conversation, for as long as the conversation lives. */
export async function runQueueWaiter(
  context: ConversationContext,
  wakeMethod: Pick<QueueWakeMethod, 'acceptsMessage' | 'queueMessage'>,
): Promise<void> {
  const { call, connection, conversation } = context;
  const { session } = conversation;
  await waitForWakeItems(context, { isBlocking: false }, async () => {
    // During a turn the hooks deliver sooner, and a message that waits in the queue is lost if the user quits.
    if (
      !wakeMethod.acceptsMessage(
        connection.conversations.findBySession(session) ?? conversation,
        connection.conversations,
      )
    ) {
      await sleep(TURN_POLL_MS);
      return undefined;
    }
    const notices = await takeWakeMessage(context, QUEUE_TIMEOUT_MS + 5 * SECOND);
    if (!notices) return undefined;
    const queueNotices = async () => isConversationAlive(context) && wakeMethod.queueMessage(session, notices.text);
    if (await deliverReserved(call, notices.reservation, queueNotices)) {
      recordWake(context);
      return undefined;
    }
    const isReminder = notices.reservation.seqs.length === 0;
    if (isReminder) context.updateConversation({ deferredStopAt: Date.now(), remindedAttemptKey: '' });
    await sleep(FAILURE_DELAY_MS, undefined, { signal: context.signal });
    return undefined;
  });

  // The harness reports the end later or never, and another conversation may be waiting to inherit.
  const record = connection.conversations.findBySession(session);
  if (!record || !hasConversationExited(record)) return;
  using reporter = new Reporter(connection, context.harness);
  closeConversation(connection, reporter, record);
  await reporter.sendRemaining();
}
