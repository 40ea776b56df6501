import { existsSync } from 'node:fs';
import type { Connection } from '../../client/connection.ts';
import { canWakeConversation, formatWakeHint } from '../../client/conversations.ts';
import { quoteShellArgument } from '../../core/text.ts';
import { resolveShellSession } from '../../harnesses/shell-session.ts';

/** A conversation's hooks read only its own session's items, and only in the inbox of its own project's agent. */
function canWakeCaller(connection: Connection, session: string | undefined): boolean {
  const conversation = connection.conversations.findCurrent();
  if (!conversation?.directory || conversation.session !== session || !existsSync(conversation.directory)) return false;
  const isSameAgent = connection.findAgentToken(conversation.directory) === connection.findAgentToken(process.cwd());
  return isSameAgent && canWakeConversation(conversation);
}

export function formatShellWakeHint(connection: Connection, session: string | undefined, waitCommand: string): string {
  const sessionFlag =
    session && session !== resolveShellSession(connection) ? ` --session ${quoteShellArgument(session)}` : '';
  return formatWakeHint(
    canWakeCaller(connection, session),
    `To wait for it, run this, in the background if you can: ${waitCommand}${sessionFlag}`,
  );
}
