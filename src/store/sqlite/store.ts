import { statSync } from 'node:fs';
import { DatabaseSync } from 'node:sqlite';
import { setTimeout as sleep } from 'node:timers/promises';
import { Kysely } from 'kysely';
import { getErrorMessage } from '../../core/errors.ts';
import type { Log } from '../../core/log.ts';
import { hasResultCode } from '../../core/sqlite.ts';
import { closeWithoutCheckpoint, CORRUPTION_MESSAGE, isCorruptionError, isDatabaseIntact } from './corruption.ts';
import { GroupCommitStore } from '../group-commit.ts';
import { migrateToLatest, SQLITE_DIALECT_SQL } from '../migrate.ts';
import type { Schema } from '../schema.ts';
import { SqliteCompactor } from './compactor.ts';
import { createSqliteDialect } from './dialect.ts';
import type { Store } from '../store.ts';

/** Checking a larger store would delay every startup. Its corruption is detected when a query reads the page. */
const MAX_INTEGRITY_CHECK_BYTES = 32 * 1024 * 1024;
const WAL_LIMIT_BYTES = 16 * 1024 * 1024;
/** A miss usually reads from the system's page cache, so a larger cache gains little. */
const PAGE_CACHE_KIB = 6 * 1024;

export const BUSY_TIMEOUT_MS = 5000;
const BUSY_RETRY_MS = 20;

/** If two processes switch a new file at once, SQLite fails one of them without waiting for its busy timeout. */
async function enableWal(connection: DatabaseSync): Promise<void> {
  const deadline = performance.now() + BUSY_TIMEOUT_MS;
  for (;;) {
    try {
      connection.exec('pragma journal_mode = WAL');
      return;
    } catch (error) {
      if (!hasResultCode(error, 'BUSY') || performance.now() > deadline) throw error;
      await sleep(BUSY_RETRY_MS);
    }
  }
}

/** In WAL mode, `NORMAL` cannot corrupt the database, and the next synced commit also syncs the earlier ones. */
function createSyncSetter(connection: DatabaseSync): (shouldSync: boolean) => void {
  let isSyncing = true;
  return (shouldSync) => {
    if (shouldSync !== isSyncing) connection.exec(`pragma synchronous = ${shouldSync ? 'FULL' : 'NORMAL'}`);
    isSyncing = shouldSync;
  };
}

export async function openSqliteStore(path: string, log?: Log): Promise<Store> {
  let connection: DatabaseSync | undefined;
  try {
    connection = new DatabaseSync(path, { timeout: BUSY_TIMEOUT_MS, enableForeignKeyConstraints: true });
    if (statSync(path).size <= MAX_INTEGRITY_CHECK_BYTES && !isDatabaseIntact(connection))
      throw new Error(CORRUPTION_MESSAGE);
    await enableWal(connection);
    connection.exec('pragma synchronous = FULL');
    // On macOS a plain fsync leaves the data in the drive's cache.
    connection.exec('pragma fullfsync = ON');
    connection.exec(`pragma journal_size_limit = ${WAL_LIMIT_BYTES}`);
    connection.exec('pragma wal_autocheckpoint = 4000');
    connection.exec(`pragma cache_size = -${PAGE_CACHE_KIB}`);
    // Keeps savepoint journals in memory.
    connection.exec('pragma temp_store = MEMORY');
    const db = new Kysely<Schema>({ dialect: createSqliteDialect(connection) });
    await migrateToLatest(db, SQLITE_DIALECT_SQL);
    const store = new GroupCommitStore({ writer: db, setSync: createSyncSetter(connection) });
    const compactor = new SqliteCompactor(connection, log);
    store.on('compactionRequested', () => compactor.compactIfPending());
    compactor.compactIfPending();
    return store;
  } catch (error) {
    if (connection) closeWithoutCheckpoint(connection);
    const hint = isCorruptionError(error) ? `, so ${CORRUPTION_MESSAGE}` : '';
    throw new Error(`Cannot open the store ${path}: ${getErrorMessage(error)}${hint}.`, { cause: error });
  }
}
