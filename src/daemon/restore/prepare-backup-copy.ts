import { chmodSync, copyFileSync, realpathSync, statSync } from 'node:fs';
import { DatabaseSync } from 'node:sqlite';
import { Refusal } from '../../contract/refusal.ts';
import { getErrorMessage, skipIfFileMissing } from '../../core/errors.ts';
import { queryValue } from '../../core/sqlite.ts';
import { isCorruptionError } from '../../store/sqlite/corruption.ts';
import { tryReadSqliteStore } from '../../store/sqlite/files.ts';
import { openSqliteStore } from '../../store/sqlite/store.ts';

function copyWithOwnerOnlyMode(source: string, target: string): void {
  copyFileSync(source, target);
  chmodSync(target, 0o600);
}

/** Unlike the check at start-up, this also compares every index with its table. */
function assertIntact(path: string): void {
  using connection = new DatabaseSync(path);
  if (queryValue(connection, 'pragma integrity_check(1)') !== 'ok') throw new Error('it is corrupt');
}

/** Copies a backup to `temporaryPath`, verifies the copy and migrates it. The backup itself is never opened as a store. */
export async function prepareBackupCopy(backupPath: string, temporaryPath: string): Promise<void> {
  try {
    const stats = skipIfFileMissing(() => statSync(backupPath));
    if (!stats?.isFile()) throw new Error(stats ? 'it is not a regular file' : 'it does not exist');
    copyWithOwnerOnlyMode(backupPath, temporaryPath);
    // A store retained by an earlier restore may have its latest commits in the WAL, which is beside a symlink's target.
    const walPath = `${realpathSync.native(backupPath)}-wal`;
    skipIfFileMissing(() => copyWithOwnerOnlyMode(walPath, `${temporaryPath}-wal`));
    assertIntact(temporaryPath);
    const hasPrincipal = await tryReadSqliteStore(temporaryPath, (db) =>
      db.selectFrom('principals').select('id').executeTakeFirst(),
    );
    if (!hasPrincipal) throw new Error('it is not a backup of a Heed store that was set up');
    const store = await openSqliteStore(temporaryPath).catch((error: Error) => Promise.reject(error.cause));
    await store.close();
  } catch (error) {
    const reason = isCorruptionError(error)
      ? `it is corrupt or not a SQLite file (${getErrorMessage(error)})`
      : getErrorMessage(error);
    throw new Refusal('invalid_params', `Cannot restore ${backupPath}: ${reason}. Nothing was changed.`);
  }
}
