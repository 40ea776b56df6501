import { execFile } from 'node:child_process';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, it, onTestFinished } from 'vitest';
import { insertRoot } from '../../../test/support/database.ts';
import { writeTestFile, createTempDirectory } from '../../../test/support/files.ts';
import { sha256 } from '../../core/digest.ts';
import { queryValue } from '../../core/sqlite.ts';
import { backupSqliteStore } from './backup.ts';
import { openSqliteStore } from './store.ts';

async function createStore() {
  const path = join(createTempDirectory(), 'heed.db');
  const store = await openSqliteStore(path);
  onTestFinished(() => store.close());
  return { path, store };
}

it('serializes read-then-write transactions from eight processes that open a new file concurrently', async () => {
  const path = join(createTempDirectory(), 'heed.db');
  const workingDirectory = fileURLToPath(new URL('.', import.meta.url));
  const script = `
    import { openSqliteStore } from './store.ts';
    const store = await openSqliteStore(${JSON.stringify(path)});
    for (let n = 0; n < 20; n++) await store.write(async (tx) => {
      const rows = await tx.selectFrom('bounds').selectAll().execute();
      await tx.insertInto('bounds').values({ kind: 'root', value: String(rows.length) }).execute();
    });
    await store.close();`;
  await Promise.all(
    Array.from({ length: 8 }, () =>
      promisify(execFile)(process.execPath, ['--input-type=module', '-e', script], { cwd: workingDirectory }),
    ),
  );
  const db = new DatabaseSync(path);
  expect(queryValue(db, 'select count(*) from bounds')).toBe(160);
  db.close();
});

it('skips the fsync only for a transaction in which every write allows that', async () => {
  const { store } = await createStore();
  const [NORMAL, FULL] = [1, 2];
  const readSyncLevel = async (options) => {
    const query = (tx) => tx.selectFrom('pragma_synchronous').selectAll().executeTakeFirst();
    return (await store.write(query, options)).synchronous;
  };
  expect(await readSyncLevel({ skipsSync: true })).toBe(NORMAL);
  expect(await readSyncLevel()).toBe(FULL);
  expect(await Promise.all([readSyncLevel({ skipsSync: true }), readSyncLevel()])).toEqual([FULL, FULL]);
});

it('truncates the WAL after a long read transaction ends', async () => {
  const { path, store } = await createStore();
  const writeMegabytes = async (startIndex, count) => {
    for (let index = startIndex; index < startIndex + count; index++)
      await store.write((tx) => insertRoot(tx, String(index).padEnd(1 << 20)));
  };
  const reader = new DatabaseSync(path);
  reader.exec('begin; select * from bounds');
  await writeMegabytes(0, 30);
  expect(statSync(`${path}-wal`).size).toBeGreaterThan(30 << 20);
  reader.close();
  await writeMegabytes(30, 3);
  expect(statSync(`${path}-wal`).size).toBeLessThanOrEqual(16 << 20);
});

it('rejects a file that is not a database, without modifying it', async () => {
  const path = writeTestFile(join(createTempDirectory(), 'heed.db'), 'not a database '.repeat(100));
  await expect(openSqliteStore(path)).rejects.toThrow(`Cannot open the store ${path}: file is not a database`);
  expect(readFileSync(path, 'utf8')).toBe('not a database '.repeat(100));
});

/** Creates a store with a corrupt table and, as after a crash, its latest commit in the WAL. */
async function createCorruptStore(megabytes) {
  const { path: originalPath, store } = await createStore();
  await store.write((tx) => insertRoot(tx, 'x'.repeat(megabytes << 20)));
  const connection = new DatabaseSync(originalPath);
  const pageNumber = queryValue(connection, `select rootpage from sqlite_schema where name = 'audit'`);
  connection.exec('pragma wal_checkpoint(truncate)');
  connection.close();
  await store.write((tx) => insertRoot(tx, 'latest'));
  const path = writeTestFile(
    join(createTempDirectory(), 'heed.db'),
    readFileSync(originalPath).fill(0xff, (pageNumber - 1) * 4096, pageNumber * 4096),
  );
  writeTestFile(`${path}-wal`, readFileSync(`${originalPath}-wal`));
  const hashFiles = () => [path, `${path}-wal`].map((name) => sha256(readFileSync(name)));
  return { path, hashFiles, initialHashes: hashFiles() };
}

it('rejects a small corrupt store, without modifying it or its WAL', async () => {
  const { path, hashFiles, initialHashes } = await createCorruptStore(1);
  await expect(openSqliteStore(path)).rejects.toThrow('replace it with a backup');
  expect(hashFiles()).toEqual(initialHashes);
});

it('disables writes after detecting corruption in a large store, and reports how to restore', async () => {
  const { path, hashFiles, initialHashes } = await createCorruptStore(20);
  const store = await openSqliteStore(path);
  await expect(store.read((db) => db.selectFrom('audit').selectAll().execute())).rejects.toThrow(
    'replace it with a backup',
  );
  await expect(store.write((tx) => insertRoot(tx, 'a'))).rejects.toThrow('replace it with a backup');
  await store.close();
  expect(hashFiles()).toEqual(initialHashes);
});

it('does not back up a corrupt store', async () => {
  const baseDirectory = createTempDirectory();
  await expect(
    backupSqliteStore((await createCorruptStore(1)).path, join(baseDirectory, 'copy.db'), () => {}),
  ).rejects.toThrow(/corrupt|malformed/);
  expect(readdirSync(baseDirectory)).toEqual([]);
});

it('names the file when another program has it locked', async () => {
  const path = join(createTempDirectory(), 'heed.db');
  const otherConnection = new DatabaseSync(path);
  otherConnection.exec('begin exclusive');
  onTestFinished(() => otherConnection.close());
  await expect(openSqliteStore(path)).rejects.toThrow(`Cannot open the store ${path}: database is locked`);
});
