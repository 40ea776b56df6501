import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { buildDraft } from '../../../../test/support/bundles.ts';
import { writeFiles } from '../../../../test/support/changes.ts';
import { createDirectory, createTestRepo } from '../../../../test/support/files.ts';
import { createTestDaemon } from '../../../../test/support/test-daemon.ts';
import { startUpgradedDaemon } from '../../../../test/support/upgraded-daemon.ts';
import { toAuthoringForm } from '../../format/authoring-form.ts';
import { listBundleWarnings } from '../../format/warnings.ts';
import { buildStarter, HOSTINGS, listStarterHeaders } from './build-starters.ts';

const command = ['make', 'check'];
const FIX_BUG = { flow_id: 'flow_fix_bug' };

const listChecks = ({ steps }) => steps.map(({ verification }) => verification.check);
const listStarterItems = async (operator, vaultId) =>
  (await operator('tray.list')).items.filter(
    ({ subject }) => subject.origin === 'starter' && subject.amendments[0].vault_id === vaultId,
  );
const listChangedIds = ({ subject }) => subject.amendments.map(({ flow_id }) => flow_id);

async function editProcedure({ agent, operator }, flow_id, version, editSteps) {
  const { state_id, ...bundle } = await agent('procedure.get', { flow_id });
  const { flow, steps } = toAuthoringForm(bundle);
  const draft = { flow: { ...flow, version }, steps: editSteps(steps), base_state_id: state_id, intent: 'an edit' };
  await operator('tray.decide', { id: (await agent('procedure.propose', draft)).proposal_id, approve: true });
}

const rewordSteps = (steps) => steps.map((step) => ({ ...step, trigger: 'Our own trigger.' }));

describe('a new project', () => {
  async function initializeProject({ remote, files = {}, isRepository = true, credential } = {}) {
    const heed = await createTestDaemon();
    const project = createDirectory(heed.baseDirectory, 'app');
    const repo = isRepository ? createTestRepo(project) : undefined;
    if (remote) repo.git('remote', 'add', 'origin', remote);
    if (credential) await heed.operator('credential.set', { name: credential, secret: 'a dummy token' });
    writeFiles(project, files);
    const { agent_id } = await heed.operator('project.init', { project, test_command: command });
    const agent = heed.createCaller('agent', agent_id);
    return { ...heed, agent, repo, getProcedure: (flow_id) => agent('procedure.get', { flow_id }) };
  }

  it.each([
    ['git@github.com:acme/app.git', undefined, 'gh pr create'],
    ['https://gitlab.com/acme/group/app.git', undefined, 'glab mr create'],
    ['git@git.example.com:acme/app.git', 'gitlab:git.example.com', 'glab mr create'],
  ])('gets red, green, CI, review and merge for the remote %s', async (remote, credential, expected) => {
    const bundle = await (await initializeProject({ remote, credential })).getProcedure('flow_fix_bug');
    expect(listChecks(bundle)).toMatchObject([
      { command, expect: 'failure' },
      { command },
      { watch: 'ci', params: { ignore: 'heed-report' } },
      { forge_approval: true },
      { watch: 'pr', params: { until: 'merged' } },
    ]);
    expect(bundle.steps[2].instruction).toContain(expected);
  });

  it.each([undefined, 'git@git.example.com:acme/app.git'])('gets no CI step for the remote %s', async (remote) => {
    const { getProcedure } = await initializeProject({ remote });
    expect(listChecks(await getProcedure('flow_ship_pr'))).toEqual([
      { command },
      { patch: true },
      { commit: 'merged' },
    ]);
  });

  it.each([
    [{}, 'CHANGELOG.md'],
    [{ 'NEWS.rst': 'a', 'Changes.txt': 'a' }, 'Changes.txt'],
    [{ 'changelog/1.md': 'a', 'docs/release-notes.md': 'a' }, 'docs/release-notes.md'],
  ])('checks the changelog among %j', async (files, path) => {
    const { getProcedure } = await initializeProject({ files });
    expect(listChecks(await getProcedure('flow_cut_release'))[0]).toEqual({ path, changed: true });
  });

  it.each([true, false])('can start each starter (a git repository: %s)', async (isRepository) => {
    const { agent } = await initializeProject({ isRepository });
    const inputsById = { flow_cut_release: { tag: 'v2.0.0' }, flow_cross_repo_change: { change: 'x' } };
    const { flows } = await agent('procedure.list');
    expect(flows).toHaveLength(6);
    for (const { flow_id } of flows)
      expect((await agent('run.start', { flow_id, inputs: inputsById[flow_id] })).run.flow_version).toBe('2.0.0');
  });

  it('is offered the variants for a remote that is added later, except in place of an edited starter', async () => {
    const heed = await initializeProject();
    expect((await heed.agent('procedure.starters')).proposal_ids).toEqual([]);
    await editProcedure(heed, 'flow_ship_pr', '2.0.1', rewordSteps);
    heed.repo.git('remote', 'add', 'origin', 'git@github.com:acme/app.git');
    await heed.restartDaemon();
    expect(await listStarterItems(heed.operator, 'app')).toEqual([]);

    const [id] = (await heed.agent('procedure.starters')).proposal_ids;
    expect((await listStarterItems(heed.operator, 'app')).map(listChangedIds)).toEqual([['flow_fix_bug']]);
    await heed.operator('tray.decide', { id, approve: true });
    expect(listChecks(await heed.getProcedure('flow_fix_bug'))).toMatchObject([
      { command },
      {},
      { watch: 'ci' },
      {},
      {},
    ]);
    expect((await heed.agent('procedure.starters')).proposal_ids).toEqual([]);
  });

  it("is offered nothing in place of its own procedure with a starter's id", async () => {
    const { agent, saveProcedure } = await createTestDaemon();
    await saveProcedure(buildDraft({ ...FIX_BUG, scope: 'project' }));
    expect((await agent('procedure.starters')).proposal_ids).toEqual([]);
  });
});

