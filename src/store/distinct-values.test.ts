import { expect, it, onTestFinished } from 'vitest';
import { createTestDatabase } from '../../test/support/database.ts';
import { createTempDirectory } from '../../test/support/files.ts';
import { listDistinctValues } from './distinct-values.ts';

it('lists each value once, and omits null', async () => {
  const store = await (await createTestDatabase(createTempDirectory())).open();
  onTestFinished(() => store.close());
  const rows = ['/b', null, '/a b', '/b', '/A', '/é', '/a'].map((worktree, index) => ({
    flow_id: `watch_${index}`,
    session: 'session',
    agent_id: 'agent',
    worktree,
  }));
  await store.write((tx) => tx.insertInto('watch_subscribers').values(rows).execute());

  const values = await store.read((db) => listDistinctValues(db, 'watch_subscribers', 'worktree'));

  expect(values.toSorted()).toEqual(['/A', '/a', '/a b', '/b', '/é']);
});
