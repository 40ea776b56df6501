import { ReportQueue } from '../../client/report-queue.ts';
import type { Reservation } from '../../client/reservation.ts';
import { ACTIONS } from '../../contract/inbox-item.ts';
import type { Request } from '../../contract/operations/index.ts';
import { isRefusal } from '../../contract/refusal.ts';
import { findAnnouncedWatchIds } from '../../contract/text-markers.ts';
import { toJson } from '../../core/json.ts';
import type { HarnessHookRole } from '../harness.ts';
import { writeSkipConditions } from '../skip-markers.ts';
import { runBackgroundWaiter } from './background-waiter.ts';
import { appendCaptureObservation, flushCaptureObservations } from './capture-buffer.ts';
import type { HookContext } from './hook-context.ts';
import { reserveNotices, type ReservedNotices } from './notices.ts';
import { locateConversation } from './register.ts';
import { takeRunReminder } from './run-reminder.ts';
import { describeOrphans, describeSessionState } from './session-context.ts';
import { recordWake, waitForWakeItems } from './waiter.ts';

export interface HookReply {
  /** `context` is added to the model's input, `continuation` blocks a stop, and `wake` starts a turn. */
  kind: 'context' | 'continuation' | 'wake';
  text: string;
  /** The items in `text`, to acknowledge once the harness has the reply. */
  reservation?: Reservation | undefined;
}

function buildReply(kind: HookReply['kind'], notices: ReservedNotices | undefined, lines: string[] = []) {
  const text = [...lines, notices?.text].filter(Boolean).join('\n');
  return text ? { kind, text, reservation: notices?.reservation } : undefined;
}

const describeSession = ({ connection, conversation, input }: HookContext): Request<'session.open'> => ({
  session: conversation.session,
  worktree: conversation.worktree ?? '',
  harness: conversation.harness,
  pid: connection.remoteUrl ? undefined : conversation.pid,
  resumed: input.startReason === 'resume',
});

/** Copies the conversation's worktree and process to the daemon, and records a turn. */
function reportSession(hook: HookContext, { working = false } = {}): void {
  const body = { ...describeSession(hook), working };
  hook.reporter.add(hook.conversation, { name: 'session.open', body }, hook.startedAt);
}

/** Gives the time at which this hook started, so that a wake that overtakes the report still counts as later. */
export function reportStop(hook: HookContext): void {
  const { adapter, conversation, input, reporter, startedAt } = hook;
  hook.updateConversation({ ignoresCommandOutput: !adapter.reportsBackgroundCommands });
  const body = { session: conversation.session };
  if (!input.isSubagent) reporter.add(conversation, { name: 'session.stop', body }, startedAt);
}

/** Claims the watches in a tool's output. */
function reportClaim({ adapter, conversation, input, reporter }: HookContext): void {
  const watchIds = adapter.sessionIdentity.kind === 'claim' ? findAnnouncedWatchIds(toJson(input.payload)) : [];
  const body = { session: conversation.session, flow_ids: watchIds.slice(0, 100) };
  if (watchIds.length > 0) reporter.add(conversation, { name: 'session.claim', body });
}

/** A hook after the start hook shows that a turn has begun, so the model has read the start hook's output. */
function confirmStartItems(hook: HookContext): void {
  const { session, unconfirmedSeqs: seqs } = hook.conversation;
  if (!seqs) return;
  hook.reporter.add(hook.conversation, { name: 'inbox.ack', body: { session, seqs } });
  hook.updateConversation({ unconfirmedSeqs: undefined });
}

/** Lets the launcher skip the turn's later tool hooks, while they have nothing to record or deliver. */
function allowSkippingToolHooks({ adapter, connection: { home, remoteUrl }, conversation, input }: HookContext): void {
  if (conversation.captures || input.isSubagent || adapter.wakeMethod.kind === 'plugin') return;
  const claimsWatches = adapter.sessionIdentity.kind === 'claim';
  writeSkipConditions(home, input.session, {
    claimsWatches,
    requiredInput: claimsWatches ? '' : `"cwd":${toJson(input.workingDirectory)}`,
    emptyReply: adapter.emptyReply,
    queue: new ReportQueue(home, remoteUrl),
  });
}

/** Handles a stop. With `role` 'hold', it waits for a notice if there is nothing to say at once. */
async function handleStop(hook: HookContext, role: 'stop' | 'hold'): Promise<HookReply | undefined> {
  const { adapter, conversation, input, reporter } = hook;
  const continuationCount = input.isContinuation ? (conversation.continuationCount ?? 0) : 0;
  hook.updateConversation({ continuationCount: continuationCount + 1, deferredStopAt: undefined });
  reportSession(hook);
  confirmStartItems(hook);
  flushCaptureObservations(hook);
  // Otherwise the harness would discard the reply. Its items stay unread.
  const canContinue = continuationCount < (adapter.getMaxContinuations?.(process.env) ?? Infinity);
  if (!canContinue || reporter.canSkipDaemon(conversation, role)) {
    reportStop(hook);
    return undefined;
  }

  let hasDaemonReplied = false;
  hook.defer(() => {
    if (hasDaemonReplied) return;
    // A reminder may yet continue the work, so the session must not appear idle.
    if (role === 'stop' && conversation.canWake && !input.isSubagent)
      hook.updateConversation({
        deferredStopAt: hook.startedAt,
        ignoresCommandOutput: !adapter.reportsBackgroundCommands,
      });
    else reportStop(hook);
  });
  const takeImmediateReply = async (): Promise<HookReply | undefined> => {
    const notices = await reserveNotices(hook, ['wake']);
    return buildReply('continuation', notices, notices ? [] : [(await takeRunReminder(hook)) ?? '']);
  };
  const reply = await takeImmediateReply().catch((error: unknown) => {
    // A hook that holds the stop outlasts an outage of the store.
    if (role !== 'hold' || !isRefusal(error, 'internal')) throw error;
  });
  hasDaemonReplied = true;
  if (reply) return reply;
  reportStop(hook);
  const notices = role === 'hold' ? await waitAtStop(hook) : undefined;
  if (notices) hook.updateConversation({ ignoresCommandOutput: false });
  return buildReply('continuation', notices);
}

