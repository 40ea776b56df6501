import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, vi } from 'vitest';
import { createTestDaemon, getRefusalCode } from '../../test/support/test-daemon.ts';
import { DAY, MINUTE } from '../core/duration.ts';
import { pruneSessions } from './sessions.ts';
import { pruneTasks } from './tasks.ts';

const SCRIPT = `
  const outcome = trigger.event?.body;
  if (!outcome) return;
  await sink.digest(self.agent_id, { title: 'it has ' + outcome, body: '' });
  await sink.wait.resolve(outcome);
  await instance.end();`;

/** Session `a` has set a watch, which an event finishes, and has a task for it. */
async function createFixture(taskFields = {}) {
  const heed = await createTestDaemon();
  const { agent } = heed;
  await heed.installTemplate({ trigger: { events: [{ module: 'ci', name: 'build', version: 1 }] } }, SCRIPT);
  const setWatch = (session = 'a') => heed.createWatch({}, { session, note: `note of ${session}` });
  const createTask = async ({ flow_id, incarnation }, fields) =>
    (await agent('task.create', { flow_id, incarnation, session: 'a', ...fields })).task_id;
  const watch = await setWatch();
  const taskId = await createTask(watch, taskFields);
  return {
    ...heed,
    flow_id: watch.flow_id,
    taskId,
    setWatch,
    createTask,
    getTask: (fields, caller = agent) => caller('task.get', { task_id: taskId, session: 'a', ...fields }),
    listHookItems: (session = 'a') => heed.listUnreadItems({ session, consumer: 'hook' }),
    async finishWatch(outcome = 'met') {
      await heed.publishEvents([{ body: outcome }]);
      await heed.waitUntilIdle();
    },
    openSession(session, fields) {
      heed.clock.advance(1);
      return agent('session.open', { session, worktree: '/one', ...fields });
    },
  };
}

it('completes with the outcome, which no hook gets, and repeats its answer after a restart', async () => {
  const { agent, getTask, finishWatch, listHookItems, restartDaemon } = await createFixture();
  expect((await getTask()).state).toBe('working');
  await finishWatch();
  await restartDaemon();
  expect(await listHookItems()).toEqual([]);

  const { reserved_until: _reservedUntil, ...task } = await getTask();
  expect(task).toMatchObject({ state: 'completed', result: { status: 'done', items: [{ note: 'note of a' }] } });
  expect(await agent('inbox.ack', { session: 'a', seqs: task.seqs })).toEqual({ acknowledged: 1 });
  await restartDaemon();
  expect(await getTask()).toMatchObject(JSON.parse(JSON.stringify(task)));
});

it('leaves the outcome to hooks once polling stops, and then does not deliver it again', async () => {
  const { agent, getTask, finishWatch, listHookItems, openSession } = await createFixture();
  await finishWatch();
  await expect.poll(() => listHookItems(), { interval: 500 }).toHaveLength(1);
  const [{ seq }] = await listHookItems();
  await openSession('a', { resumed: true });
  expect(await listHookItems()).toEqual([]);

  await agent('inbox.reserve', { session: 'a', seqs: [seq], lease_ms: MINUTE });
  expect((await getTask()).state).toBe('working');
  await agent('inbox.ack', { session: 'a', seqs: [seq] });
  expect((await getTask()).result).toMatchObject({ status: 'done', was_delivered: true });
});

it('ends an open poll with an outcome that a set would withhold', async () => {
  const { flow_id, createBundledWatch, getTask, finishWatch } = await createFixture();
  const otherWatch = await createBundledWatch('time', { at: '2028-01-01T00:00:00Z' }, { expires_in: '360d' });
  await createBundledWatch('all', { watches: `${flow_id}\n${otherWatch.flow_id}` }, { session: 'a' });
  const poll = getTask({ wait_ms: 30_000 });
  await finishWatch();
  expect((await poll).result).toMatchObject({ status: 'done', items: [{ note: 'note of a' }], was_delivered: false });
});

it('offers the outcome again if its result is never acknowledged', async () => {
  const { getTask, finishWatch, listHookItems, clock } = await createFixture();
  await finishWatch();
  await getTask();
  clock.advance(MINUTE);
  await expect.poll(() => listHookItems(), { interval: 200 }).toMatchObject([{ outcome: 'met', repeat: true }]);
});

