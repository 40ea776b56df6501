import { DatabaseSync } from 'node:sqlite';
import { hasResultCode, queryValue } from '../../core/sqlite.ts';

export const CORRUPTION_MESSAGE =
  'it is corrupt, so writes are disabled. To replace it with a backup, run `heed restore FILE`';

export const isCorruptionError = (error: unknown): boolean =>
  hasResultCode(error, 'CORRUPT') || hasResultCode(error, 'NOTADB');

/** The last connection to close copies the WAL into the file and deletes it, unless it is read-only. */
export function closeWithoutCheckpoint(connection: DatabaseSync): void {
  let reader: DatabaseSync | undefined;
  try {
    reader = new DatabaseSync(connection.location() ?? '', { readOnly: true });
    reader.exec('pragma schema_version');
  } catch {
    // The caller is reporting why the database is unusable, and this error would mask that one.
  }
  connection.close();
  reader?.close();
}

export const isDatabaseIntact = (connection: DatabaseSync): boolean =>
  queryValue(connection, 'pragma quick_check(1)') === 'ok';

/** Whether writes were disabled because of a corruption error. */
export const areWritesDisabled = (connection: DatabaseSync): boolean =>
  queryValue(connection, 'pragma query_only') === 1;
