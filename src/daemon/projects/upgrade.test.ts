import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { getRefusalCode, getRefusal } from '../../../test/support/test-daemon.ts';
import { startUpgradedDaemon } from '../../../test/support/upgraded-daemon.ts';
import { UPGRADE_WARNING } from '../../contract/directory-bounds.ts';

const session = 'one';

async function upgradeReleasedHome() {
  const { heed, home, operator } = await startUpgradedDaemon();
  const [agentA, agentB] = [home.projectA, home.projectB].map(({ agent_id }) => heed.createCaller('agent', agent_id));
  const getWatch = async (agent, path) =>
    (await agent('flow.list')).flows.find(({ params }) => params.path === path && params.until === 'contains');
  const createFileWatch = async (agent, path, version) => {
    const newest = (await agent('package.list')).packages.find((listed) => listed.package === 'file');
    const params = { path, until: 'contains', text: 'SECRET' };
    return heed.instantiateWatch(params, { template: 'file', version: version ?? newest.version }, agent);
  };
  const approveCard = async (title) => {
    const { id } = (await operator('tray.list')).items.find((item) => item.title.startsWith(title));
    await operator('tray.decide', { id, approve: true });
  };
  return { heed, ...home, agentA, agentB, operator, getWatch, createFileWatch, approveCard };
}

it("rejects another project's files and logs on every stored template version, with no approval", async () => {
  const { heed, agentA, projectB, createFileWatch } = await upgradeReleasedHome();
  for (const version of [2, 3])
    for (const path of [join(projectB.path, '.env'), join(heed.baseDirectory, 'code/b-topic/.env'), projectB.log])
      expect(await getRefusalCode(createFileWatch(agentA, path, version)), `${path} v${version}`).toBe(
        'param_out_of_bounds',
      );
});

it('ends the live watches on another project, each with the command that allows it', async () => {
  const { heed, agentA, projectB } = await upgradeReleasedHome();
  const notices = (await heed.listUnreadItems({ session }, agentA)).filter(({ kind }) => kind === 'ended');
  const expectedPaths = [join(projectB.path, '.env'), join(heed.baseDirectory, 'code/b-topic/build.log'), projectB.log];
  expect(notices.map(({ data }) => data.params.path).toSorted()).toEqual(expectedPaths.toSorted());
  for (const { body } of notices) expect(body).toContain(`heed allow ${projectB.path}`);
});

it("continues the live watches on a project's own files, worktree and logs, and on a shared root", async () => {
  const { heed, agentA, agentB, operator, projectA, getWatch } = await upgradeReleasedHome();
  for (const [agent, path] of [
    [agentA, join(projectA.path, 'own.log')],
    [agentA, join(heed.baseDirectory, 'shared/deploy.log')],
    [agentA, projectA.log],
    [agentB, join(heed.baseDirectory, 'code/b-topic/build.log')],
  ]) {
    const { flow_id } = await getWatch(agent, path);
    appendFileSync(path, 'DONE LATER\n');
    expect((await heed.takeNextItem({ flow_id }, agent)).outcome, path).toBe('met');
    expect((await operator('flow.get', { flow_id })).incarnation).toBe(1);
  }
});

it('keeps the unread item', async () => {
  const { heed, agentA } = await upgradeReleasedHome();
  expect((await heed.listUnreadItems({ session }, agentA))[0]).toMatchObject({ outcome: 'met', title: '.env exists' });
});

it('continues the open run, and rejects evidence from another project', async () => {
  const { heed, agentA, projectA, projectB, tables } = await upgradeReleasedHome();
  const { run_id } = tables.runs[0];
  const advance = (evidence_ref) => agentA('run.advance', { run_id, to_status: 'done', evidence_ref });
  expect((await getRefusal(advance(`file:${projectB.path}/.env`))).message).toContain('belongs to another project');
  expect((await advance(`file:${projectA.path}/.env`)).run.step_states[0].status).toBe('done');
  await heed.waitUntilIdle();
});

it('grants a pending request only to the project that submitted it', async () => {
  const { heed, agentA, agentB, createFileWatch, approveCard } = await upgradeReleasedHome();
  const path = join(heed.baseDirectory, 'requested/build.log');
  await approveCard('Let watches reach');
  expect((await createFileWatch(agentA, path)).new).toBe(true);
  expect(await getRefusalCode(createFileWatch(agentB, path))).toBe('param_out_of_bounds');
});

it('ends a watch on a stored version when its shared root is removed', async () => {
  const { heed, operator } = await upgradeReleasedHome();
  expect((await operator('bounds.remove', { roots: [join(heed.baseDirectory, 'shared')] })).ended_watches).toBe(1);
});

it('warns about the pending upgrade until its card is approved', async () => {
  const { agentA, projectA, createFileWatch, approveCard } = await upgradeReleasedHome();
  const path = join(projectA.path, 'new.log');
  expect((await createFileWatch(agentA, path)).warning).toBe(UPGRADE_WARNING);
  expect(await agentA('package.upgrade_status')).toEqual({ is_pending: true });
  await approveCard('Upgrade the bundled templates');
  expect(await createFileWatch(agentA, path)).not.toHaveProperty('warning');
  expect(await agentA('package.upgrade_status')).toEqual({ is_pending: false });
});

it('allows a later worktree once the upgrade is approved, and names that card until then', async () => {
  const { heed, agentA, projectA, createFileWatch, approveCard } = await upgradeReleasedHome();
  projectA.git('worktree', 'add', '../a-topic');
  const path = join(heed.baseDirectory, 'code/a-topic/build.log');
  expect((await getRefusal(createFileWatch(agentA, path))).message).toContain('heed tray');
  await approveCard('Upgrade the bundled templates');
  expect((await createFileWatch(agentA, path)).new).toBe(true);
});
