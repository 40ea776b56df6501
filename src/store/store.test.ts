import { expect, it, onTestFinished } from 'vitest';
import { createTestDatabase, insertRoot } from '../../test/support/database.ts';
import { createTempDirectory } from '../../test/support/files.ts';
import { insertAll } from './batches.ts';

async function createStore() {
  const store = await (await createTestDatabase(createTempDirectory())).open();
  onTestFinished(() => store.close());
  return { store };
}

it('discards a failed write and its callbacks, and commits the other writes in its transaction', async () => {
  const { store } = await createStore();
  const committedValues = [];
  const writeValue = (value) =>
    store.write(async (tx) => {
      await insertRoot(tx, value);
      tx.afterCommit(() => committedValues.push(value));
      if (value === 'b') throw new Error('no');
    });
  expect((await Promise.allSettled(['a', 'b', 'c'].map(writeValue))).map(({ status }) => status)).toEqual([
    'fulfilled',
    'rejected',
    'fulfilled',
  ]);
  expect(await store.read((db) => db.selectFrom('bounds').select('value').execute())).toEqual([
    { value: 'a' },
    { value: 'c' },
  ]);
  expect(committedValues).toEqual(['a', 'c']);
});

it('commits the rest of a group after one statement fails', async () => {
  const { store } = await createStore();
  const outcomes = await Promise.allSettled(['a', 'a', 'b'].map((value) => store.write((tx) => insertRoot(tx, value))));
  expect(outcomes.map(({ status }) => status)).toEqual(['fulfilled', 'rejected', 'fulfilled']);
});

it.each([
  ['alone', ['a']],
  ['in a group', ['b', 'a', 'c']],
])("rejects a write with its pipelined statement's error, %s", async (_name, values) => {
  const { store } = await createStore();
  await store.write((tx) => insertRoot(tx, 'a'));
  const writeValue = (value) =>
    store.write(async (tx) => {
      await insertAll(tx, 'bounds', [{ kind: 'root', value }]);
      await tx.tryInSavepoint(() => insertAll(tx, 'bounds', [{ kind: 'root', value: `${value} nested` }]));
      await insertAll(tx, 'bounds', [{ kind: 'root', value: `${value} last` }]);
    });
  const outcomes = await Promise.allSettled(values.map(writeValue));
  expect(outcomes.map(({ reason }) => /unique constraint/i.test(reason?.message))).toEqual(
    values.map((value) => value === 'a'),
  );
  const rows = await store.read((db) => db.selectFrom('bounds').select('value').orderBy('value').execute());
  const otherValues = values.filter((value) => value !== 'a');
  expect(rows.map(({ value }) => value)).toEqual([
    'a',
    ...otherValues.flatMap((value) => [value, `${value} last`, `${value} nested`]),
  ]);
});

it.each([1, 2])('runs no callback of %i writes whose last statement fails', async (writeCount) => {
  const { store } = await createStore();
  const row = { kind: 'root', value: 'a' };
  let callbackCount = 0;
  const writeDuplicates = () =>
    store.write((tx) => {
      tx.afterCommit(() => callbackCount++);
      return insertAll(tx, 'bounds', [row, row]);
    });
  const outcomes = await Promise.allSettled(Array.from({ length: writeCount }, writeDuplicates));
  for (const { reason } of outcomes) expect(reason.message).toMatch(/unique constraint/i);
  expect(callbackCount).toBe(0);
});

it('rejects a store that a newer release has migrated', async () => {
  const { open, query } = await createTestDatabase(createTempDirectory());
  await (await open()).close();
  await query(`insert into kysely_migration values ('9999-future', '2030-01-01T00:00:00.000Z')`);
  await expect(open()).rejects.toThrow('newer release');
});
