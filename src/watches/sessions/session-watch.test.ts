import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { createTestDaemon, getRefusal } from '../../../test/support/test-daemon.ts';
import { MINUTE } from '../../core/duration.ts';

async function createSessionFixture() {
  const heed = await createTestDaemon();
  const { agent, root, advanceClock } = heed;
  async function startTurn(session, fields = {}) {
    await advanceClock(1);
    await agent('session.open', { session, worktree: `${root}/${session}`, working: true, ...fields });
  }
  /** Ends the turn, and lets the watches of the session settle. */
  async function stopTurn(session) {
    await advanceClock(1);
    await agent('session.stop', { session });
    await advanceClock(MINUTE);
  }
  const watchSession = (session, target, until = 'idle') =>
    heed.createBundledWatch('session', { target, until }, { session });
  const getState = async (session) =>
    (await agent('session.list', {})).sessions.find((status) => status.session === session).state;
  for (const session of ['lead', 'worker', 'third']) await startTurn(session);
  return { ...heed, startTurn, stopTurn, watchSession, getState };
}

it('counts a turn from its start, also if its report waits for the store until after the stop', async () => {
  const { agent, store, clock, root, getState } = await createSessionFixture();
  const { promise: unlock, resolve } = Promise.withResolvers();
  const blockingWrite = store.write(() => unlock);
  const report = agent('session.open', { session: 'worker', worktree: root, working: true });
  await setImmediate();
  clock.advance(MINUTE);
  resolve(undefined);
  await Promise.all([blockingWrite, report]);
  await agent('session.stop', { session: 'worker', elapsed_ms: MINUTE / 2 });
  expect(await getState('worker')).toBe('idle');
});

it('is idle only once the target has stopped with no live watch and no unread notice', async () => {
  const heed = await createSessionFixture();
  const { agent, watchSession, stopTurn, advanceClock, listUnreadItems, getState, clock } = heed;
  await watchSession('lead', 'worker');
  const at = new Date(clock.now() + 5 * MINUTE).toISOString();
  await heed.createBundledWatch('time', { at }, { session: 'worker' });
  await stopTurn('worker');
  expect(await getState('worker')).toBe('waiting');

  await advanceClock(5 * MINUTE);
  await advanceClock(MINUTE);
  expect(await getState('worker')).toBe('waiting');

  const seqs = (await listUnreadItems({ session: 'worker' })).map(({ seq }) => seq);
  await agent('inbox.reserve', { session: 'worker', seqs, lease_ms: 1000 });
  await agent('inbox.ack', { session: 'worker', seqs });
  await advanceClock(MINUTE);
  expect(await getState('worker')).toBe('working');
  expect(await listUnreadItems({ session: 'lead' })).toEqual([]);

  await stopTurn('worker');
  expect(await heed.takeNextItem({ session: 'lead' })).toMatchObject({ outcome: 'met', data: { state: 'idle' } });
});

it('does not count a stop that is reported after the next turn has begun', async () => {
  const { agent, startTurn, advanceClock, getState } = await createSessionFixture();
  await advanceClock(5000);
  await startTurn('worker');
  await agent('session.stop', { session: 'worker', elapsed_ms: 1000 });
  expect(await getState('worker')).toBe('working');
});

it('meets a wait for closed and fails a wait for idle when the target ends during a turn', async () => {
  const { agent, watchSession, takeNextItem } = await createSessionFixture();
  await watchSession('lead', 'worker');
  await watchSession('third', 'worker', 'closed');
  await agent('session.close', { session: 'worker' });
  expect(await takeNextItem({ session: 'lead' })).toMatchObject({
    outcome: 'failed',
    title: 'The conversation worker has ended without finishing a turn',
  });
  expect(await takeNextItem({ session: 'third' })).toMatchObject({ outcome: 'met' });
});

it("notices that the target's process was killed", async () => {
  const { startTurn, watchSession, takeNextItem } = await createSessionFixture();
  const harness = spawn('sleep', ['60']);
  await startTurn('worker', { pid: harness.pid });
  expect((await watchSession('lead', 'worker', 'closed')).state).toBe('enabled');
  harness.kill('SIGKILL');
  await once(harness, 'exit');
  expect(await takeNextItem({ session: 'lead' })).toMatchObject({ outcome: 'met' });
});

it("refuses a circular wait, an unknown target and another agent's session, and creates nothing", async () => {
  const { agent, watchSession, addPrincipal, createBundledWatch } = await createSessionFixture();
  await (
    await addPrincipal('agent')
  )('session.open', { session: 'foreign', worktree: '/' });
  const { flow_id } = await watchSession('lead', 'worker');
  await watchSession('worker', 'third', 'closed');
  const set = createBundledWatch('all', { watches: flow_id }, { session: 'third' });
  expect((await getRefusal(set)).message).toContain('circular: worker waits for third');
  const getMessage = async (session, target) => (await getRefusal(watchSession(session, target))).message;
  expect(await getMessage('third', 'lead')).toContain('circular: lead waits for worker waits for third');
  expect(await getMessage('lead', 'lead')).toContain('itself');
  expect(await getMessage('lead', 'missing')).toContain('heed session list');
  expect(await getMessage('lead', 'foreign')).toContain('has no conversation foreign');
  expect((await agent('flow.list', {})).flows).toHaveLength(2);
});

it('refuses to add a conversation to a watch that waits for it, directly or through a set', async () => {
  const { agent, watchSession, createBundledWatch } = await createSessionFixture();
  const watch = await watchSession('lead', 'worker');
  const set = await createBundledWatch('all', { watches: watch.flow_id }, { session: 'lead' });
  const joinWatch = (session, { flow_id }) =>
    agent('session.claim', { session, flow_ids: [flow_id], additional: true });

  for (const target of [watch, set])
    expect((await getRefusal(joinWatch('worker', target))).message).toContain('itself');
  await joinWatch('third', watch);

  expect((await agent('flow.get', { flow_id: watch.flow_id })).sessions.toSorted()).toEqual(['lead', 'third']);
});
