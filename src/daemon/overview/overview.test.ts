import { describe, expect, it } from 'vitest';
import { buildDraft, buildStep } from '../../../test/support/bundles.ts';
import { createRunFixture } from '../../../test/support/runs.ts';
import { startUpgradedDaemon } from '../../../test/support/upgraded-daemon.ts';
import { createWaitFixture } from '../../../test/support/waits.ts';
import { DAY, HOUR, MINUTE } from '../../core/duration.ts';

async function createOverviewFixture() {
  const heed = await createWaitFixture();
  const openSession = (session, overrides = {}) =>
    heed.agent('session.open', { session, worktree: `${heed.root}/${session}`, ...overrides });
  async function stopSession(session) {
    heed.clock.advance(1);
    await heed.agent('session.stop', { session });
  }
  async function listProblems(caller = heed.operator) {
    const { problems, total } = await caller('overview.problems');
    expect(total).toBe(problems.length);
    return problems;
  }
  async function startRun(session, flow = {}) {
    await heed.saveProcedure(buildDraft(flow));
    return (await heed.agent('run.start', { flow_id: flow.flow_id ?? 'flow_release', session })).run.run_id;
  }
  const listConversations = async () => (await heed.operator('overview.conversations')).agents[0].conversations;
  await openSession('first', { harness: 'codex', working: true });
  await openSession('second');
  return Object.assign(heed, { openSession, stopSession, listProblems, startRun, listConversations });
}

