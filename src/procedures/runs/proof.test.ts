import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { buildDraft, buildStep } from '../../../test/support/bundles.ts';
import { writeTestFile } from '../../../test/support/files.ts';
import { getRefusalCode, getRefusal } from '../../../test/support/test-daemon.ts';
import { buildFileWatchStep, buildVerifiedStep, createRunFixture } from '../../../test/support/runs.ts';
import { readBundledTemplates } from '../../watches/templates/bundled/drafts.ts';

const testPassStep = buildVerifiedStep('test_pass', { command: ['true'] });

describe('an artifact', () => {
  it('must exist, be newer than the run, and be within bounds', async () => {
    const prepare = async ({ root }) => writeTestFile(join(root, 'old.md'));
    const { submitStep, writeProjectFile, repo, root, baseDirectory, home, agent } = await createRunFixture(
      [1, 2, 3].map(() => buildVerifiedStep('artifact_exists')),
      { prepare },
    );
    symlinkSync(writeTestFile(join(baseDirectory, 'outside')), join(root, 'link'));
    for (const evidence_ref of [
      undefined,
      'file:old.md',
      'file:none',
      'file:link',
      `file:${writeTestFile(join(home, 'x'))}`,
      'git:.@HEAD',
      'git:.@--all',
      'proposal:tray_0',
      'note:1',
    ]) {
      expect(await getRefusalCode(submitStep({ evidence_ref })), evidence_ref).toBe('verification_unsatisfied');
    }
    writeProjectFile('old.md', 'new work');
    repo.git('add', 'old.md');
    const sha = repo.commit('work');
    const { proposal_id } = await agent('procedure.propose', { ...buildDraft({ flow_id: 'flow_b' }), intent: 'x' });
    await submitStep({ evidence_ref: 'file:old.md' });
    await submitStep({ evidence_ref: 'git:.@HEAD' });
    expect((await submitStep({ evidence_ref: `proposal:${proposal_id}` })).run).toMatchObject({
      status: 'done',
      step_states: [{ proof: 'attested' }, { evidence_ref: `git:${root}@${sha}` }, { proof: 'attested' }],
    });
  });

  it('that is bound to git.head becomes stale when HEAD moves', async () => {
    const { submitStep, writeProjectFile, repo, getStepState } = await createRunFixture([
      buildVerifiedStep('artifact_exists', { path: { from: 'git.head' } }),
      testPassStep,
    ]);
    writeProjectFile(repo.git('rev-parse', 'HEAD'));
    await submitStep();
    repo.commit('more');
    expect(await getStepState()).toMatchObject({ stale: true, verified: false });
  });

  it("must be the check's path, regardless of evidence_ref", async () => {
    const { submitStep, writeProjectFile } = await createRunFixture([
      buildVerifiedStep('artifact_exists', { path: 'report.md' }),
    ]);
    expect(await getRefusalCode(submitStep({ evidence_ref: `file:${writeProjectFile('other.md')}`, ask: true }))).toBe(
      'verification_unsatisfied',
    );
  });

  it('that cannot be verified can be submitted for a sign-off, and again after a rejection', async () => {
    const { submitStep, decideStep, getStepState, operator } = await createRunFixture([
      buildVerifiedStep('artifact_exists'),
    ]);
    await submitStep({ evidence_ref: 'https://wiki.example/page', ask: true });
    expect((await operator('tray.list')).items[0].text).toContain('evidence: https://wiki.example/page');
    await decideStep(0, false);
    expect(await getStepState()).toMatchObject({ status: 'in_progress', reason: 'A person said no.' });
    await submitStep({ ask: true });
    await decideStep();
    expect((await getStepState()).proof).toBe('reviewed');
  });
});