it.for([
  { status: 'failed', finish: ({ finishWatch }) => finishWatch('failed') },
  { status: 'expired', finish: ({ advanceClock }) => advanceClock(2 * DAY) },
  { status: 'timeout', finish: ({ advanceClock }) => advanceClock(2 * MINUTE) },
  { status: 'stopped', finish: ({ agent, flow_id }) => agent('flow.instance.end', { flow_id, session: 'a' }) },
])('completes with the status $status', async ({ status, finish }) => {
  const fixture = await createFixture({ lifetime_ms: MINUTE });
  await finish(fixture);
  expect((await fixture.getTask()).result.status).toBe(status);
});

it('waits for the notice of a watch whose expiry has passed and is not yet stored', async () => {
  const { clock, advanceClock, getTask } = await createFixture();
  vi.spyOn(clock, 'now').mockReturnValue(clock.now() + 2 * DAY);
  const poll = getTask({ wait_ms: 30_000 });
  await sleep(200);
  await advanceClock(2 * DAY);
  expect(await poll).toMatchObject({ seqs: [1], result: { status: 'expired', items: [{ note: 'note of a' }] } });
});

it('stops when its session leaves a watch that another session shares', async () => {
  const { agent, flow_id, setWatch, getTask } = await createFixture();
  await setWatch('b');
  await agent('flow.instance.end', { flow_id, session: 'a' });
  expect((await getTask()).result.status).toBe('stopped');
  expect(await agent('flow.get', { flow_id })).toMatchObject({ state: 'enabled', sessions: ['b'] });
});

it('does not report an outcome that arrives between leaving a shared watch and its next poll', async () => {
  const { agent, flow_id, setWatch, createTask, getTask, finishWatch } = await createFixture();
  const task_id = await createTask(await setWatch('b'), { session: 'b' });
  await agent('flow.instance.end', { flow_id, session: 'a' });
  await finishWatch();
  await setWatch('b');
  expect((await getTask()).result).toEqual({ status: 'stopped', items: [] });
  expect((await getTask({ task_id, session: 'b' })).result.status).toBe('done');
});

it('gets the outcome of its own incarnation only', async () => {
  const { agent, setWatch, createTask, getTask, finishWatch } = await createFixture();
  await finishWatch('failed');
  const task_id = await createTask(await setWatch());
  expect((await getTask({ task_id })).state).toBe('working');

  await agent('inbox.ack', { session: 'a', seqs: [1] });
  await finishWatch('met');
  expect((await getTask()).result).toMatchObject({ status: 'failed', was_delivered: true });
  expect((await getTask({ task_id })).result).toMatchObject({ status: 'done', items: [{ outcome: 'met' }] });
});

it('ends no watch and consumes no item when it is cancelled', async () => {
  const { agent, taskId, setWatch, getTask, finishWatch, listHookItems } = await createFixture();
  await setWatch('b');
  await agent('task.cancel', { task_id: taskId, session: 'a' });
  await finishWatch();
  expect(await getTask()).toMatchObject({ state: 'cancelled', result: null, seqs: [] });
  for (const session of ['a', 'b']) expect(await listHookItems(session)).toMatchObject([{ outcome: 'met' }]);
});

it('is visible only to its session, and to the heir of that session', async () => {
  const fixture = await createFixture();
  const { agent, store, flow_id, getTask, openSession, finishWatch, addPrincipal } = fixture;
  await openSession('a');
  await openSession('elsewhere', { worktree: '/two' });
  await openSession('heir');
  await finishWatch();
  const otherAgent = await addPrincipal('agent');
  expect(await getRefusalCode(getTask({}, otherAgent))).toBe('not_found');
  expect(await getRefusalCode(otherAgent('task.create', { flow_id, incarnation: 1 }))).toBe('not_found');
  expect(await getRefusalCode(agent('task.create', { flow_id, incarnation: 2 ** 31 }))).toBe('invalid_params');
  for (const session of ['heir', undefined]) expect(await getRefusalCode(getTask({ session }))).toBe('not_found');

  await agent('session.close', { session: 'a' });
  expect(await getRefusalCode(getTask({ session: 'elsewhere' }))).toBe('not_found');
  const { seqs } = await getTask({ session: 'heir' });
  await agent('inbox.ack', { session: 'heir', seqs });
  await store.write(pruneSessions);
  expect((await getTask({ session: 'heir' })).result.items).toMatchObject([{ outcome: 'met', inherited: true }]);
});

it('is retained while its watch is open, and for a week after it finishes', async () => {
  const { store, clock, getTask, finishWatch } = await createFixture();
  const pruneAfter = (days) => store.write((tx) => pruneTasks(tx, clock.now() + days * DAY));
  await pruneAfter(100);
  await finishWatch();
  await getTask();
  await pruneAfter(6);
  expect((await getTask()).state).toBe('completed');
  await pruneAfter(8);
  expect(await getRefusalCode(getTask())).toBe('not_found');
});
