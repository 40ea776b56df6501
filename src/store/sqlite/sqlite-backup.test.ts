import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { expect, it, onTestFinished } from 'vitest';
import { createTempDirectory } from '../../../test/support/files.ts';
import { queryValue } from '../../core/sqlite.ts';
import { backupSqliteStore } from './backup.ts';

/** Creates a database, and changes to a directory that holds only the subdirectory `file:copies`. */
function createBackupFunction(): (targetPath: string) => Promise<void> {
  const path = join(createTempDirectory(), 'heed.db');
  using connection = new DatabaseSync(path);
  connection.exec('pragma journal_mode = WAL; create table items as select 7 as value');
  const previousDirectory = process.cwd();
  process.chdir(createTempDirectory());
  onTestFinished(() => process.chdir(previousDirectory));
  mkdirSync('file:copies');
  return (targetPath) => backupSqliteStore(path, targetPath, () => {});
}

it.each(['file:copy.db', 'file:copies/copy.db', ':memory:', 'a b?mode=memory#%41', 'n'.repeat(240)])(
  'writes a backup to the literal path %s',
  async (targetPath) => {
    await createBackupFunction()(targetPath);

    expect(readdirSync('.', { recursive: true }).toSorted()).toEqual(['file:copies', targetPath].toSorted());
    using copy = new DatabaseSync(resolve(targetPath));
    expect(queryValue(copy, 'select value from items')).toBe(7);
  },
);

it.each([
  ['dangling', 'it already exists'],
  ['missing/', 'its directory does not exist'],
  ['stale.db', 'stale.db-wal belongs to an earlier database'],
  ['stale.db-wal/copy.db', 'ENOTDIR'],
])('refuses the target %s, and creates no file', async (targetPath, expectedReason) => {
  const createBackup = createBackupFunction();
  symlinkSync('missing', 'dangling');
  writeFileSync('stale.db-wal', 'frames');

  await expect(createBackup(targetPath)).rejects.toThrow(new RegExp(`^Cannot back up to .*${expectedReason}`));

  expect(readdirSync('.').toSorted()).toEqual(['dangling', 'file:copies', 'stale.db-wal']);
});
