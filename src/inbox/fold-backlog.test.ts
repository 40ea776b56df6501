import { describe, expect, it } from 'vitest';
import { createTestDaemon } from '../../test/support/test-daemon.ts';
import { MINUTE } from '../core/duration.ts';
import { RETAINED_ITEM_COUNT } from './fold-backlog.ts';

const ITEMS_PER_CHECK = 250;

/** Creates a watch whose checks each send 250 items, titled with consecutive numbers from 1. */
async function createBacklogFixture({ action = `'wake'`, firstCheckScript = '', ...watchFields } = {}) {
  const heed = await createTestDaemon();
  await heed.installTemplate(
    {},
    `let count = (await kv.get('count')) ?? 0;
    for (let index = 0; index < ${ITEMS_PER_CHECK}; index++)
      await sink.digest('$self', { title: String(++count), body: '' }, ${action});
    await kv.set('count', count);
    if (trigger.first) { ${firstCheckScript} }`,
  );
  const watch = await heed.createWatch({}, watchFields);
  const runChecks = async (checkCount) => {
    for (let index = 0; index < checkCount; index++) await heed.runCheck(watch);
  };
  return { ...heed, runChecks };
}

const createSequence = (first, length) => Array.from({ length }, (_, index) => first + index);

describe("a watch's unread items past the bound", () => {
  it('are folded into one item that counts them and precedes the retained ones', async () => {
    const { runChecks, listUnreadItems } = await createBacklogFixture({ note: 'carry on' });
    await runChecks(3);
    const [foldedItem, ...retainedItems] = await listUnreadItems();
    expect(foldedItem).toMatchObject({ data: { folded_count: 500 }, note: 'carry on' });
    expect(foldedItem.title).toMatch(/^500 older unread notices/);
    expect(retainedItems.map(({ title }) => Number(title))).toEqual(createSequence(501, RETAINED_ITEM_COUNT));
  });

  it('are added to the count of an earlier folded item, across a restart', async () => {
    const { runChecks, restartDaemon, listUnreadItems } = await createBacklogFixture();
    await runChecks(4);
    await restartDaemon();
    await runChecks(1);
    const items = await listUnreadItems();
    expect(items[0].data).toEqual({ folded_count: 1000 });
    expect(items).toHaveLength(RETAINED_ITEM_COUNT + 1);
  });

  it('still wake if one of them did', async () => {
    const { runChecks, listUnreadItems } = await createBacklogFixture({ action: `count === 7 ? 'wake' : 'silent'` });
    await runChecks(3);
    expect(await listUnreadItems({ actions: ['wake'] })).toMatchObject([{ data: { folded_count: 500 } }]);
  });

  it('exclude the items of a check with an outcome', async () => {
    const firstCheckScript = `await sink.wait.resolve('failed');`;
    const { runChecks, listUnreadItems } = await createBacklogFixture({ firstCheckScript });
    await runChecks(3);
    const items = await listUnreadItems();
    expect(items.filter(({ outcome }) => outcome === 'failed')).toHaveLength(ITEMS_PER_CHECK);
    expect(items[ITEMS_PER_CHECK].data).toEqual({ folded_count: 250 });
  });

  it('exclude an item that a consumer has reserved', async () => {
    const { runChecks, agent, listUnreadItems } = await createBacklogFixture();
    const reservation = await agent('inbox.reserve', { seqs: [1], lease_ms: MINUTE });
    await runChecks(3);
    await agent('inbox.release', reservation);
    expect(await listUnreadItems({ limit: 2 })).toMatchObject([{ title: '1' }, { data: { folded_count: 499 } }]);
  });

  it('exclude read items', async () => {
    const { runChecks, agent, listUnreadItems } = await createBacklogFixture();
    await agent('inbox.ack', { seqs: createSequence(1, 200) });
    await runChecks(3);
    expect(await listUnreadItems({ limit: 1 })).toMatchObject([{ data: { folded_count: 300 } }]);
  });

  it('are counted for each session by what it has not read', async () => {
    const { runChecks, instantiateWatch, listUnreadItems } = await createBacklogFixture({ session: 'early' });
    await instantiateWatch({}, { session: 'late' });
    await runChecks(5);
    const countNotices = async (session) =>
      (await listUnreadItems({ session })).reduce((sum, { data }) => sum + (data?.folded_count ?? 1), 0);
    const [earlyCount, lateCount] = [await countNotices('early'), await countNotices('late')];
    expect(await listUnreadItems({ session: 'late' })).toHaveLength(RETAINED_ITEM_COUNT + 1);
    expect([earlyCount, lateCount]).toEqual([1500, 1250]);
  });
});

it("folds nothing for watches that are each within the bound, whatever the inbox's total", async () => {
  const { runScript, listUnreadItems } = await createTestDaemon();
  for (let index = 0; index < 4; index++)
    await runScript(`for (let index = 0; index < 250; index++) await sink.digest('$self', { title: 't', body: '' });`);
  expect(await listUnreadItems()).toHaveLength(1000);
});
