// Hooks and waiters of one conversation run concurrently, so each changes only its own fields, under a lock.
import type { Connection } from '../../client/connection.ts';
import type { ConversationRecord } from '../../client/conversations.ts';
import type { Home } from '../../client/home.ts';
import { tryAcquireLock } from '../../core/file-lock.ts';

type RecordStore = Pick<Connection, 'home' | 'conversations'>;

export const RECORD_LOCK_FILE = 'conversations.lock';
const MAX_LOCK_ATTEMPTS = 10;

/** If the lock stays held, `write` runs without it, so that a suspended process does not block every hook. */
function writeUnderLock(home: Home, write: () => void): void {
  try {
    home.create();
    using resources = new DisposableStack();
    for (let attempt = 0; attempt < MAX_LOCK_ATTEMPTS; attempt++)
      if (resources.use(tryAcquireLock(home.getPath(RECORD_LOCK_FILE)))) break;
    write();
  } catch {
    // The hook must deliver its items even if the disk is full.
  }
}

/**
 * Merges `changes` into the stored record. A missing record belongs to a conversation that has ended, so it is created
 * only from `initialRecord`.
 */
export function updateRecord(
  { home, conversations }: RecordStore,
  session: string,
  changes: Partial<ConversationRecord>,
  initialRecord?: ConversationRecord,
): void {
  writeUnderLock(home, () => {
    const record = conversations.findBySession(session) ?? initialRecord;
    if (record) conversations.save({ ...record, ...changes });
  });
}

export function removeRecord({ home, conversations }: RecordStore, record: ConversationRecord): void {
  writeUnderLock(home, () => conversations.remove(record));
}
