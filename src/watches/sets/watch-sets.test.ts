import { describe, expect, it } from 'vitest';
import { buildVerifiedStep, createRunFixture } from '../../../test/support/runs.ts';
import { createTestDaemon, getRefusal } from '../../../test/support/test-daemon.ts';
import { HOUR, MINUTE } from '../../core/duration.ts';

const MEMBER_SCRIPT = `
  const outcome = trigger.event?.body;
  if (outcome === 'throw') throw new Error('broken');
  if (!outcome) return;
  await sink.digest(self.agent_id, { title: params.name + ' is done', body: 'output of ' + params.name });
  await sink.wait.resolve(outcome);
  await instance.end();`;

async function createSetFixture() {
  const heed = await createTestDaemon();
  await heed.installTemplate(
    {
      trigger: { events: [{ module: 'ci', name: 'build', version: 1, match: { name: '$params.name' } }] },
      sinks: [{ agent: '$self', digest_max: 'wake' }, { kind: 'wait' }],
      params: { name: { type: 'string', max_bytes: 20 } },
    },
    MEMBER_SCRIPT,
  );
  const addMember = async (name, overrides) =>
    (await heed.createWatch({ name }, { session: 'a', ...overrides })).flow_id;
  async function finishMember(name, outcome) {
    await heed.publishEvents([{ headers: { name }, body: outcome }]);
    await heed.waitUntilIdle();
  }
  function createSet(mode, memberIds, { failOn = [], ...overrides } = {}) {
    const params = { watches: memberIds.join('\n'), fail_on: failOn.join('\n') };
    return heed.createBundledWatch(mode, params, { session: 'a', ...overrides });
  }
  /** Returns the unread items of `session`, once the set has had its check. */
  async function listItems(set, session = 'a') {
    await heed.waitForCheck(set.flow_id);
    return heed.listUnreadItems({ session });
  }
  const getState = async (flow_id) => (await heed.agent('flow.get', { flow_id })).state;
  return { ...heed, addMember, finishMember, createSet, listItems, getState };
}

