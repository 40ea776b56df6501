import { describe, expect, it } from 'vitest';
import { createTempDirectory, createTestRepo } from '../../test/support/files.ts';
import { buildVerifiedStep, createRunFixture } from '../../test/support/runs.ts';
import { createTestDaemon } from '../../test/support/test-daemon.ts';
import { NOTIFY_SCRIPT } from '../../test/support/templates.ts';
import { acknowledgeItems } from '../client/reservation.ts';
import { waitForNotices } from '../client/wait-for-notices.ts';
import { SECOND } from '../core/duration.ts';
import { storeItems } from './deliver.ts';
import { relocateWorktrees } from './relocate-worktrees.ts';

/** The template `probe` sends one wake item at each check. Its parameter `n` makes separate watches. */
async function createFixture() {
  const heed = await createTestDaemon();
  await heed.installTemplate({ params: { n: { type: 'integer', min: 0, max: 99 } } }, NOTIFY_SCRIPT);
  return {
    ...heed,
    createWatch: (session, n = 0, caller = heed.agent) =>
      heed.createWatch({ n }, { session, note: `note ${n}`, agent_id: heed.agent.id }, caller),
    listNotes: async (session, consumer = 'hook') =>
      (await heed.listUnreadItems({ session, consumer })).map((item) => item.note),
    reserve: (session) => heed.agent('inbox.reserve', { session, seqs: [1], lease_ms: 10 * SECOND }),
    /** Each turn is later than the previous one. */
    takeTurn(session, worktree = '/one', fields = {}) {
      heed.clock.advance(1);
      return heed.agent('session.open', { session, worktree, ...fields });
    },
    closeSession: (session) => heed.agent('session.close', { session }),
  };
}

describe.for([
  { reader: 'a session', session: 'a' },
  { reader: 'a reader with no session', session: undefined },
])('an item that $reader has reserved', ({ session }) => {
  it('is offered to no other consumer, also after a restart', async () => {
    const { createWatch, reserve, listNotes, restartDaemon } = await createFixture();
    await createWatch(session);
    expect((await reserve(session)).seqs).toEqual([1]);
    await restartDaemon();
    expect((await reserve(session)).seqs).toEqual([]);
    expect(await listNotes(session)).toEqual([]);
  });

  it('ends a long poll as a repeat when its lease expires', async () => {
    const { agent, clock, createWatch, reserve } = await createFixture();
    await createWatch(session);
    await reserve(session);
    const poll = agent('inbox.wait', { session, consumer: 'hook', timeout_ms: 50_000 });
    await agent('inbox.wait', { timeout_ms: 0 });
    clock.advance(10 * SECOND);
    expect((await poll).items).toMatchObject([{ seq: 1, repeat: true }]);
  });

  it('is not a repeat after it is released', async () => {
    const { agent, createWatch, reserve, listUnreadItems } = await createFixture();
    await createWatch(session);
    await agent('inbox.release', { session, ...(await reserve(session)) });
    const [item] = await listUnreadItems({ session });
    expect(item.seq).toBe(1);
    expect(item.repeat).toBeUndefined();
  });

  it('is not released by the consumer whose lease expired', async () => {
    const { agent, clock, createWatch, reserve, listNotes } = await createFixture();
    await createWatch(session);
    const expiredReservation = await reserve(session);
    clock.advance(10 * SECOND);
    await reserve(session);
    await agent('inbox.release', { session, ...expiredReservation });
    expect(await listNotes(session)).toEqual([]);
  });
});