describe('problems', () => {
  it('has a failed wait until its own conversation sets another, or a person dismisses it', async () => {
    const { setWait, listProblems, operator, root } = await createOverviewFixture();
    await setWait('a', 'failed', { session: 'first' });
    const secondId = await setWait('b', 'failed', { session: 'second' });
    expect(await listProblems()).toMatchObject([
      { kind: 'failed_wait', title: 'b is ready', detail: 'b has failed', worktree: `${root}/second` },
      { kind: 'failed_wait', title: 'a is ready', session: 'first' },
    ]);

    await setWait('c', 'none', { session: 'first' });
    expect(await listProblems()).toMatchObject([{ flow_id: secondId }]);

    await operator('overview.dismiss_wait', { flow_id: secondId });
    expect(await listProblems()).toEqual([]);

    await setWait('b', 'failed', { session: 'second' });
    expect(await listProblems()).toMatchObject([{ flow_id: secondId }]);
  });

  it('names each conversation that shared a failed wait, or its successor, until each has set another', async () => {
    const { setWait, listProblems, openSession, agent, root } = await createOverviewFixture();
    await agent('session.close', { session: 'first' });
    const flow_id = await setWait('a', 'failed', { session: 'first' });
    await agent('session.claim', { session: 'second', flow_ids: [flow_id], additional: true });
    expect(await listProblems()).toMatchObject([{ worktree: `${root}/second`, sessions: ['second', 'first'] }]);

    await openSession('third', { worktree: `${root}/first` });
    expect((await listProblems())[0].sessions.toSorted()).toEqual(['second', 'third']);

    await setWait('b', 'none', { session: 'second' });
    expect(await listProblems()).toMatchObject([{ flow_id, sessions: ['third'] }]);

    await setWait('c', 'none', { session: 'third' });
    expect(await listProblems()).toEqual([]);
  });

  it("keeps a conversation's unread notice when another's copy is dismissed", async () => {
    const heed = await createOverviewFixture();
    const flow_id = await heed.setWait('a', 'none', { session: 'first' });
    await heed.setWait('a', 'none', { session: 'second' });
    await heed.operator('flow.instance.end', { flow_id });
    await heed.advanceClock(6 * MINUTE);

    await heed.operator('overview.dismiss_notices', { agent_id: heed.agent.id, session: 'first', last_seq: 9 });

    expect(await heed.listProblems()).toMatchObject([{ kind: 'untaken_notice', session: 'second' }]);
  });

  it('has a blocked run whose conversation waits for something else', async () => {
    const heed = await createOverviewFixture();
    await heed.setWait('release', 'none', { session: 'first' });
    const run_id = await heed.startRun('first');
    await heed.stopSession('first');
    expect(await heed.listProblems()).toEqual([]);

    await heed.agent('run.advance', { run_id, to_status: 'blocked', reason: 'No access', session: 'first' });
    await heed.stopSession('first');
    expect(await heed.listProblems()).toMatchObject([{ kind: 'stalled_run', detail: 'Blocked: No access' }]);
  });

  it('has an idle run despite an earlier watch, and despite a later watch after four hours', async () => {
    const heed = await createOverviewFixture();
    const stalledRun = {
      kind: 'stalled_run',
      detail: 'Its conversation waits for a watch that is not part of the run.',
    };
    const waitOptions = { session: 'first', expires_in: '1d' };
    await heed.setWait('release', 'none', waitOptions);
    await heed.startRun('first');
    await heed.stopSession('first');
    await heed.advanceClock(HOUR);
    expect(await heed.listProblems()).toMatchObject([stalledRun]);

    await heed.setWait('build', 'none', waitOptions);
    await heed.stopSession('first');
    await heed.advanceClock(2 * HOUR);
    expect(await heed.listProblems()).toEqual([]);

    await heed.advanceClock(HOUR);
    expect(await heed.listProblems()).toMatchObject([stalledRun]);
  });

  it('has a stalled run whose conversation has only a notice that did not wake it', async () => {
    const heed = await createOverviewFixture();
    await heed.startRun('first');
    await heed.setWait('a', 'met', { session: 'first' });
    await heed.stopSession('first');
    await heed.advanceClock(HOUR);

    await heed.operator('overview.dismiss_notices', { agent_id: heed.agent.id, session: 'first', last_seq: 9 });

    expect(await heed.listProblems()).toMatchObject([{ kind: 'stalled_run', sessions: ['first'] }]);
  });

  it('has a failing watch until it is disabled, for those who may see it', async () => {
    const { setWait, listProblems, operator, addPrincipal } = await createOverviewFixture();
    const flow_id = await setWait('a', 'error');

    expect(await listProblems()).toMatchObject([{ kind: 'failing_watch', detail: expect.stringContaining('broke') }]);
    expect(await listProblems(await addPrincipal('editor'))).toEqual([]);

    await operator('flow.disable', { flow_id });
    expect(await listProblems()).toEqual([]);
  });

  it('has a notice that is unread for five minutes, until it is read or dismissed', async () => {
    const heed = await createOverviewFixture();
    await heed.setWait('a', 'met', { session: 'first' });
    await heed.setWait('b', 'met', { session: 'second' });
    await heed.setWait('c', 'met');
    await heed.agent('session.close', { session: 'second' });
    await heed.advanceClock(4 * MINUTE);
    expect(await heed.listProblems()).toEqual([]);

    await heed.advanceClock(2 * MINUTE);
    const problems = await heed.listProblems();
    expect(problems).toMatchObject([
      { kind: 'untaken_notice', session: null, title: 'c has met' },
      { session: 'second', detail: 'Its conversation has ended.' },
      { session: 'first', unread_count: 1 },
    ]);

    await heed.takeNextItem({ session: 'first' });
    await heed.operator('overview.dismiss_notices', { agent_id: heed.agent.id, session: 'second', last_seq: 3 });
    expect(await heed.listProblems()).toMatchObject([{ session: null }]);
    expect(await heed.listUnreadItems({ session: 'second' })).toHaveLength(1);
  });

  it('has a run that nothing will continue, within the scopes and vaults of the caller', async () => {
    const heed = await createOverviewFixture();
    const run_id = await heed.startRun('first');
    await heed.operator('vault.add', { vault_id: 'other' });
    await heed.advanceClock(HOUR);
    expect(await heed.listProblems()).toEqual([]);

    await heed.stopSession('first');
    expect(await heed.listProblems()).toMatchObject([
      { kind: 'stalled_run', title: 'Release', run: { run_id, ordinal: 1, step_count: 2, step_title: 'Prepare' } },
    ]);
    expect(await heed.listProblems(await heed.addPrincipal('viewer'))).toHaveLength(1);
    expect(await heed.listProblems(await heed.addPrincipal('viewer', { scopes: ['personal'] }))).toEqual([]);
    expect(await heed.listProblems(await heed.addPrincipal('viewer', { vaults: ['other'] }))).toEqual([]);

    await heed.agent('run.advance', { run_id, to_status: 'done', session: 'first' });
    await heed.advanceClock(DAY);
    expect(await heed.listProblems()).toEqual([]);
  });

  it('has a run whose signed change has been edited, until it is abandoned', async () => {
    const heed = await createRunFixture([
      buildStep('Review', { verification: { check: { patch: true } } }),
      buildStep('Merge'),
    ]);
    heed.writeProjectFile('a.txt', 'signed');
    await heed.submitStep();
    await heed.decideStep();
    heed.writeProjectFile('a.txt', 'edited afterwards');
    await heed.getRun();

    expect((await heed.operator('overview.problems')).problems).toMatchObject([
      { kind: 'stale_run', run: { ordinal: 1 } },
    ]);

    await heed.operator('run.abandon', { run_id: heed.run_id });
    expect((await heed.operator('overview.problems')).total).toBe(0);
  });
});