describe('all', () => {
  it("wakes once, with each member's result and note, also across a restart", async () => {
    const { addMember, finishMember, createSet, listItems, restartDaemon } = await createSetFixture();
    const set = await createSet('all', [await addMember('one', { note: 'then merge' }), await addMember('two')]);
    await finishMember('one', 'met');
    await restartDaemon();
    expect(await listItems(set)).toEqual([]);

    await finishMember('two', 'met');
    const items = await listItems(set);
    expect(items).toMatchObject([{ flow_id: set.flow_id, outcome: 'met' }]);
    expect(items[0].body).toMatch(/\[met] one is done.*Your note: then merge.*\[met] two is done.*output of two/s);
  });

  it("leaves the notice and the subscription of another worktree's shell", async () => {
    const { addMember, finishMember, createSet, waitForCheck, listUnreadItems } = await createSetFixture();
    const [first, second] = ['/first', '/second'].map((worktree) => ({ session: undefined, worktree }));
    const memberIds = [await addMember('one', first), await addMember('two', first)];
    for (const name of ['one', 'two']) await addMember(name, second);
    const set = await createSet('all', memberIds, second);
    await finishMember('one', 'failed');
    await waitForCheck(set.flow_id);
    await finishMember('two', 'met');
    const listWatchIds = async ({ worktree }) =>
      (await listUnreadItems({ worktrees: [worktree], consumer: 'command' })).map(({ flow_id }) => flow_id);
    expect(await listWatchIds(first)).toEqual(memberIds);
    expect(await listWatchIds(second)).toEqual([set.flow_id]);
  });

  it("fails at the first failure, and ends only the caller's subscriptions", async () => {
    const { addMember, finishMember, createSet, listItems, getState } = await createSetFixture();
    const memberIds = [await addMember('one'), await addMember('shared'), await addMember('own')];
    await addMember('one', { session: 'b' });
    await addMember('shared', { session: 'b' });
    const set = await createSet('all', memberIds);
    await finishMember('one', 'failed');
    expect(await listItems(set)).toMatchObject([{ outcome: 'failed', title: 'One of 3 has failed: one is done' }]);
    expect(await Promise.all(memberIds.map(getState))).toEqual(['ended', 'enabled', 'ended']);

    await finishMember('shared', 'met');
    expect(await listItems(set)).toHaveLength(1);
    expect((await listItems(set, 'b')).map((item) => item.title)).toEqual(['one is done', 'shared is done']);
  });

  it('counts a member that expires or is ended as failed', async () => {
    const { agent, addMember, createSet, listItems, advanceClock } = await createSetFixture();
    const endedId = await addMember('ended');
    const firstSet = await createSet('all', [endedId]);
    await agent('flow.instance.end', { flow_id: endedId, session: 'a' });
    expect(await listItems(firstSet)).toMatchObject([{ outcome: 'failed', data: { watches: { [endedId]: 'ended' } } }]);

    const secondSet = await createSet('all', [await addMember('expired', { expires_in: '1h' })]);
    await advanceClock(HOUR);
    expect((await listItems(secondSet)).slice(1)).toMatchObject([
      { outcome: 'failed', title: expect.stringContaining('has expired') },
    ]);
  });

  it('keeps the result of a member that is set again, until the set itself is set again', async () => {
    const { addMember, finishMember, createSet, listItems, waitForCheck } = await createSetFixture();
    const memberIds = [await addMember('one'), await addMember('two'), await addMember('three')];
    const set = await createSet('all', memberIds);
    await finishMember('one', 'met');
    await addMember('one');
    await finishMember('two', 'met');
    expect((await waitForCheck(set.flow_id)).result).toBe(`waiting for ${memberIds[2]}`);

    await createSet('all', memberIds);
    await finishMember('three', 'met');
    expect((await listItems(set)).filter((item) => item.flow_id === set.flow_id)).toEqual([]);
    expect((await waitForCheck(set.flow_id)).result).toBe(`waiting for ${memberIds[0]}`);
  });

  it('includes a member that finished earlier, with its age, in place of its unread notice', async () => {
    const { addMember, finishMember, createSet, listItems, advanceClock } = await createSetFixture();
    const memberId = await addMember('one');
    await finishMember('one', 'met');
    await advanceClock(3 * HOUR);
    const set = await createSet('all', [memberId]);
    expect(await listItems(set)).toMatchObject([{ flow_id: set.flow_id, body: expect.stringContaining('3h ago') }]);
  });

  it('says that it is failing while a member is disabled', async () => {
    const { agent, addMember, createSet, listItems, advanceClock } = await createSetFixture();
    const memberId = await addMember('one');
    const set = await createSet('all', [memberId]);
    await agent('flow.disable', { flow_id: memberId });
    for (let minute = 0; minute < 3; minute++) await advanceClock(MINUTE);
    expect((await listItems(set)).at(-1)).toMatchObject({
      flow_id: set.flow_id,
      kind: 'failing',
      body: expect.stringContaining(`${memberId} is disabled`),
    });
  });
});

describe('any', () => {
  it.each(['met', 'failed'])('takes the first outcome when that is %s', async (outcome) => {
    const { addMember, finishMember, createSet, listItems, getState } = await createSetFixture();
    const memberIds = [await addMember('one'), await addMember('two')];
    const set = await createSet('any', memberIds);
    await finishMember('two', outcome);
    expect(await listItems(set)).toMatchObject([{ outcome, title: 'First of 2: two is done' }]);
    expect(await getState(memberIds[0])).toBe('ended');
  });

  it("ends a nested set together with that set's members", async () => {
    const { addMember, finishMember, createSet, listItems, getState } = await createSetFixture();
    const innerIds = [await addMember('one'), await addMember('two')];
    const set = await createSet('any', [(await createSet('all', innerIds)).flow_id, await addMember('three')]);
    await finishMember('one', 'met');
    await finishMember('three', 'met');
    expect(await listItems(set)).toMatchObject([{ flow_id: set.flow_id }]);
    expect(await getState(innerIds[1])).toBe('ended');
  });

  it('leaves a member that another shell is waiting for', async () => {
    const { addMember, finishMember, createSet, listItems, takeNextItem } = await createSetFixture();
    const memberIds = [await addMember('one', { session: undefined }), await addMember('two', { session: undefined })];
    const otherShellItem = takeNextItem({ flow_id: memberIds[1] });
    const set = await createSet('any', memberIds, { session: undefined });
    await finishMember('one', 'met');
    await listItems(set);
    await finishMember('two', 'met');
    expect(await otherShellItem).toMatchObject({ title: 'two is done' });
  });

  it('works for a shell with no session, and leaves a conversation its own notice', async () => {
    const { addMember, finishMember, createSet, listItems, listUnreadItems } = await createSetFixture();
    const memberId = await addMember('one', { session: undefined });
    await addMember('one', { session: 'b' });
    const set = await createSet('any', [memberId], { session: undefined });
    await finishMember('one', 'met');
    expect(await listItems(set, 'b')).toMatchObject([{ flow_id: memberId }]);
    expect(await listUnreadItems({ consumer: 'command' })).toMatchObject([{ flow_id: set.flow_id }]);
  });
});

