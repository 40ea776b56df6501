import { sendReport } from '../../client/report-queue.ts';
import { HEED_MESSAGE_MARKER } from '../../contract/text-markers.ts';
import { toJson } from '../../core/json.ts';
import type { ConversationContext } from './hook-context.ts';
import { reserveNotices, type ReservedNotices } from './notices.ts';
import { describeCurrentStep, fetchOpenRuns } from './session-context.ts';

/** Returns a reminder of an unfinished run, once per step attempt, and never while a watch or request is pending. */
export async function takeRunReminder(hook: ConversationContext & { root: string }): Promise<string | undefined> {
  const { call, conversation } = hook;
  const actionableRun = (await fetchOpenRuns(hook, conversation.session)).find(
    ({ run, next }) => next && !next.is_waiting && run.status !== 'blocked',
  );
  if (!actionableRun) return undefined;
  const { run_id, step_states } = actionableRun.run;
  const attemptKey = toJson([run_id, step_states.map(({ status, attempt }) => [status, attempt])]);
  if (attemptKey === conversation.remindedAttemptKey) return undefined;
  const { watches, requests } = await call('session.outlook', { session: conversation.session });
  if (watches.length + requests > 0) return undefined;
  hook.updateConversation({ remindedAttemptKey: attemptKey });
  return `${HEED_MESSAGE_MARKER}: a run is not finished. ${describeCurrentStep(actionableRun)} If it cannot go on, \`heed flow run block --reason WHY\` records that.`;
}

/** For a waiter: reserves the `wake` notices, or else completes the stop that an outage deferred. */
export async function takeWakeMessage(
  context: ConversationContext,
  leaseMs?: number,
): Promise<ReservedNotices | undefined> {
  const notices = await reserveNotices(context, ['wake'], leaseMs);
  const conversation = context.connection.conversations.findBySession(context.conversation.session);
  if (notices || conversation?.deferredStopAt === undefined) return notices;
  const text = await takeRunReminder({ ...context, conversation, root: conversation.worktree ?? '' });
  const body = { session: conversation.session };
  if (!text)
    await sendReport(() => context.call, {
      request: { name: 'session.stop', body },
      occurredAt: conversation.deferredStopAt,
    });
  context.updateConversation({ deferredStopAt: undefined });
  return text ? { text, reservation: { session: conversation.session, seqs: [] } } : undefined;
}
