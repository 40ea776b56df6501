import { existsSync } from 'node:fs';
import type { Connection } from '../client/connection.ts';
import { canWakeConversation, type ConversationRecord } from '../client/conversations.ts';
import { resolveWorkspaceRoot } from '../client/project.ts';
import { Refusal } from '../contract/refusal.ts';
import { ADAPTERS } from '../harnesses/adapters/index.ts';
import type { CallMetadata, ToolContext } from './tool.ts';

export function readMetadataField(metadata: CallMetadata, kind: 'sessionField' | 'callIdField'): string | undefined {
  const values = Object.values(ADAPTERS).map(({ mcpMetadata }) => metadata?.[mcpMetadata?.[kind] ?? '']);
  return values.find((value) => typeof value === 'string');
}

function findCallingConversation(
  { conversations }: Connection,
  metadata: CallMetadata,
): ConversationRecord | undefined {
  const session = readMetadataField(metadata, 'sessionField');
  // A harness that names the session hosts several conversations in one process.
  if (session !== undefined) return conversations.findBySession(session);
  const latest = conversations.findByPid(process.ppid);
  // With several conversations in one process, each has a server whose environment names it.
  const isHostShared = latest?.harness !== undefined && !ADAPTERS[latest.harness].hasOneSessionPerProcess;
  return isHostShared ? (conversations.findCurrent() ?? latest) : (latest ?? conversations.findCurrent());
}

/**
 * Returns the context of the registered conversation that makes a tool call, if there is one. The server stays in the
 * directory where it started, so the directory comes from the conversation's record.
 */
export function resolveConversationContext(connection: Connection, metadata: CallMetadata): ToolContext | undefined {
  const conversation = findCallingConversation(connection, metadata);
  if (!conversation) return undefined;
  const callId = readMetadataField(metadata, 'callIdField');
  const directory = (callId && connection.conversations.takeCallDirectory(callId)) || conversation.directory;
  if (directory === undefined)
    throw new Refusal(
      'state_conflict',
      "Heed does not know this conversation's worktree until its next prompt. Use the `heed` command in a shell.",
    );
  if (!existsSync(directory))
    throw new Refusal('not_found', `This conversation's directory, ${directory}, no longer exists.`);
  return {
    call: connection.createAgentCall(directory, conversation.session),
    session: conversation.session,
    workingDirectory: directory,
    root: resolveWorkspaceRoot(connection, directory),
    canWake: (event) => canWakeConversation(conversation, event),
  };
}
