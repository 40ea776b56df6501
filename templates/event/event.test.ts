import { expect, it } from 'vitest';
import { createTestDaemon, getRefusal } from '../../test/support/test-daemon.ts';

async function createEventFixture() {
  const heed = await createTestDaemon();
  async function emit(name, body, caller = heed.agent) {
    await heed.publishEvents([{ module: 'agent', name, body }], caller);
    await heed.waitUntilIdle();
  }
  async function watchEvent(session, params = {}) {
    const values = { name: 'schema-ready', listener: session, ...params };
    const { flow_id } = await heed.createBundledWatch('event', values, { session });
    await heed.waitUntilIdle();
    return heed.waitForCheck(flow_id);
  }
  return { ...heed, emit, watchEvent };
}

it('is met by an event of its name from its own project, and quotes the body', async () => {
  const { emit, watchEvent, addPrincipal, listUnreadItems } = await createEventFixture();
  await watchEvent('a');
  await emit('other', 'wrong name');
  await emit('schema-ready', 'wrong agent', await addPrincipal('agent'));
  expect(await listUnreadItems({ session: 'a' })).toEqual([]);

  await emit('schema-ready', { table: 'users' });
  expect(await listUnreadItems({ session: 'a' })).toMatchObject([
    { outcome: 'met', data: { name: 'schema-ready' }, body: '{"table":"users"}' },
  ]);
});

it('gives an event of the last minute, with its age, once to each conversation', async () => {
  const { emit, watchEvent, advanceClock } = await createEventFixture();
  await emit('schema-ready');
  await advanceClock(40_000);
  const expected = {
    outcome: 'met',
    title: expect.stringMatching(/^The event schema-ready was emitted (\d\ds|1m.*) ago$/),
  };
  expect((await watchEvent('a')).last_item).toMatchObject(expected);
  expect(await watchEvent('a')).toMatchObject({ state: 'enabled', last_item: null });
  expect((await watchEvent('b')).last_item).toMatchObject(expected);

  await advanceClock(21_000);
  expect(await watchEvent('c')).toMatchObject({ state: 'enabled', last_item: null });
});

it('reports every event with repeat, also one with the largest body', async () => {
  const { emit, watchEvent, listUnreadItems } = await createEventFixture();
  await watchEvent('a', { repeat: 'yes' });
  await emit('schema-ready', 'one');
  await emit('schema-ready', '€'.repeat(20_000));
  const bodies = (await listUnreadItems({ session: 'a' })).map((item) => item.body);
  expect(bodies).toEqual(['one', expect.stringMatching(/^€{1300,}…$/)]);
});

it('refuses a name that no event can have', async () => {
  const { watchEvent } = await createEventFixture();
  expect((await getRefusal(watchEvent('a', { name: 'schema ready' }))).message).toContain('letters, digits');
});
