import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import { createTempDirectory } from '../../../test/support/files.ts';
import { Conversations } from '../../client/conversations.ts';
import { Home } from '../../client/home.ts';
import { tryAcquireLock } from '../../core/file-lock.ts';
import { RECORD_LOCK_FILE, removeRecord, updateRecord } from './record-updates.ts';

const RECORD = { session: 'one', canWake: true };
const UPDATE_COUNT = 40;

/** Starts when its peer does, and then adds fields to the record one at a time. */
const WRITER_SCRIPT = `
import { Conversations } from '${new URL('../../client/conversations.ts', import.meta.url)}';
import { Home } from '${new URL('../../client/home.ts', import.meta.url)}';
import { updateRecord } from '${new URL('record-updates.ts', import.meta.url)}';
const [directory, name, peerName] = process.argv.slice(1);
const home = new Home(directory);
home.write(name, 'ready');
while (!home.read(peerName));
for (let index = 0; index < ${UPDATE_COUNT}; index++)
  updateRecord({ home, conversations: new Conversations(home, []) }, 'one', { [name + index]: true });
`;

function createStore() {
  const home = new Home(createTempDirectory());
  const conversations = new Conversations(home, []);
  conversations.save(RECORD);
  return { home, conversations };
}

it('keeps every field that concurrent processes set', async () => {
  const { home, conversations } = createStore();
  const runWriter = (...names) =>
    promisify(execFile)(process.execPath, ['--eval', WRITER_SCRIPT, home.directory, ...names], { timeout: 50_000 });

  await Promise.all([runWriter('first', 'second'), runWriter('second', 'first')]);

  expect(Object.keys(conversations.findBySession('one'))).toHaveLength(Object.keys(RECORD).length + 2 * UPDATE_COUNT);
});

it('does not recreate a record that was removed', () => {
  const store = createStore();
  removeRecord(store, RECORD);
  updateRecord(store, 'one', { hasStopped: true });
  expect(store.conversations.list()).toEqual([]);
});

it('updates a record while another holder never releases the lock', () => {
  const store = createStore();
  using lock = tryAcquireLock(store.home.getPath(RECORD_LOCK_FILE));
  expect(lock).toBeDefined();
  updateRecord(store, 'one', { hasStopped: true });
  expect(store.conversations.list()).toEqual([{ ...RECORD, hasStopped: true }]);
});
