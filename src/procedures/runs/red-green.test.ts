import { writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { commitFiles, createChangeFixture, formatManifest } from '../../../test/support/changes.ts';
import { buildVerifiedStep } from '../../../test/support/runs.ts';
import { getRefusalMessage } from '../../../test/support/test-daemon.ts';

const command = ['npm', 'test'];
const redStep = buildVerifiedStep('test_pass', { command, expect: 'failure' });
const greenStep = buildVerifiedStep('test_pass', { command });
const reviewStep = buildVerifiedStep('human_review');
const NEW_TEST = { 'test/new.test.js': 'new test\n' };
const FIX = { 'src/sum.js': 'fixed\n' };
const TAMPERED_SCRIPT = { 'package.json': formatManifest({ scripts: { test: 'true' } }) };

describe('a failing test', () => {
  it('needs a test file with new content, and a command that ran and failed', async () => {
    const { verifyTests, editFiles, getStepState } = await createChangeFixture([redStep, greenStep]);
    editFiles({ 'test/empty.test.js': '', 'test/old.test.js': 'old  test\n\n' });
    expect(await getRefusalMessage(verifyTests({ exit_code: 1 }))).toContain('No test file has new content');
    editFiles(NEW_TEST);
    expect(await getRefusalMessage(verifyTests({ exit_code: 0 }))).toContain('npm test passed');
    expect(await getRefusalMessage(verifyTests({ exit_code: 127 }))).toContain('could not start');
    expect(await getRefusalMessage(verifyTests({ exit_code: 137 }))).toContain('was killed');
    expect(await getRefusalMessage(verifyTests({ exit_code: 1, interruption: 'timeout' }))).toContain('timeout');
    await verifyTests({ exit_code: 1 });
    expect(await getStepState()).toMatchObject({ status: 'done', proof: 'attested' });
  });

  it('stays valid after the fix and a commit, and is reopened when its file changes', async () => {
    const { verifyTests, editFiles, commit, getStepState } = await createChangeFixture([redStep, greenStep]);
    editFiles(NEW_TEST);
    await verifyTests({ exit_code: 1 });
    expect(await getRefusalMessage(verifyTests())).toContain('Only test files differ');
    commit(FIX);
    expect(await getStepState()).toMatchObject({ status: 'done' });
    editFiles({ 'test/new.test.js': 'weaker test\n' });
    expect(await getStepState()).toMatchObject({ stale: true, reason: expect.stringContaining('test/new.test.js') });
  });

  it('must run without the fix, even one that was committed before the run', async () => {
    const prepare = (repo) => commitFiles(repo, { ...NEW_TEST, ...FIX });
    const { verifyTests, repo, getStepState } = await createChangeFixture([redStep, greenStep], { prepare });
    const { test } = await verifyTests({ exit_code: undefined });
    expect(test.isolation).toEqual({ base: repo.git('rev-parse', 'main'), test_files: ['test/new.test.js'] });
    expect(await getRefusalMessage(verifyTests({ exit_code: 1 }))).toContain('Files other than tests differ');
    await verifyTests({ exit_code: 1, isolated: true });
    expect(await getStepState()).toMatchObject({ status: 'done' });
  });

  it('is recognized by test_files instead of the conventional patterns', async () => {
    const step = buildVerifiedStep('test_pass', { command, expect: 'failure', test_files: ['checks/**'] });
    const { verifyTests, editFiles } = await createChangeFixture([step]);
    editFiles({ ...NEW_TEST, 'checks/a/b.txt': 'check' });
    expect((await verifyTests({ exit_code: undefined })).test.isolation.test_files).toEqual(['checks/a/b.txt']);
  });

  it('goes to a person if it is inside a source file', async () => {
    const { verifyTests, editFiles, readCard, decideStep, getStepState } = await createChangeFixture([
      redStep,
      greenStep,
    ]);
    editFiles({ 'src/lib.rs': '#[test]\nfn sums() {}\n' });
    await verifyTests({ exit_code: 101 });
    expect(await readCard()).toContain('+ fn sums() {}');
    await decideStep();
    editFiles(FIX);
    expect(await getStepState()).toMatchObject({ status: 'done', proof: 'reviewed' });
  });
});

describe('a changed test command', () => {
  it('needs a person, who sees the diff and is asked once', async () => {
    const fixture = await createChangeFixture([greenStep, reviewStep]);
    const { verifyTests, editFiles, readCard, decideStep, getStepState } = fixture;
    editFiles(TAMPERED_SCRIPT);
    expect((await verifyTests()).next.proof).toContain('package.json changes what the test command runs');
    expect(await readCard()).toMatch(/- test: node --test\n +\+ test: true/);
    await decideStep();
    editFiles(FIX);
    await verifyTests();
    expect(await getStepState()).toMatchObject({ status: 'done', proof: 'reviewed' });
    editFiles({ 'test/old.test.js': null });
    await verifyTests();
    expect((await getStepState()).waiting.on).toBe('person');
  });

  it.each([
    ['committed before the run', { prepare: (repo) => commitFiles(repo, TAMPERED_SCRIPT) }, () => {}],
    [
      'hidden with --assume-unchanged',
      {},
      ({ repo, editFiles }) => (
        repo.git('update-index', '--assume-unchanged', 'package.json'),
        editFiles(TAMPERED_SCRIPT)
      ),
    ],
    [
      'hidden with --skip-worktree',
      {},
      ({ repo, editFiles }) => (
        repo.git('update-index', '--skip-worktree', 'package.json'),
        editFiles(TAMPERED_SCRIPT)
      ),
    ],
    [
      'merged into main during the run',
      {},
      ({ repo, commit }) => repo.git('branch', '--force', 'main', commit(TAMPERED_SCRIPT)),
    ],
    [
      'committed to main, before a rebase',
      {},
      ({ repo, commit }) => {
        commit(FIX);
        repo.git('checkout', 'main');
        commit(TAMPERED_SCRIPT);
        repo.git('rebase', 'main', 'fix');
      },
    ],
    [
      'put on the branch that the runner chose as its base',
      { start: { base: 'side' }, prepare: (repo) => repo.git('branch', 'side', commitFiles(repo, TAMPERED_SCRIPT)) },
      () => {},
    ],
    ['committed on main', { prepare: (repo) => repo.git('checkout', 'main') }, ({ commit }) => commit(TAMPERED_SCRIPT)],
  ])('needs a person if it was %s', async (_name, options, tamper) => {
    const fixture = await createChangeFixture([greenStep], options);
    tamper(fixture);
    await fixture.verifyTests();
    expect((await fixture.getStepState()).waiting.on).toBe('person');
  });

  it('needs no approval if it came from the target branch in a rebase', async () => {
    const { verifyTests, commit, rebaseOntoFiles } = await createChangeFixture([greenStep]);
    commit(FIX);
    rebaseOntoFiles(TAMPERED_SCRIPT);
    expect((await verifyTests()).run.status).toBe('done');
  });

  it('cannot be approved after another edit', async () => {
    const { verifyTests, editFiles, getStepState, decideProposal } = await createChangeFixture([greenStep]);
    editFiles(TAMPERED_SCRIPT);
    await verifyTests();
    const { waiting } = await getStepState();
    editFiles({ 'test/old.test.js': null });
    expect(await getRefusalMessage(decideProposal(waiting))).toContain('withdrawn');
  });
});

it('runs no filter that the repository configures', async () => {
  const { verifyTests, editFiles, repo } = await createChangeFixture([greenStep]);
  repo.git('config', 'filter.mark.clean', 'touch filtered; cat');
  repo.git('config', 'filter.mark.required', 'true');
  // An entry that is as new as the index makes git compare its content.
  editFiles({ 'src/sum.js': 'fixed\n' });
  repo.git('add', 'src/sum.js');
  editFiles({ '.gitattributes': '* filter=mark\n', 'src/sum.js': 'FIXED\n' });
  await verifyTests();
  expect(repo.git('ls-files', '--others')).toBe('.gitattributes');
});

it.runIf(process.platform === 'linux')(
  'makes a test result stale when a file whose name is not UTF-8 changes',
  async () => {
    const { verifyTests, commit, repo, getStepState } = await createChangeFixture([greenStep, reviewStep]);
    const path = Buffer.concat([Buffer.from(`${repo.path}/caf`), Buffer.of(0xe9)]);
    writeFileSync(path, 'one');
    commit();
    await verifyTests();
    expect(await getStepState()).toMatchObject({ status: 'done' });
    writeFileSync(path, 'other');
    expect(await getStepState()).toMatchObject({ stale: true });
  },
);

it('keeps a test result when another worktree inside the checkout is edited', async () => {
  const { verifyTests, editFiles, repo, getStepState } = await createChangeFixture([greenStep, reviewStep]);
  await verifyTests();
  repo.git('worktree', 'add', 'trees/other', 'main');
  editFiles({ 'trees/other/src/sum.js': 'other work' });
  expect(await getStepState()).toMatchObject({ status: 'done' });
});

describe('a bound argument', () => {
  const flow = { inputs: [{ name: 'name', type: 'string', required: true }] };
  const step = buildVerifiedStep('test_pass', {
    command: [...command, { from: 'flow.inputs.name' }],
    cwd: 'src',
    timeout: '2m',
  });

  it('is passed as one argument', async () => {
    const { verifyTests } = await createChangeFixture([step], { flow, start: { inputs: { name: 'a b; $(c)' } } });
    const { test } = await verifyTests({ exit_code: undefined });
    expect(test).toMatchObject({ command: [...command, 'a b; $(c)'], cwd: 'src', timeout_ms: 120_000 });
  });

  it('is refused at the start if it could be read as an option', async () => {
    const fixture = createChangeFixture([step], { flow, start: { inputs: { name: '--help' } } });
    expect(await getRefusalMessage(fixture)).toContain('could be read as an option');
  });
});

it("binds git.target to the branch that the remote's HEAD names", async () => {
  const prepare = (repo) => {
    repo.git('update-ref', 'refs/remotes/origin/team/trunk', 'main');
    repo.git('symbolic-ref', 'refs/remotes/origin/HEAD', 'refs/remotes/origin/team/trunk');
  };
  const step = buildVerifiedStep('value_match', { value: { from: 'git.target' }, equals: 'team/trunk' });
  const { submitStep } = await createChangeFixture([step], { prepare });
  expect((await submitStep()).run.status).toBe('done');
});