describe('a test', () => {
  it('result stays valid after a commit, and becomes stale after an edit', async () => {
    const prepare = async ({ root }) => writeTestFile(join(root, '.gitignore'), '*.log');
    const { submitStep, verifyTests, writeProjectFile, repo, getStepState, getRun } = await createRunFixture(
      [testPassStep, buildStep('End', { verification: { evidence_required: false } })],
      { prepare },
    );
    expect(await getRefusalCode(submitStep())).toBe('verification_unsatisfied');
    expect(await getRefusalCode(verifyTests({ exit_code: 1 }))).toBe('verification_unsatisfied');
    writeProjectFile('a.ts', 'one');
    await verifyTests();
    repo.git('add', '.');
    repo.commit('work');
    writeProjectFile('build.log');
    expect(await getStepState()).toMatchObject({ proof: 'attested', verified: true });
    writeProjectFile('a.ts', 'two');
    expect(await getRefusalCode(submitStep({ step_id: '2' }))).toBe('step_out_of_order');
    expect((await getRun()).run.step_states[0]).toMatchObject({ stale: true, verified: false, status: 'in_progress' });
  });

  it('rerun with a different output invalidates the proofs that used the previous output', async () => {
    const outputStep = buildVerifiedStep(
      'test_pass',
      { command: ['true'] },
      { outputs: [{ name: 'v', type: 'string' }] },
    );
    const matchStep = buildVerifiedStep('value_match', { value: { from: 'flow_release#1.outputs.v' }, equals: 'good' });
    const { verifyTests, submitStep, writeProjectFile, getStepState } = await createRunFixture([
      outputStep,
      matchStep,
      testPassStep,
    ]);
    await verifyTests({ outputs: { v: 'good' } });
    await submitStep();
    writeProjectFile('a.ts');
    await verifyTests({ outputs: { v: 'bad' } });
    expect(await getStepState(1)).toMatchObject({ status: 'in_progress', verified: false });
  });

  it('result is rejected if a file changes during the test, even an untracked file', async () => {
    const { verifyTests, writeProjectFile } = await createRunFixture([testPassStep]);
    writeProjectFile('a.ts', 'one');
    const { test } = await verifyTests({ exit_code: undefined });
    writeProjectFile('a.ts', 'two');
    expect((await getRefusal(verifyTests({ files: test.files }))).message).toContain('changed while');
  });
});

it('labels a matched output as attested', async () => {
  const valueMatchStep = buildVerifiedStep(
    'value_match',
    { value: { from: 'flow_release#1.outputs.tag' }, matches: '^v\\d+$' },
    { outputs: [{ name: 'tag', type: 'string' }] },
  );
  const { submitStep } = await createRunFixture([valueMatchStep]);
  expect(await getRefusalCode(submitStep())).toBe('invalid_params');
  expect(await getRefusalCode(submitStep({ outputs: { tag: 'x\nv1' } }))).toBe('verification_unsatisfied');
  const { run } = await submitStep({ outputs: { tag: 'v1' } });
  expect(run.step_states).toMatchObject([{ proof: 'attested', bound: { value: 'v1' } }]);
});

it("labels a second agent's check as attested", async () => {
  const { submitStep, addPrincipal } = await createRunFixture([buildVerifiedStep('agent_check')]);
  expect((await submitStep()).run.step_states[0].waiting).toEqual({ on: 'another_agent' });
  const { run } = await submitStep({}, await addPrincipal('agent'));
  expect(run.step_states).toMatchObject([{ proof: 'attested' }]);
});

