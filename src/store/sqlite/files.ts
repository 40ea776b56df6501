import { renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { Kysely } from 'kysely';
import { generateId } from '../../core/digest.ts';
import { skipIfFileMissing } from '../../core/errors.ts';
import { GroupCommitStore } from '../group-commit.ts';
import type { Schema } from '../schema.ts';
import { createSqliteDialect } from './dialect.ts';
import type { Reader } from '../store.ts';
import { BUSY_TIMEOUT_MS, openSqliteStore } from './store.ts';

/** A WAL remains after a crash or while another program has the store open, and it holds the latest commits. */
const SQLITE_FILE_SUFFIXES = ['', '-wal', '-shm'];

export function renameSqliteStore(path: string, newPath: string): void {
  for (const suffix of SQLITE_FILE_SUFFIXES) skipIfFileMissing(() => renameSync(path + suffix, newPath + suffix));
}

export function removeSqliteStore(path: string): void {
  for (const suffix of SQLITE_FILE_SUFFIXES) rmSync(path + suffix, { force: true });
}

/** Reads a temporary copy, so that a store of an earlier release is migrated without being changed. */
async function readMigratedCopy<T>(source: DatabaseSync, read: (db: Reader) => Promise<T>): Promise<T> {
  await using cleanup = new AsyncDisposableStack();
  const copyPath = join(dirname(source.location() ?? ''), generateId('.migrated', 16));
  cleanup.defer(() => removeSqliteStore(copyPath));
  source.prepare('vacuum into ?').run(copyPath);
  const copy = await openSqliteStore(copyPath);
  cleanup.defer(() => copy.close());
  return await copy.read(read);
}

/** Reads a store without changing it. Returns undefined if it is missing or too corrupt for `read`. */
export async function tryReadSqliteStore<T>(path: string, read: (db: Reader) => Promise<T>): Promise<T | undefined> {
  try {
    using connection = new DatabaseSync(path, { readOnly: true, timeout: BUSY_TIMEOUT_MS });
    const store = new GroupCommitStore({ writer: new Kysely<Schema>({ dialect: createSqliteDialect(connection) }) });
    return await store.read(read).catch(() => readMigratedCopy(connection, read));
  } catch {
    return undefined;
  }
}
