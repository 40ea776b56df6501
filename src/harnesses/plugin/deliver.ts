// Hands the replies of hooks to a plugin. The briefing waits for a turn, so that it is current when the model reads it.
import { deliverReserved } from '../../client/reservation.ts';
import { SECOND } from '../../core/duration.ts';
import type { ConversationContext, HookContext } from '../hooks/hook-context.ts';
import { buildBriefing, HOOK_HANDLERS, type HookReply } from '../hooks/roles.ts';
import { describeSessionState } from '../hooks/session-context.ts';

/** The notices of a wake are already reserved while its briefing is built. */
const BRIEFING_TIMEOUT_MS = 3 * SECOND;

/** Resolves to whether the harness has `text`. */
export type HandOver = (text: string) => Promise<boolean>;

async function deliverReplies({ call }: HookContext, replies: HookReply[], handOver: HandOver): Promise<boolean> {
  const receipt = handOver(replies.map(({ text }) => text).join('\n'));
  const reservations = replies.flatMap(({ reservation }) => reservation ?? []);
  await Promise.all(reservations.map((reservation) => deliverReserved(call, reservation, () => receipt)));
  return receipt;
}

export async function deliverContext(
  hook: HookContext,
  context: HookReply | undefined,
  handOver: HandOver,
): Promise<void> {
  const hasBriefing = !hook.conversation.isBriefed && !hook.input.isSubagent;
  const replies = [hasBriefing ? await buildBriefing(hook) : undefined, context].filter((reply) => !!reply);
  const isDelivered = replies.length === 0 || (await deliverReplies(hook, replies, handOver));
  if (hasBriefing && isDelivered) hook.updateConversation({ isBriefed: true });
}

/** Runs the stop hook. Resolves to false if it had a reply that the harness declined. */
export async function deliverContinuation(hook: HookContext, handOver: HandOver): Promise<boolean> {
  const { remindedAttemptKey = '' } = hook.conversation;
  const continuation = await HOOK_HANDLERS.stop(hook);
  if (!continuation || (await deliverReplies(hook, [continuation], handOver))) return true;
  // A reminder that the model has not seen is given again.
  hook.updateConversation({ remindedAttemptKey });
  return false;
}

/** Includes a briefing that is due, because a harness may report the turn only after its first model request. */
export async function deliverWake(context: ConversationContext, text: string, wake: HandOver): Promise<boolean> {
  const conversation = context.connection.conversations.findBySession(context.conversation.session);
  if (!conversation?.worktree || conversation.isBriefed) return wake(text);
  const signal = AbortSignal.timeout(BRIEFING_TIMEOUT_MS);
  const lines = await describeSessionState({
    call: (name, body) => context.call(name, body, signal),
    conversation,
    root: conversation.worktree,
  }).catch(() => undefined);
  if (!lines) return wake(text);
  // The turn may report its prompt before the receipt.
  context.updateConversation({ isBriefed: true });
  const isDelivered = await wake([text, ...lines].filter(Boolean).join('\n'));
  if (!isDelivered) context.updateConversation({ isBriefed: false });
  return isDelivered;
}
