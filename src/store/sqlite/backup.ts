import { existsSync, lstatSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { backup, DatabaseSync } from 'node:sqlite';
import { generateId } from '../../core/digest.ts';
import { getErrorMessage } from '../../core/errors.ts';
import { toAbsolutePath } from '../../core/paths.ts';
import { flushToDisk } from '../../core/write-file.ts';
import type { ProgressCallback } from '../postgres/copy-from-sqlite.ts';
import { isDatabaseIntact } from './corruption.ts';
import { BUSY_TIMEOUT_MS } from './store.ts';

const PAGES_PER_STEP = 2048;

function assertTargetIsAvailable(targetPath: string): void {
  if (lstatSync(targetPath, { throwIfNoEntry: false })) throw new Error('it already exists');
  if (targetPath.endsWith('/') || !existsSync(dirname(targetPath))) throw new Error('its directory does not exist');
  // SQLite does not verify that a WAL belongs to the database of the same name.
  const walPath = `${targetPath}-wal`;
  if (existsSync(walPath) && lstatSync(walPath).size > 0)
    throw new Error(`${walPath} belongs to an earlier database, and would be applied to the copy. Choose another name`);
}

/** Copies a consistent snapshot of a SQLite store while its daemon keeps writing. Never overwrites `targetPath`. */
export async function backupSqliteStore(path: string, targetPath: string, onProgress: ProgressCallback): Promise<void> {
  // SQLite parses a relative path that starts with `file:` as a URI.
  const temporaryPath = toAbsolutePath(process.cwd(), `${dirname(targetPath)}/${generateId('heed', 16)}.draft`);
  const connection = new DatabaseSync(path, { readOnly: true, timeout: BUSY_TIMEOUT_MS });
  try {
    assertTargetIsAvailable(targetPath);
    writeFileSync(temporaryPath, '', { mode: 0o600, flag: 'wx' });
    // Without an open read transaction, each write by the daemon would restart the backup.
    connection.exec('begin; select count(*) from sqlite_schema');
    if (!isDatabaseIntact(connection))
      throw new Error('the store is corrupt, and a copy would be too. Keep your earlier backups');
    await backup(connection, temporaryPath, {
      rate: PAGES_PER_STEP,
      progress: ({ totalPages, remainingPages }) => onProgress(totalPages - remainingPages, totalPages),
    });
    flushToDisk(temporaryPath);
    // Fails if `targetPath` was created meanwhile. A hard link would too, but many backup drives do not support them.
    writeFileSync(targetPath, '', { flag: 'wx' });
    renameSync(temporaryPath, targetPath);
    flushToDisk(dirname(targetPath));
  } catch (error) {
    throw new Error(`Cannot back up to ${targetPath}: ${getErrorMessage(error)}.`, { cause: error });
  } finally {
    connection.close();
    if (existsSync(temporaryPath)) rmSync(temporaryPath);
  }
}