describe('ownership', () => {
  it('offers the item of a watch with no session to no session', async () => {
    const { createWatch, listNotes } = await createFixture();
    await createWatch(undefined);
    expect(await listNotes('a')).toEqual([]);
    expect(await listNotes(undefined, 'command')).toEqual(['note 0']);
  });

  it('offers a command with no session only what was asked for in its own worktree', async () => {
    const heed = await createFixture();
    const createWatch = (n, fields) => heed.createBundledWatch('probe', { n }, { note: `note ${n}`, ...fields });
    const listNotes = async (worktree, filter) =>
      (await heed.listUnreadItems({ worktrees: worktree && [worktree], consumer: 'command', ...filter })).map(
        (item) => item.note ?? 'orphan',
      );
    const { flow_id } = await createWatch(1, { worktree: '/one' });
    await createWatch(2, { worktree: '/two' });
    await createWatch(3, { worktree: '/one' });
    const sharedWatch = await createWatch(3, { worktree: '/two' });
    await heed.operator('flow.check', { flow_id: sharedWatch.flow_id });
    await heed.takeTurn('a', '/one');
    await createWatch(4, { session: 'a' });
    await heed.closeSession('a');

    expect(await listNotes('/one')).toEqual(['note 1', 'note 3', 'note 3', 'orphan']);
    expect(await listNotes('/two')).toEqual(['note 2', 'note 3']);
    expect(await listNotes(undefined)).toHaveLength(5);
    expect(await listNotes('/two', { flow_id })).toEqual(['note 1']);
  });

  it('gives each worktree whose shell set one watch its own notice, with or without the id', async () => {
    const { agent, operator, createBundledWatch } = await createFixture();
    const directories = Array.from({ length: 3 }, () => createTempDirectory());
    for (const directory of directories) createTestRepo(directory);
    const [first, second, third] = directories;
    let flow_id;
    for (const worktree of directories)
      ({ flow_id } = await createBundledWatch('probe', { n: 1 }, { note: worktree, worktree }));
    const takeNotes = async (workingDirectory, watchId?) => {
      const { items, reservation } = await waitForNotices(agent, { workingDirectory, watchId, timeoutMs: 0 });
      await acknowledgeItems(agent, reservation);
      return items.map(({ note }) => note);
    };
    await operator('flow.check', { flow_id });

    expect(await takeNotes(second, flow_id)).toEqual([second]);
    expect(await takeNotes(second, flow_id)).toEqual([]);
    expect(await takeNotes(first)).toEqual([first, first]);
    expect(await takeNotes(third)).toEqual([third]);
    expect(await takeNotes(third)).toEqual([]);

    await operator('flow.check', { flow_id });
    await agent('session.open', { session: 'chat', worktree: third });
    await agent('session.claim', { session: 'chat', flow_ids: [flow_id] });
    expect((await agent('inbox.wait', { session: 'chat', timeout_ms: 0 })).items).toMatchObject([{ note: third }]);
    expect([await takeNotes(first, flow_id), await takeNotes(second), await takeNotes(third)]).toEqual([
      [first],
      [second],
      [],
    ]);
  });

  it("offers an unread item in its worktree's new path after a move", async () => {
    const heed = await createFixture();
    const countItems = async (worktree) =>
      (await heed.listUnreadItems({ worktrees: [worktree], consumer: 'command' })).length;
    await heed.createBundledWatch('probe', { n: 1 }, { worktree: '/old' });

    await heed.store.write((tx) => relocateWorktrees(tx, (path) => path.replace('/old', '/new')));

    expect([await countItems('/old'), await countItems('/new')]).toEqual([0, 1]);
  });

  it('keeps an unread item in its worktree when another worktree reopens the watch', async () => {
    const heed = await createFixture();
    const createWatch = (worktree) => heed.createBundledWatch('probe', { n: 1 }, { note: worktree, worktree });
    const listNotes = async (worktree) =>
      (await heed.listUnreadItems({ worktrees: worktree && [worktree], consumer: 'command' })).map((item) => item.note);
    const { flow_id } = await createWatch('/one');
    await heed.agent('flow.instance.end', { flow_id });
    await createWatch('/two');

    expect(await listNotes('/one')).toEqual(['/one']);
    expect(await listNotes('/two')).toEqual(['/two']);
  });

  it("offers the decision on a run with no session only in the run's worktree", async () => {
    const { submitStep, decideStep, listUnreadItems, root, run_id } = await createRunFixture([
      buildVerifiedStep('human_review'),
    ]);
    const listRunItems = async (worktree) =>
      (await listUnreadItems({ worktrees: worktree && [worktree], consumer: 'command' })).filter(
        (item) => item.run_id === run_id,
      );
    await submitStep();
    await decideStep();

    expect(await listRunItems('/two')).toEqual([]);
    expect(await listRunItems(root)).toMatchObject([{ kind: 'decision' }]);
  });

  it("does not offer a live session's item to a command with no session", async () => {
    const { createWatch, takeTurn, listNotes } = await createFixture();
    await takeTurn('a');
    await createWatch('a');
    expect(await listNotes(undefined, 'command')).toEqual([]);
  });

  it("leaves a session its item and its note when a command with no session waits for that session's watch", async () => {
    const { agent, createWatch, listNotes } = await createFixture();
    const { flow_id } = await createWatch('a');
    const { items, reservation } = await waitForNotices(agent, { watchId: flow_id, timeoutMs: 0 });
    await agent('inbox.ack', { seqs: reservation.seqs });
    expect(items.map((item) => item.note)).toEqual([undefined]);
    expect(await listNotes('a')).toEqual(['note 0']);
  });

  it('subscribes a session that waits for a watch with no session, and leaves the item to its owner too', async () => {
    const { agent, createWatch, listNotes } = await createFixture();
    const { flow_id } = await createWatch(undefined);
    const { items, reservation } = await waitForNotices(agent, { watchId: flow_id, session: 'a', timeoutMs: 0 });
    await agent('inbox.ack', { session: 'a', seqs: reservation.seqs });
    expect(items.map((item) => item.note)).toEqual([undefined]);
    expect(await listNotes(undefined, 'command')).toEqual(['note 0']);
  });

  it('gives a claiming session the items that arrived before its claim', async () => {
    const { agent, createWatch, listNotes } = await createFixture();
    const { flow_id } = await createWatch(undefined);
    await agent('session.claim', { session: 'a', flow_ids: [flow_id] });
    expect(await listNotes('a')).toEqual(['note 0']);
    expect(await listNotes(undefined, 'command')).toEqual([]);
  });

  it('notifies a session when a caller with no session ends its watch', async () => {
    const { agent, createWatch, listUnreadItems } = await createFixture();
    const { flow_id } = await createWatch('a');
    await agent('flow.instance.end', { flow_id });
    expect(await listUnreadItems({ session: 'a', after: 1 })).toMatchObject([{ kind: 'ended', action: 'wake' }]);
  });

  it('lets only one session reserve the item of a watch that a person set', async () => {
    const { operator, createWatch, reserve } = await createFixture();
    await createWatch(undefined, 0, operator);
    expect((await reserve('a')).seqs).toEqual([1]);
    expect((await reserve('b')).seqs).toEqual([]);
  });
});

