import { expect, it, onTestFinished } from 'vitest';
import { createTestDatabase } from '../../../test/support/database.ts';
import { createTempDirectory } from '../../../test/support/files.ts';
import { insertReleasedRows } from '../../../test/support/released-home.ts';
import { storeItems } from '../../inbox/deliver.ts';
import { listUnreadItems } from '../../inbox/unread-items.ts';

async function openReleasedStore(rowsByTable) {
  const database = await createTestDatabase(createTempDirectory());
  await insertReleasedRows(database, rowsByTable);
  const store = await database.open();
  onTestFinished(() => store.close());
  const listItems = (filter) =>
    store.read((db) => listUnreadItems(db, 'a', { limit: 10, timeout_ms: 0, ...filter }, 0, []));
  return { store, listItems };
}

const buildContent = (kind, action) => ({ kind, action, title: '', body: '', data: { action: 'silent' }, links: [] });

it("filters 0.1.0's items by their own action, whatever their data holds", async () => {
  const contents = [
    buildContent('ended', 'wake'),
    buildContent('recovered', 'piggyback'),
    buildContent('digest', 'silent'),
  ];
  const { listItems } = await openReleasedStore({
    inbox_items: contents.map((content, index) => ({
      agent_id: 'a',
      seq: index + 1,
      content: JSON.stringify(content),
      offer: 'shared',
      at: 0,
    })),
  });
  for (const { kind, action } of contents) expect(await listItems({ actions: [action] })).toMatchObject([{ kind }]);
});

it('offers any session the item of a watch that 0.1.0 stored with no session', async () => {
  const { store, listItems } = await openReleasedStore({
    interests: [{ flow_id: 'w', session: '', agent_id: 'a', note: 'stored' }],
  });
  const item = { agentId: 'a', watchId: 'w', incarnation: 1, content: buildContent('digest', 'wake') };
  await store.write((tx) => storeItems(tx, [item], 0));
  expect(await listItems({ session: 'any', consumer: 'hook' })).toMatchObject([{ note: 'stored' }]);
});
