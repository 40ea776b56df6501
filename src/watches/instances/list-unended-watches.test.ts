import { expect, it } from 'vitest';
import { createTestDaemon } from '../../../test/support/test-daemon.ts';
import { listUnendedWatches } from './list-unended-watches.ts';

it('lists each watch once, in batches of any size', async () => {
  const { installTemplate, createWatch, agent, store } = await createTestDaemon();
  await installTemplate({ params: { n: { type: 'integer', min: 0, max: 9 } } });
  const watchIds = [];
  for (let n = 0; n < 5; n++) watchIds.push((await createWatch({ n })).flow_id);
  await agent('flow.instance.end', { flow_id: watchIds.pop() });

  for (const batchSize of [1, 2, 3, 5]) {
    const watches = await store.read((db) => listUnendedWatches(db, batchSize));
    expect(watches.map(({ flow_id }) => flow_id).toSorted()).toEqual(watchIds.toSorted());
  }
});
