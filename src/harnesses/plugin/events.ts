// What each event of a plugin means for the hooks and for the conversation's record.
import type { ConversationRecord } from '../../client/conversations.ts';
import { readSharedFields } from '../adapters/shared.ts';
import type { HarnessHookRole, HookInput } from '../harness.ts';
import { hasConversationExited } from '../hooks/prune-conversations.ts';
import type { ConversationEvent, ConversationIdentity } from './protocol.ts';

const MAX_SUBAGENT_SESSIONS = 200;

/** The other events only change the record. */
export type HookEvent = Exclude<ConversationEvent, { type: 'detach' | 'subagent' }>;

/** The hook whose context each event needs. */
export const ROLES_BY_EVENT: Record<HookEvent['type'], HarnessHookRole> = {
  open: 'start',
  prompt: 'prompt',
  tool: 'tool',
  compact: 'tool',
  stop: 'stop',
  idle: 'stop',
  close: 'end',
};

export function toHookInput(
  { session, directory, wakeObstacle, pid }: ConversationIdentity,
  event: HookEvent,
): HookInput {
  const input = { ...readSharedFields({ wakeObstacle }), session, rootDirectory: directory, clientPid: pid };
  if (event.type === 'open') return { ...input, startReason: event.isResumed ? 'resume' : 'startup' };
  if (event.type === 'prompt') return { ...input, prompt: event.prompt };
  if (event.type !== 'tool') return input;
  return { ...input, toolName: event.toolName, command: event.command ?? '', isSubagent: event.isSubagent ?? false };
}

/** Returns the changes to make before the event's hook runs. */
export function getRecordChanges(
  event: ConversationEvent,
  record: ConversationRecord | undefined,
): Partial<ConversationRecord> | undefined {
  if (!record) return undefined;
  // A conversation that is opened again while its process runs has only had its plugin reloaded.
  if (event.type === 'compact' || (event.type === 'open' && hasConversationExited(record))) return { isBriefed: false };
  if (event.type === 'detach') return { canWake: false, wakeObstacle: 'its plugin has been unloaded' };
  if (event.type !== 'subagent') return undefined;
  const subagentSessions = new Set(record.subagentSessions).add(event.subagentSession);
  return { subagentSessions: [...subagentSessions].slice(-MAX_SUBAGENT_SESSIONS) };
}