async function waitAtStop(hook: HookContext): Promise<ReservedNotices | undefined> {
  const options = { isBlocking: true, onConnected: () => hook.cancelTimeout() };
  const notices = await waitForWakeItems(hook, options, () => reserveNotices(hook, ['wake']));
  if (notices) recordWake(hook);
  return notices;
}

export async function startSession(hook: HookContext): Promise<void> {
  reportSession(hook);
  const { gates } = await hook.call('gate.list', {});
  hook.updateConversation({ captures: gates.some(({ gate, open }) => gate === 'capture' && open) });
}

/** Describes the watches, runs and unread notices of a conversation that has started or been compacted. */
export async function buildBriefing(hook: HookContext): Promise<HookReply | undefined> {
  const lines = await describeSessionState(hook);
  return buildReply('context', await reserveNotices(hook, [...ACTIONS]), lines);
}

/** Gives the briefing that the start hook owes. It stays due until the daemon has supplied it. */
async function takeBriefing(hook: HookContext): Promise<HookReply | undefined> {
  hook.updateConversation({ isBriefingDue: true });
  await startSession(hook);
  const reply = await buildBriefing(hook);
  hook.updateConversation({ isBriefingDue: false });
  return reply;
}

export const HOOK_HANDLERS: Record<HarnessHookRole, (hook: HookContext) => Promise<HookReply | undefined>> = {
  async start(hook) {
    const reply = await takeBriefing(hook);
    if (!reply || hook.input.startReason === 'compact') return reply;
    // The user may quit before any turn, so the next hook acknowledges the items.
    hook.updateConversation({ unconfirmedSeqs: reply.reservation?.seqs });
    return { ...reply, reservation: undefined };
  },

  async prompt(hook) {
    appendCaptureObservation(hook);
    const isRoot = !hook.input.isSubagent;
    reportSession(hook, { working: isRoot });
    confirmStartItems(hook);
    allowSkippingToolHooks(hook);
    if (isRoot && hook.conversation.isBriefingDue) return takeBriefing(hook);
    // A subagent's context is discarded.
    if (!isRoot || hook.reporter.canSkipDaemon(hook.conversation, 'prompt')) return undefined;
    const { orphans } = await hook.call('session.open', { ...describeSession(hook), report_orphans: true });
    return buildReply('context', await reserveNotices(hook, ['wake', 'piggyback']), describeOrphans(orphans));
  },

  call(hook) {
    const { connection, conversation, input } = hook;
    const { directory } = locateConversation(connection, input);
    if (input.callId && directory !== conversation.directory)
      connection.conversations.saveCallDirectory(input.callId, directory);
    return Promise.resolve(undefined);
  },

  async tool(hook) {
    const { adapter, connection, conversation, input, reporter } = hook;
    appendCaptureObservation(hook);
    reportClaim(hook);
    if (input.isSubagent) return undefined;
    const previousWorktree = conversation.worktree;
    // A harness can start a turn with no prompt, as when a background command exits.
    const isNewTurn = (conversation.continuationCount ?? 0) > 0;
    hook.updateConversation({
      ...locateConversation(connection, input),
      continuationCount: 0,
      consecutiveWakeCount: 0,
      ignoresCommandOutput: false,
      deferredStopAt: undefined,
    });
    if (isNewTurn || conversation.worktree !== previousWorktree) reportSession(hook, { working: true });
    confirmStartItems(hook);
    allowSkippingToolHooks(hook);
    // A harness that claims watches ignores context from a tool hook.
    const acceptsContext = adapter.sessionIdentity.kind !== 'claim';
    if (acceptsContext && conversation.isBriefingDue) return takeBriefing(hook);
    if (reporter.canSkipDaemon(conversation, 'tool') || !acceptsContext) return undefined;
    return buildReply('context', await reserveNotices(hook, ['wake', 'piggyback']));
  },

  stop: (hook) => handleStop(hook, 'stop'),

  hold: async (hook) => (hook.input.isInterrupted ? undefined : handleStop(hook, 'hold')),

  wake: async (hook) => buildReply('wake', await runBackgroundWaiter(hook)),

  interrupt(hook) {
    hook.updateConversation({ isInterrupted: true });
    return Promise.resolve(undefined);
  },

  // `prepareContext` has closed the conversation.
  end: () => Promise.resolve(undefined),
};