it("lists each conversation with its own watches and step, and an ended one's under its successor", async () => {
  const heed = await createOverviewFixture();
  await heed.setWait('a', 'none', { session: 'first' });
  await heed.setWait('b', 'none', { session: 'second' });
  await heed.setWait('c');
  await heed.startRun('second');
  await heed.stopSession('first');
  const stoppedAt = heed.clock.now();
  await heed.agent('session.close', { session: 'second' });

  expect(await heed.listConversations()).toMatchObject([
    { harness: 'codex', state: 'waiting', since: stoppedAt, watches: [{ summary: 'a is ready' }], run: null },
    { session: 'second', state: 'closed', watches: [{ summary: 'b is ready' }], run: { step_title: 'Prepare' } },
    { session: null, watches: [{ summary: 'c is ready' }] },
  ]);

  await heed.openSession('third', { worktree: `${heed.root}/second` });
  expect(await heed.listConversations()).toMatchObject([
    { session: 'first' },
    { session: 'third', watches: [{ summary: 'b is ready' }], run: { step_title: 'Prepare' } },
    { session: null, watch_count: 1 },
  ]);
});

it('pages the agents that have work, and omits the others', async () => {
  const { operator, addPrincipal, setWait } = await createOverviewFixture();
  await addPrincipal('agent', { name: 'a' });
  await setWait('b', 'none', {}, await addPrincipal('agent', { name: 'b' }));

  const firstPage = await operator('overview.conversations', { limit: 1 });
  const secondPage = await operator('overview.conversations', { limit: 1, cursor: firstPage.next_cursor });

  expect(firstPage.agents).toMatchObject([{ agent_name: 'project' }]);
  expect(secondPage).toMatchObject({ agents: [{ agent_name: 'b' }], next_cursor: null });
});

it('keeps each wait of the last day in the timeline, also when its watch is set again', async () => {
  const { setWait, operator, advanceClock } = await createOverviewFixture();
  await setWait('old', 'met');
  await advanceClock(DAY);
  await setWait('a', 'failed');
  await setWait('a', 'failed');
  await setWait('live');

  const { waits, is_truncated } = await operator('overview.timeline');

  expect(waits.map(({ summary, wait_status }) => `${summary}: ${wait_status}`)).toEqual([
    'live is ready: waiting',
    'a is ready: failed',
    'a is ready: failed',
  ]);
  expect(is_truncated).toBe(false);
  expect((await operator('overview.timeline', { limit: 1 })).is_truncated).toBe(true);
});

it('lists the open run that 0.1.0 stored, whose review and procedure versions open', async () => {
  const { heed, operator } = await startUpgradedDaemon();
  heed.clock.advance(5 * HOUR);

  const { problems } = await operator('overview.problems');
  const { vault_id, run_id } = problems.find(({ kind }) => kind === 'stalled_run').run;
  const { run, steps } = await operator('run.review', { vault_id, run_id });
  const { versions } = await operator('procedure.versions', { vault_id, flow_id: run.flow_id });

  expect(steps).toHaveLength(run.step_states.length);
  expect(versions).toMatchObject([{ version: run.flow_version, proposed_by: null, approved_by: null }]);
});
