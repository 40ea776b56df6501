import { spawnSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import { createTestDaemon, START } from '../../test/support/test-daemon.ts';
import { NOTIFY_SCRIPT } from '../../test/support/templates.ts';
import { DAY } from '../core/duration.ts';

describe('an item', () => {
  it('is stored without a waiter, and stays unread across a restart until it is acknowledged', async () => {
    const { installTemplate, createWatch, listUnreadItems, restartDaemon, agent } = await createTestDaemon();
    await installTemplate({}, `await sink.digest('$self', { title: 't', body: 'b' }); await sink.wait.resolve('met');`);
    const { flow_id } = await createWatch({}, { note: 'carry on' });
    const item = {
      seq: 1,
      flow_id,
      incarnation: 1,
      kind: 'digest',
      action: 'wake',
      outcome: 'met',
      note: 'carry on',
      title: 't',
      body: 'b',
      data: null,
      links: [],
      at: START,
    };
    expect(await listUnreadItems()).toEqual([item]);
    await restartDaemon();
    expect(await listUnreadItems()).toEqual([item]);
    expect(await agent('inbox.ack', { seqs: [1, 2] })).toEqual({ acknowledged: 1 });
    expect(await listUnreadItems()).toEqual([]);
  });

  it('has the same seq for two waiters and ten reads, until it is acknowledged', async () => {
    const { installTemplate, instantiateWatch, agent, listUnreadItems } = await createTestDaemon();
    await installTemplate({}, NOTIFY_SCRIPT);
    const waiters = [1, 2].map(() => agent('inbox.wait', { timeout_ms: 20_000 }));
    await instantiateWatch();
    const receivedItems = (await Promise.all(waiters)).flatMap((reply) => reply.items);
    for (let index = 0; index < 10; index++) receivedItems.push(...(await listUnreadItems()));
    expect(receivedItems.map((item) => item.seq)).toEqual(Array.from({ length: 12 }, () => 1));
    expect(await listUnreadItems({ after: 1 })).toEqual([]);
    await agent('inbox.ack', { seqs: [1] });
    expect(await listUnreadItems()).toEqual([]);
  });

  it('is replaced under a new seq by one with the same replace_key', async () => {
    const { runScript, operator, listUnreadItems } = await createTestDaemon();
    const buildDigestCall = (title, key) =>
      `await sink.digest('$self', { title: ${title}, body: '' }, 'silent', { replace_key: '${key}' });`;
    const { flow_id } = await runScript(
      `${buildDigestCall("'early'", 'a')} ${buildDigestCall("trigger.first ? 'old' : 'new'", 'a')} if (trigger.first) { ${buildDigestCall("'other'", 'b')} }`,
    );
    await operator('flow.check', { flow_id });
    expect(await listUnreadItems()).toMatchObject([
      { title: 'other', seq: 2 },
      { title: 'new', seq: 3, action: 'silent' },
    ]);
  });

  it('is not replaced once it carries an outcome', async () => {
    const { runScript, operator, listUnreadItems } = await createTestDaemon();
    const { flow_id } = await runScript(
      `await sink.digest('$self', { title: 't', body: '' }, 'wake', { replace_key: 'a' }); if (trigger.first) await sink.wait.resolve('failed');`,
    );
    await operator('flow.check', { flow_id });
    expect((await listUnreadItems()).map((item) => item.outcome)).toEqual(['failed', undefined]);
  });

  it('is generated for an outcome that has no digest', async () => {
    const { runScript, listUnreadItems } = await createTestDaemon();
    await runScript(`await sink.wait.resolve('failed', 'the build broke'); await sink.wait.resolve('met');`);
    expect(await listUnreadItems()).toMatchObject([{ outcome: 'failed', title: 'the build broke', action: 'wake' }]);
  });

  it("is pruned a week after it was sent if it has been read, unless it is its watch's last", async () => {
    const { installTemplate, createWatch, operator, agent, advanceClock, store } = await createTestDaemon();
    await installTemplate({ trigger: { schedule: { interval: '30d' } } }, NOTIFY_SCRIPT);
    const { flow_id } = await createWatch({}, { expires_in: '20d' });
    for (let index = 0; index < 2; index++) await operator('flow.check', { flow_id });
    await agent('inbox.ack', { seqs: [1, 3] });
    await advanceClock(8 * DAY);
    await expect
      .poll(() => store.read((db) => db.selectFrom('inbox_items').select('seq').orderBy('seq').execute()))
      .toEqual([{ seq: 2 }, { seq: 3 }]);
  });
});

describe('a wait', () => {
  it('returns no items at its timeout', async () => {
    const { agent } = await createTestDaemon();
    expect(await agent('inbox.wait', { timeout_ms: 5 })).toEqual({ items: [], cursor: 0 });
  });

  it('returns no items when its request is aborted', async () => {
    const { agent, listUnreadItems } = await createTestDaemon();
    const controller = new AbortController();
    const reply = agent('inbox.wait', { timeout_ms: DAY }, controller.signal);
    // This later read completes after the wait has started.
    await listUnreadItems();
    controller.abort();
    expect(await reply).toEqual({ items: [], cursor: 0 });
  });

  it('returns no items when its watch is ended', async () => {
    const { installTemplate, createWatch, agent } = await createTestDaemon();
    await installTemplate();
    const { flow_id } = await createWatch();
    const reply = agent('inbox.wait', { timeout_ms: DAY, flow_id });
    await agent('flow.instance.end', { flow_id });
    expect(await reply).toEqual({ items: [], cursor: 0 });
  });
});

describe('sessions', () => {
  async function createTwoSessionFixture() {
    const heed = await createTestDaemon();
    await heed.installTemplate({}, `if (!trigger.first) { ${NOTIFY_SCRIPT} }`);
    const { flow_id } = await heed.createWatch({}, { session: 'a', note: 'for a' });
    await heed.createWatch({}, { session: 'b', note: 'for b' });
    await heed.operator('flow.check', { flow_id });
    const listNotes = async (session) => (await heed.listUnreadItems({ session })).map((item) => item.note);
    return { ...heed, flow_id, listNotes };
  }

  it('each receive the item with their own note', async () => {
    const { listNotes } = await createTwoSessionFixture();
    expect(await listNotes('a')).toEqual(['for a']);
    expect(await listNotes('b')).toEqual(['for b']);
    expect(await listNotes('c')).toEqual([]);
  });

  it('acknowledge an item independently', async () => {
    const { listNotes, agent } = await createTwoSessionFixture();
    await agent('inbox.ack', { seqs: [1], session: 'a' });
    expect(await listNotes('a')).toEqual([]);
    expect(await listNotes('b')).toEqual(['for b']);
    expect(await listNotes(undefined)).toHaveLength(1);
    await agent('inbox.ack', { seqs: [1], session: 'b' });
    expect(await listNotes(undefined)).toEqual([]);
  });

  it('end a watch only when it has no other subscriber', async () => {
    const { agent, operator, flow_id, listNotes } = await createTwoSessionFixture();
    expect(await agent('flow.instance.end', { flow_id, session: 'a' })).toEqual({ flow_id, ended: false });
    await operator('flow.check', { flow_id });
    expect(await listNotes('a')).toEqual(['for a']);
    expect(await listNotes('b')).toEqual(['for b', 'for b']);
    expect(await agent('flow.instance.end', { flow_id, session: 'b' })).toEqual({ flow_id, ended: true });
  });

  it('inherit the items and watches of an ended session in the same worktree', async () => {
    const { agent, operator, flow_id, listNotes } = await createTwoSessionFixture();
    await agent('session.open', { session: 'a', worktree: '/one', pid: spawnSync('true').pid });
    await agent('session.open', { session: 'b', worktree: '/two', pid: process.pid });
    expect(await agent('session.open', { session: 'c', worktree: '/two' })).toMatchObject({ inherited_from: [] });
    expect(await agent('session.open', { session: 'd', worktree: '/one' })).toMatchObject({ inherited_from: ['a'] });
    await operator('flow.check', { flow_id });
    expect(await listNotes('c')).toEqual([]);
    expect(await listNotes('d')).toEqual(['for a', 'for a']);
    await agent('session.close', { session: 'b' });
    await agent('session.open', { session: 'c', worktree: '/two' });
    expect(await listNotes('c')).toEqual(['for b', 'for b']);
  });

  it('share the item of a watch that a person set, until one acknowledges it', async () => {
    const { installTemplate, createWatch, takeNextItem, listUnreadItems, agent, operator } = await createTestDaemon();
    await installTemplate({}, NOTIFY_SCRIPT);
    await createWatch({}, { agent_id: agent.id }, operator);
    await takeNextItem({ session: 'a' });
    expect(await listUnreadItems({ session: 'b' })).toEqual([]);
  });
});

it("lists all of a watch's notes to the agent, and only its own note to a session", async () => {
  const { installTemplate, createWatch, agent, createCaller } = await createTestDaemon();
  await installTemplate();
  for (const session of ['a', 'b']) await createWatch({}, { session, note: `for ${session}` });
  const sessionCaller = createCaller('agent', agent.id, undefined, 'a');
  expect((await agent('flow.list')).flows[0].notes.toSorted()).toEqual(['for a', 'for b']);
  expect((await sessionCaller('flow.list')).flows[0].notes).toEqual(['for a']);
  expect((await agent('session.outlook', { session: 'b' })).watches[0].notes).toEqual(['for b']);
});