it('builds every variant with no placeholder and no warning', () => {
  for (const hosting of HOSTINGS)
    for (const testCommand of [command, undefined])
      for (const { flow_id } of listStarterHeaders()) {
        const bundle = buildStarter(flow_id, { hosting, testCommand, changelog: 'NEWS' });
        expect(JSON.stringify(bundle)).not.toMatch(/\$[A-Z]/);
        expect(listBundleWarnings(bundle)).toEqual([]);
      }
});

describe('a home of 0.1.0', () => {
  async function upgradeReleasedHome() {
    const { heed, home, operator } = await startUpgradedDaemon(({ projectA }) =>
      projectA.git('remote', 'add', 'origin', 'git@github.com:acme/a.git'),
    );
    const agent = heed.createCaller('agent', home.projectA.agent_id);
    const listItems = () => listStarterItems(operator, 'default');
    const decideItems = async (approve) => {
      for (const { id } of await listItems()) await operator('tray.decide', { id, approve });
    };
    const getVersion = async (flow_id) => (await agent('procedure.get', { flow_id })).flow.version;
    return { ...heed, ...home, agent, operator, listItems, decideItems, getVersion };
  }

  it('gets one proposal for each vault, and changes only on approval', async () => {
    const { operator, listItems, decideItems, getVersion, restartDaemon } = await upgradeReleasedHome();
    await restartDaemon();
    expect(await listItems()).toMatchObject([
      { title: 'Update 6 starter procedures in the project a', text: expect.stringContaining('on GitHub') },
    ]);
    expect(await listStarterItems(operator, 'b')).toMatchObject([{ text: expect.stringContaining('no remote') }]);
    expect(await getVersion('flow_fix_bug')).toBe('1.0.0');

    await decideItems(true);
    await restartDaemon();
    expect(await getVersion('flow_fix_bug')).toBe('2.0.0');
    expect(await listItems()).toEqual([]);
  });

  it('keeps the steps and checks of an open run', async () => {
    const { agent, tables, projectA, decideItems } = await upgradeReleasedHome();
    const [{ run_id }] = tables.runs;
    await decideItems(true);
    writeFiles(projectA.path, { 'notes.txt': 'the work\n' });
    const evidence_ref = `file:${join(projectA.path, 'notes.txt')}`;
    const { run, next } = await agent('run.advance', { run_id, to_status: 'done', evidence_ref });
    expect(run).toMatchObject({ flow_version: '1.0.0', step_states: [{ status: 'done' }, {}, {}, {}] });
    expect(next.newer_version).toBe('2.0.0');
  });

  it('is not offered a rejected release again, even after an edit', async () => {
    const heed = await upgradeReleasedHome();
    await heed.decideItems(false);
    await editProcedure(heed, 'flow_handover', '1.0.1', rewordSteps);
    await heed.restartDaemon();
    expect((await heed.agent('procedure.starters')).proposal_ids).toEqual([]);
    expect(await heed.listItems()).toEqual([]);
  });

  it('is not offered a deleted starter, or a version that it has deprecated', async () => {
    const { agent, operator, listItems, decideItems, restartDaemon } = await upgradeReleasedHome();
    const approve = async (proposal) => operator('tray.decide', { id: (await proposal).proposal_id, approve: true });
    await approve(agent('procedure.delete', { flow_id: 'flow_ship_pr', intent: 'unused' }));
    await restartDaemon();
    expect((await listItems()).flatMap(listChangedIds)).toHaveLength(5);

    await decideItems(true);
    await approve(agent('procedure.deprecate', { ...FIX_BUG, version: '2.0.0', intent: 'too strict' }));
    await restartDaemon();
    expect((await agent('procedure.starters')).proposal_ids).toEqual([]);
  });

  it("is not offered a starter that the vault's policy forbids", async () => {
    const { operator, listItems, restartDaemon } = await upgradeReleasedHome();
    await operator('vault.policy', { vault_id: 'default', forbid_kinds: ['test_pass'] });
    await restartDaemon();
    expect((await listItems()).flatMap(listChangedIds)).toEqual([
      'flow_cross_repo_change',
      'flow_cut_release',
      'flow_handover',
      'flow_review_the_week',
    ]);
  });

  it("gets a separate proposal for an edited starter, and keeps the vault's test command", async () => {
    const heed = await upgradeReleasedHome();
    await editProcedure(heed, 'flow_ship_pr', '2.0.0', ([first, ...otherSteps]) => [
      { ...first, verification: { ...first.verification, check: { command } } },
      ...otherSteps,
    ]);
    await heed.restartDaemon();
    const editedItems = (await heed.listItems()).filter(({ text }) => text.includes('replaces those edits'));
    expect(editedItems.map(({ title }) => title)).toEqual(['Change flow_ship_pr 2.0.0 → 3.0.0']);

    await heed.decideItems(true);
    expect(listChecks(await heed.agent('procedure.get', FIX_BUG))[0]).toEqual({ command, expect: 'failure' });
  });
});
