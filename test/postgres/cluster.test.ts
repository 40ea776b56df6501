import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { toWorktreeSession } from '../../src/inbox/recipients.ts';
import { relocateWorktrees } from '../../src/inbox/relocate-worktrees.ts';
import { loadSubscribersByWatch } from '../../src/inbox/subscribers.ts';
import { buildDraft } from '../support/bundles.ts';
import { writeTestFile } from '../support/files.ts';
import { getRefusalCode, getRefusal, createTestDaemon } from '../support/test-daemon.ts';
import { buildVerifiedStep, createRunFixture } from '../support/runs.ts';
import { NOTIFY_SCRIPT } from '../support/templates.ts';
import { SITE_HOST, createSiteFixture } from '../support/web-fixtures.ts';

async function addSecondDaemon(heed) {
  return { ...heed, secondDaemon: await heed.joinCluster('daemon_second') };
}
const createClusterFixture = async () => addSecondDaemon(await createTestDaemon({ realTime: true }));

it.each([
  ['max_per_agent', 'agent'],
  ['max_live', 'template'],
])('never exceeds %s under 50 concurrent calls across three daemons', async (quota, scope) => {
  const heed = await createClusterFixture();
  const agents = [heed.agent, heed.secondDaemon.agent, (await heed.joinCluster('daemon_third')).agent];
  await heed.installTemplate({
    params: { n: { type: 'integer', min: 0, max: 99 } },
    template: { max_per_agent: 100, max_lifetime: '1d', [quota]: 7 },
  });
  const outcomes = await Promise.allSettled(
    Array.from({ length: 50 }, (_, n) => heed.instantiateWatch({ n }, {}, agents[n % 3])),
  );
  const refusals = outcomes.filter(({ status }) => status === 'rejected').map(({ reason }) => reason.toJSON());
  expect(refusals).toEqual(
    Array(43).fill(expect.objectContaining({ code: 'instance_limit_reached', detail: { limit: 7, scope } })),
  );
  expect((await heed.operator('flow.list')).flows).toHaveLength(7);
});

it('creates one watch for the same call on two daemons, and checks it once', async () => {
  const { installTemplate, instantiateWatch, agent, secondDaemon, waitUntilIdle, listUnreadItems } =
    await createClusterFixture();
  await installTemplate({}, NOTIFY_SCRIPT);
  const replies = await Promise.all(
    [agent, secondDaemon.agent, agent, secondDaemon.agent].map((caller) => instantiateWatch({}, {}, caller)),
  );
  await waitUntilIdle();
  expect(replies.filter((reply) => reply.new).length).toBe(1);
  expect((await listUnreadItems()).length).toBe(1);
});

it('refuses to set or dry-run a file watch on a daemon other than its own', async () => {
  const { createBundledWatch, root, secondDaemon, instantiateWatch } = await createClusterFixture();
  const path = join(root, 'flag');
  const { flow_id } = await createBundledWatch('file', { path });
  const refusal = await getRefusal(instantiateWatch({ path }, { template: 'file' }, secondDaemon.agent));
  expect(refusal.message).toContain('requires access to the machine of daemon_test');
  expect(await getRefusalCode(secondDaemon.agent('flow.dry_run', { flow_id }))).toBe('not_permitted');
});

it("relocates a shell's worktree only for the watches on the daemon's own host", async () => {
  const { createBundledWatch, root, secondDaemon, store } = await createClusterFixture();
  const { flow_id } = await createBundledWatch('file', { path: join(root, 'flag') }, { worktree: '/first' });
  await createBundledWatch('file', { path: join(root, 'flag') }, { worktree: '/second' });
  const relocate = (daemonStore) =>
    daemonStore.write(async (tx) => {
      await relocateWorktrees(tx, (path) => `/moved${path}`);
      const subscribers = (await loadSubscribersByWatch(tx, [flow_id])).get(flow_id);
      return Object.fromEntries(subscribers.map(({ worktree, session }) => [worktree, session]));
    });
  expect(Object.keys(await relocate(secondDaemon.store)).toSorted()).toEqual(['/first', '/second']);
  expect(await relocate(store)).toEqual({ '/moved/first': '', '/moved/second': toWorktreeSession('/moved/second') });
});

