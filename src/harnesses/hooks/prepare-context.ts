import type { Connection } from '../../client/connection.ts';
import type { ConversationRecord } from '../../client/conversations.ts';
import type { Harness } from '../../contract/enums.ts';
import type { Call } from '../../contract/operations/index.ts';
import { ADAPTERS } from '../adapters/index.ts';
import type { HarnessHookRole, HookInput, HookRole } from '../harness.ts';
import { deleteSkipConditions } from '../skip-markers.ts';
import { createConversationContext, type HookContext, type HookLifetime } from './hook-context.ts';
import { closeConversation, pruneConversations } from './prune-conversations.ts';
import { refreshConversation } from './register.ts';
import { Reporter, type ReportPriority } from './reporter.ts';

/** The hooks that rebuild the conversation's record, and what each changes in it. */
const RECORD_CHANGES_BY_ROLE: Partial<Record<HookRole, Partial<ConversationRecord>>> = {
  start: {},
  prompt: { continuationCount: 0, ignoresCommandOutput: false, isInterrupted: false, deferredStopAt: undefined },
  stop: { hasStopped: true },
  hold: { hasStopped: true },
};

function getReportPriority(role: HarnessHookRole, { canWake }: ConversationRecord): ReportPriority {
  if (role === 'hold') return 'hold';
  if (role === 'stop') return canWake ? 'turnEnd' : 'lastAttempt';
  return role === 'start' ? 'conversationStart' : 'default';
}

/** Updates the conversation's record. Returns undefined if the hook has nothing more to do. */
export function prepareContext(
  connection: Connection,
  harness: Harness,
  role: HarnessHookRole,
  input: HookInput,
  lifetime: HookLifetime,
): HookContext | undefined {
  const { conversations, home } = connection;
  let record = conversations.findBySession(input.session);
  const isStop = role === 'stop' || role === 'hold';
  // The next tool hook must run, to record that a turn has begun.
  if (role === 'start' || isStop) deleteSkipConditions(home, input.session);
  if (role === 'end' && !record) return undefined;
  // This throws outside a project, before any record is written.
  if (!record) connection.createAgentCall(input.rootDirectory || input.workingDirectory || process.cwd());

  const changes = input.isSubagent ? undefined : RECORD_CHANGES_BY_ROLE[role];
  let replaced: ConversationRecord | undefined;
  if (!record || (role !== 'end' && (changes || !record.worktree)))
    ({ record, replaced } = refreshConversation(connection, harness, input, changes ?? {}, role === 'start'));

  const reporter = new Reporter(connection, harness, getReportPriority(role, record), lifetime.signal);
  lifetime.defer(() => reporter[Symbol.dispose]());
  if (replaced) closeConversation(connection, reporter, replaced);
  if (role === 'end') closeConversation(connection, reporter, record);
  if (role === 'start' || role === 'prompt' || isStop) pruneConversations(connection, reporter);

  const context = createConversationContext(connection, harness, ADAPTERS[harness], record, lifetime);
  const callAfterReports: Call = async (name, body, signal) => {
    await reporter.flush(context.conversation);
    return context.call(name, body, signal);
  };
  // The wake hook runs in the background, so it waits for the daemon for as long as it must.
  const call = role === 'wake' ? context.call : callAfterReports;
  return { ...context, ...lifetime, call, reporter, input, root: record.worktree ?? '' };
}
