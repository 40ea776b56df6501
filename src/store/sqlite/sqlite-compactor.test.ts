import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { expect, it, onTestFinished } from 'vitest';
import { createTempDirectory } from '../../../test/support/files.ts';
import { listFilesContaining } from '../../../test/support/search-files.ts';
import { backupSqliteStore } from './backup.ts';
import { COMPACTION_SETTING, requestCompaction } from '../compaction.ts';
import { openSqliteStore } from './store.ts';

const TEXT = 'zanzibar';

/** A store from which a row with `TEXT` was deleted, and whose free pages still hold it. */
async function createStoreWithDeletedText() {
  const directory = createTempDirectory();
  const path = join(directory, 'heed.db');
  const store = await openSqliteStore(path);
  onTestFinished(() => store.close());
  await store.write((tx) =>
    tx
      .insertInto('settings')
      .values({ name: 'a', value: TEXT.repeat(5000) })
      .execute(),
  );
  await store.write((tx) => tx.deleteFrom('settings').execute());
  expect(listFilesContaining(directory, TEXT)).not.toEqual([]);
  return { directory, path, store };
}

it('removes deleted text from the file and its WAL before the write resolves', async () => {
  const { directory, store } = await createStoreWithDeletedText();

  await store.write(requestCompaction);

  expect(listFilesContaining(directory, TEXT)).toEqual([]);
});

it('keeps deleted text out of a backup while a reader blocks the checkpoint, and finishes after it', async () => {
  const { directory, path, store } = await createStoreWithDeletedText();
  const backupDirectory = createTempDirectory();
  const reader = new DatabaseSync(path);
  reader.exec('begin; select * from settings');

  await store.write(requestCompaction);
  await backupSqliteStore(path, join(backupDirectory, 'copy.db'), () => {});

  expect(listFilesContaining(backupDirectory, TEXT)).toEqual([]);
  expect(listFilesContaining(directory, TEXT)).not.toEqual([]);
  reader.close();
  await expect.poll(() => listFilesContaining(directory, TEXT)).toEqual([]);
});

it('compacts when it opens a store whose compaction was interrupted', async () => {
  const { directory, path, store } = await createStoreWithDeletedText();
  await store.write((tx) => tx.insertInto('settings').values({ name: COMPACTION_SETTING, value: '' }).execute());
  await store.close();

  const reopenedStore = await openSqliteStore(path);
  onTestFinished(() => reopenedStore.close());

  expect(listFilesContaining(directory, TEXT)).toEqual([]);
  expect(await reopenedStore.read((db) => db.selectFrom('settings').selectAll().execute())).toEqual([]);
});