it('checks a file watch only on its own daemon, and wakes a wait on another', async () => {
  const { createBundledWatch, root, secondDaemon, takeNextItem, operator } = await createClusterFixture();
  const path = join(root, 'flag');
  const { flow_id } = await createBundledWatch('file', { path });

  await secondDaemon.operator('flow.disable', { flow_id });
  await takeNextItem();
  await secondDaemon.operator('flow.enable', { flow_id });
  expect((await secondDaemon.operator('flow.check', { flow_id })).state).toBe('succeeded');
  const nextItem = takeNextItem({ flow_id }, secondDaemon.agent);
  writeTestFile(path, 'x');
  expect((await nextItem).outcome).toBe('met');
  expect((await secondDaemon.operator('daemon.statistics')).checks.succeeded).toBe(0);
  expect((await operator('daemon.statistics')).checks.succeeded).toBeGreaterThan(1);
});

it('refuses to check a file watch while its daemon is stopped, and reports the reason', async () => {
  const { root, secondDaemon, operator, createBundledWatch, createWatch } = await createClusterFixture();
  const { flow_id } = await createWatch({ path: join(root, 'flag') }, { template: 'file' }, secondDaemon.agent);
  await secondDaemon.leave();
  await createBundledWatch('file', { path: join(root, 'other') });
  expect((await getRefusal(operator('flow.check', { flow_id }))).message).toContain('daemon_second, which is offline');
});

it("takes over the change triggers and expiry of a stopped daemon's watches", async () => {
  const { installTemplate, createWatch, secondDaemon, takeNextItem, listUnreadItems, agent } =
    await createClusterFixture();
  await installTemplate({ trigger: { schedule: { interval: '1h', on_change: true } } }, NOTIFY_SCRIPT);
  await installTemplate({ id: 'brief' });
  const { flow_id } = await createWatch({}, {}, secondDaemon.agent);
  await agent('inbox.ack', { seqs: (await listUnreadItems()).map(({ seq }) => seq) });
  const shortLivedWatch = await createWatch({}, { template: 'brief', expires_in: '2s' }, secondDaemon.agent);
  await secondDaemon.leave();
  expect((await takeNextItem({ flow_id })).data.trigger.kind).toBe('change');
  expect((await takeNextItem({ flow_id: shortLivedWatch.flow_id })).kind).toBe('expired');
});

it('ends a wait on one daemon when the watch is ended on another', async () => {
  const { installTemplate, createWatch, agent, secondDaemon } = await createClusterFixture();
  await installTemplate();
  const { flow_id } = await createWatch();
  const pendingWait = secondDaemon.agent('inbox.wait', { flow_id, timeout_ms: 55_000 });
  await agent('flow.instance.end', { flow_id });
  expect((await pendingWait).items).toEqual([]);
});

it("supersedes a session's waiter on another daemon", async () => {
  const { agent, secondDaemon } = await createClusterFixture();
  const olderWait = agent('inbox.wait', { session: 's', waiter: 1, timeout_ms: 55_000 });
  await secondDaemon.agent('inbox.wait', { session: 's', waiter: 2, timeout_ms: 0 });
  expect((await olderWait).superseded).toBe(true);
});

it('shares secrets with a daemon that has the key, and sends each notice once', async () => {
  const { operator, agent, secondDaemon, site, home } = await addSecondDaemon(await createSiteFixture());
  await secondDaemon.operator('notify.set', { url: `https://${SITE_HOST}/hook` });
  await expect.poll(() => site.requests.length).toBe(1);
  expect((await getRefusal(operator('credential.set', { name: 'x', secret: 'long enough' }))).message).toContain(
    'Copy secrets.key',
  );
  cpSync(join(secondDaemon.home, 'secrets.key'), join(home, 'secrets.key'));
  await agent('procedure.propose', { ...buildDraft(), intent: 'x' });
  await expect.poll(() => agent('notify.status')).toMatchObject({ host: SITE_HOST, waiting: 0 });
  expect(site.requests).toHaveLength(2);
});

it("verifies a run's tests only on its own daemon, and accepts its sign-off on any", async () => {
  const { secondDaemon, run_id, verifyTests, submitStep, getStepState, getRun } = await addSecondDaemon(
    await createRunFixture([buildVerifiedStep('test_pass', { command: ['true'] }), buildVerifiedStep('human_review')]),
  );
  expect((await getRefusal(secondDaemon.agent('run.verify', { run_id, exit_code: 0 }))).message).toContain(
    'requires access to the machine of daemon_test',
  );
  await verifyTests();
  await submitStep();
  const pendingWait = secondDaemon.agent('run.get', { run_id, wait_ms: 55_000 });
  await secondDaemon.operator('tray.decide', { id: (await getStepState(1)).waiting.proposal_id, approve: true });
  expect((await pendingWait).run.step_states[1].proof).toBe('reviewed');
  await expect.poll(async () => (await secondDaemon.agent('run.get', { run_id })).run.status).toBe('done');
  expect((await getRun()).run.step_states[0].stale).toBeUndefined();
});