describe('fail_on', () => {
  it('fails the set with any outcome', async () => {
    const { addMember, finishMember, createSet, listItems } = await createSetFixture();
    const set = await createSet('all', [await addMember('healthy')], { failOn: [await addMember('server')] });
    await finishMember('server', 'met');
    expect(await listItems(set)).toMatchObject([
      {
        outcome: 'failed',
        title: 'The set has failed: server is done',
        body: expect.stringContaining('output of server'),
      },
    ]);
  });

  it('still reports an outcome that follows the set being met', async () => {
    const { addMember, finishMember, createSet, listItems } = await createSetFixture();
    const set = await createSet('all', [await addMember('healthy')], { failOn: [await addMember('server')] });
    await finishMember('healthy', 'met');
    await listItems(set);
    await finishMember('server', 'failed');
    expect(await listItems(set)).toMatchObject([{ flow_id: set.flow_id, outcome: 'met' }, { title: 'server is done' }]);
  });
});

it.each(['ended', 'expired'])("delivers the members' notices if the set has %s first", async (phase) => {
  const { agent, addMember, finishMember, createSet, listItems, advanceClock } = await createSetFixture();
  const set = await createSet('all', [await addMember('one'), await addMember('two')], { expires_in: '1h' });
  await finishMember('one', 'met');
  await (phase === 'ended' ? agent('flow.instance.end', { flow_id: set.flow_id, session: 'a' }) : advanceClock(HOUR));
  await finishMember('two', 'failed');
  const memberItems = (await listItems(set)).filter((item) => item.flow_id !== set.flow_id);
  expect(memberItems.map(({ title, repeat }) => [title, repeat])).toEqual([
    ['one is done', undefined],
    ['two is done', undefined],
  ]);
});

it('refuses a watch that cannot be a member, and creates nothing', async () => {
  const heed = await createSetFixture();
  const { agent, addMember, createSet } = heed;
  const ownId = await addMember('own', { note: 'read the log of run_1' });
  const foreignId = (await heed.instantiateWatch({ name: 'x' }, {}, await heed.addPrincipal('agent'))).flow_id;
  const intervalId = (await heed.createBundledWatch('interval', { every: '1h' })).flow_id;
  const getMessage = async (...args) => (await getRefusal(createSet('all', ...args))).message;

  expect(await getMessage([ownId, foreignId])).toContain(`${foreignId} is not one of your watches`);
  expect(await getMessage([ownId, 'missing'])).toContain('missing is not one of your watches');
  expect(await getMessage([intervalId])).toContain('never has an outcome');
  expect(await getMessage([ownId], { failOn: [ownId] })).toContain('both');
  expect(await getMessage([])).toContain('1 to 50');
  expect((await agent('flow.list', {})).flows).toHaveLength(2);
});

it("refuses a step's proof as a member", async () => {
  const heed = await createRunFixture([
    buildVerifiedStep('artifact_exists', { watch: 'file', params: { path: 'out' } }),
  ]);
  const { flow_id } = (await heed.submitStep()).run.step_states[0].waiting;
  expect((await getRefusal(heed.createBundledWatch('all', { watches: flow_id }))).message).toContain('proves a step');
});
