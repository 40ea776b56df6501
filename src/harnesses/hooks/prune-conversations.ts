import type { Connection } from '../../client/connection.ts';
import type { ConversationRecord } from '../../client/conversations.ts';
import { hasProcessExited } from '../../core/process-info.ts';
import { deleteSkipConditions } from '../skip-markers.ts';
import { removeRecord } from './record-updates.ts';
import type { Reporter } from './reporter.ts';

export const hasConversationExited = ({ pid }: ConversationRecord): boolean =>
  pid !== undefined && hasProcessExited(pid);

export function closeConversation(connection: Connection, reporter: Reporter, record: ConversationRecord): void {
  const { session } = record;
  try {
    reporter.add(record, { name: 'session.close', body: { session } });
  } catch {
    // The conversation's project has been deleted.
  }
  removeRecord(connection, record);
  deleteSkipConditions(connection.home, session);
}

/** Ends every conversation whose process has exited with no end hook, so that another conversation can inherit. */
export function pruneConversations(connection: Connection, reporter: Reporter): void {
  for (const record of connection.conversations.list().filter(hasConversationExited))
    closeConversation(connection, reporter, record);
}