describe('when a session has ended', () => {
  async function createEndedSessionFixture() {
    const heed = await createFixture();
    await heed.takeTurn('older');
    await heed.takeTurn('ended');
    await heed.takeTurn('elsewhere', '/two');
    await heed.createWatch('ended');
    await heed.closeSession('ended');
    return heed;
  }

  it('only one that started in its worktree after its last turn inherits', async () => {
    const { takeTurn, listNotes, listUnreadItems } = await createEndedSessionFixture();
    await takeTurn('resumed', '/one', { resumed: true });
    await takeTurn('heir');
    await takeTurn('later');
    await takeTurn('older');
    for (const session of ['older', 'elsewhere', 'resumed', 'later'])
      expect(await listNotes(session), session).toEqual([]);
    expect(await listUnreadItems({ session: 'heir' })).toMatchObject([{ note: 'note 0', inherited: true }]);
  });

  it('another is notified once of its unread items, without the note', async () => {
    const { takeTurn } = await createEndedSessionFixture();
    const listOrphans = async () => (await takeTurn('older', '/one', { report_orphans: true })).orphans;
    expect(await listOrphans()).toEqual([{ worktree: '/one', title: expect.any(String), count: 1 }]);
    expect(await listOrphans()).toEqual([]);
  });

  it('an heir that ends after reserving an item can still acknowledge it', async () => {
    const { agent, clock, takeTurn, reserve, closeSession, listNotes } = await createEndedSessionFixture();
    await takeTurn('heir');
    await reserve('heir');
    await closeSession('heir');
    await agent('inbox.ack', { session: 'heir', seqs: [1] });
    clock.advance(10 * SECOND);
    await takeTurn('next');
    expect(await listNotes('next')).toEqual([]);
  });

  it('resuming it takes its items back', async () => {
    const { takeTurn, listNotes } = await createEndedSessionFixture();
    await takeTurn('heir');
    await takeTurn('ended', '/one', { resumed: true });
    expect(await listNotes('heir')).toEqual([]);
    expect(await listNotes('ended')).toEqual(['note 0']);
  });
});

describe('a query applies its filters before its limit', () => {
  it('finds a wake item behind 5,000 silent items', async () => {
    const { agent, store, createWatch, listUnreadItems } = await createFixture();
    const content = { kind: 'digest', action: 'silent', title: 't', body: '', data: null, links: [] };
    const silentItem = { agentId: agent.id, watchId: null, incarnation: null, content, session: 'a' };
    await store.write((tx) =>
      storeItems(
        tx,
        Array.from({ length: 5000 }, () => silentItem),
        0,
      ),
    );
    await createWatch('a');
    expect(await listUnreadItems({ session: 'a', actions: ['wake'], limit: 1 })).toMatchObject([{ seq: 5001 }]);
    expect((await waitForNotices(agent, { session: 'a', timeoutMs: 0 })).items.at(-1).seq).toBe(5001);
  });

  it('finds an enabled watch among 20 that are disabled', async () => {
    const { agent, createWatch } = await createFixture();
    const watchIds = [];
    for (let n = 0; n <= 20; n++) watchIds.push((await createWatch('a', n)).flow_id);
    const enabledId = watchIds.toSorted().at(-1);
    for (const flow_id of watchIds) if (flow_id !== enabledId) await agent('flow.disable', { flow_id });
    expect((await agent('session.outlook', { session: 'a' })).watches).toMatchObject([{ flow_id: enabledId }]);
  });
});

it("keeps a watch's items from its session's hooks while a command holds them", async () => {
  const { agent, createWatch, listNotes } = await createFixture();
  const { flow_id } = await createWatch('a', 0);
  await createWatch('a', 1);
  const hold = { session: 'a', hold_id: 'hold', flow_id };
  await agent('inbox.hold', { ...hold, duration_ms: 60_000 });
  expect(await listNotes('a')).toEqual(['note 1']);
  await agent('inbox.hold', { ...hold, duration_ms: 0 });
  expect(await listNotes('a')).toEqual(['note 0', 'note 1']);
});

it('marks a result as outdated only for the session that has set its watch again', async () => {
  const { createWatch, listUnreadItems, operator } = await createFixture();
  const { flow_id } = await createWatch('a');
  await createWatch('b');
  await operator('flow.instance.end', { flow_id });
  await createWatch('a');
  const listEndedItems = async (session) => (await listUnreadItems({ session })).filter(({ kind }) => kind === 'ended');
  expect(await listEndedItems('a')).toMatchObject([{ outdated: true }]);
  expect((await listEndedItems('b')).map(({ outdated }) => outdated)).toEqual([undefined]);
});