describe('a watch', () => {
  it('of a personal procedure is hidden from other principals, and erased with the procedure', async () => {
    const heed = await createRunFixture([buildFileWatchStep('diary')], { flow: { scope: 'personal' } });
    const otherPrincipal = await heed.addPrincipal('operator');
    const core = await heed.addPrincipal('core');
    const { flow_id } = (await heed.submitStep()).run.step_states[0].waiting;
    const serializeVisibleData = async (person) =>
      JSON.stringify([await person('flow.list'), await person('inbox.list', { agent_id: heed.agent.id })]);
    for (const name of ['flow.get', 'flow.history', 'flow.check', 'flow.dry_run', 'flow.disable'])
      expect(await getRefusalCode(otherPrincipal(name, { flow_id })), name).toBe('not_found');
    expect(await core('flow.instance.live')).toEqual({ instances: [] });
    heed.writeProjectFile('diary', 'OK\n');
    await heed.takeNextItem({ flow_id });
    expect(await serializeVisibleData(heed.operator)).toContain('diary');
    expect(await serializeVisibleData(otherPrincipal)).not.toContain('diary');
    expect(await otherPrincipal('flow.recent', { flow_ids: [flow_id] })).toEqual({ recent: {} });
    await heed.decideProposal(await heed.agent('procedure.delete', { flow_id: 'flow_release', intent: 'x' }));
    expect(JSON.stringify(await heed.dumpTables())).not.toContain('/diary');
  });

  it("is separate for each run and from the agent's own watch, and proves its step before the notice", async () => {
    const heed = await createRunFixture([buildFileWatchStep('log')]);
    const secondRun = await heed.startRun();
    const agentWatch = await heed.createBundledWatch('file', {
      path: join(heed.root, 'log'),
      text: 'OK',
      fail_text: 'BAD',
    });
    const watchIds = [];
    for (const run of [heed, secondRun]) watchIds.push((await run.submitStep()).run.step_states[0].waiting.flow_id);
    expect(new Set([...watchIds, agentWatch.flow_id]).size).toBe(3);
    heed.writeProjectFile('log', 'OK\n');
    for (const [index, run] of [heed, secondRun].entries()) {
      expect((await heed.takeNextItem({ flow_id: watchIds[index] })).note).toContain(run.run_id);
      expect((await run.getRun()).run).toMatchObject({
        status: 'done',
        step_states: [{ proof: 'observed', evidence_ref: `watch:${watchIds[index]}`, bound: { text: 'OK' } }],
      });
    }
  });

  it.each([
    ['fails', 'failure text', ({ writeProjectFile }) => writeProjectFile('log', 'BAD\n')],
    ['is ended', 'ended', ({ agent }, flow_id) => agent('flow.instance.end', { flow_id })],
    ['is revoked', 'revoked', ({ operator }) => operator('package.revoke', { package: 'file', version: 2 })],
  ])("that %s sets the step's reason, and allows a retry", async (_title, expectedReason, triggerFailure) => {
    const heed = await createRunFixture([buildFileWatchStep('log')], {
      async prepare({ restartDaemon, operator }) {
        const bundled = readBundledTemplates().map((source) => ({
          ...source,
          script: `// version 2\n${source.script}`,
        }));
        await restartDaemon(undefined, { bundledTemplates: bundled });
        await operator('bounds.allow');
      },
    });
    await triggerFailure(heed, (await heed.submitStep()).run.step_states[0].waiting.flow_id);
    await expect
      .poll(() => heed.getStepState())
      .toMatchObject({ status: 'in_progress', reason: expect.stringContaining(expectedReason) });
    heed.writeProjectFile('log', 'OK\n');
    await heed.submitStep();
    await expect.poll(() => heed.getStepState()).toMatchObject({ proof: 'observed', attempt: 2 });
  });

  it("that expires sets the step's reason", async () => {
    const { submitStep, getStepState } = await createRunFixture([
      buildVerifiedStep('artifact_exists', { watch: 'file', params: { path: 'never' }, expires_in: '1s' }),
    ]);
    await submitStep();
    await expect.poll(() => getStepState()).toMatchObject({ reason: expect.stringContaining('expired') });
  });

  it("that depends on the agent's outputs or events is labelled attested", async () => {
    const outputBoundStep = buildVerifiedStep(
      'artifact_exists',
      { watch: 'file', params: { path: { from: 'flow_release#1.outputs.path' } } },
      { outputs: [{ name: 'path', type: 'string' }] },
    );
    const { submitStep, getStepState, agent, writeProjectFile } = await createRunFixture([
      outputBoundStep,
      buildVerifiedStep('test_pass', { watch: 'command', params: { name: 'make' } }),
    ]);
    await submitStep({ outputs: { path: writeProjectFile('out') } });
    await expect.poll(() => getStepState()).toMatchObject({ proof: 'attested' });
    await submitStep();
    await agent('command.start', { name: 'make', run: 'a', log: '/log' });
    await agent('command.finish', { name: 'make', run: 'a', status: 0, signal: null, tail: '' });
    await expect.poll(() => getStepState(1)).toMatchObject({ proof: 'attested' });
  });

  it("bound to git.head tracks the run's branch, not the checked-out branch", async () => {
    const matchStep = buildVerifiedStep('artifact_exists', {
      watch: 'git',
      params: { ref: { from: 'git.head' }, until: 'commit_matches', text: 'good' },
    });
    const { submitStep, repo, getStepState, takeNextItem } = await createRunFixture([
      matchStep,
      buildVerifiedStep('human_review'),
    ]);
    await takeNextItem();
    await submitStep();
    repo.git('checkout', '-b', 'other');
    repo.commit('good, but elsewhere');
    expect(await getStepState()).toMatchObject({ attempt: 1, status: 'blocked' });
    repo.git('checkout', 'main');
    const head = repo.commit('good');
    expect((await takeNextItem()).outcome).toBe('met');
    expect(await getStepState()).toMatchObject({ attempt: 2, proof: 'observed', tied: { head } });
  });
});

it("excludes from the tree hash the files that the user's git config ignores", async () => {
  const { verifyTests, writeProjectFile, getStepState, baseDirectory } = await createRunFixture([
    testPassStep,
    buildStep('End'),
  ]);
  const buildExcludesConfig = (name, pattern) =>
    `[core]\nexcludesFile = ${writeTestFile(join(baseDirectory, name), pattern)}\n`;
  const projectConfigPath = writeTestFile(join(baseDirectory, 'work'), buildExcludesConfig('here', '.DS_Store'));
  const config = `${buildExcludesConfig('elsewhere', '*.sql')}[includeIf "gitdir:${baseDirectory}/"]\npath = ${projectConfigPath}`;
  vi.stubEnv('GIT_CONFIG_GLOBAL', writeTestFile(join(baseDirectory, 'config'), config));
  onTestFinished(() => void vi.unstubAllEnvs());
  await verifyTests();
  writeProjectFile('.DS_Store');
  expect((await getStepState()).verified).toBe(true);
  writeProjectFile('migrate.sql');
  expect((await getStepState()).verified).toBe(false);
});
