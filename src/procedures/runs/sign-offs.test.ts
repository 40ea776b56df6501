import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { createChangeFixture, NUMBERED_LINES } from '../../../test/support/changes.ts';
import { buildVerifiedStep } from '../../../test/support/runs.ts';
import { getRefusal } from '../../../test/support/test-daemon.ts';

const greenStep = buildVerifiedStep('test_pass', { command: ['npm', 'test'] });
const reviewStep = buildVerifiedStep('human_review', undefined, { instruction: 'Read the diff.' });
const mergeStep = buildVerifiedStep('artifact_exists', { commit: 'merged' });
const FIXED_TEXT = NUMBERED_LINES.replace('line 10\n', 'line 10\nfix\n');
const FIX = { 'src/sum.js': FIXED_TEXT };

async function createPendingSignOff(lastStep = mergeStep, options = {}) {
  const fixture = await createChangeFixture([greenStep, reviewStep, lastStep], options);
  fixture.commit({ ...FIX, 'test/old.test.js': 'it.skip("old")\n' });
  await fixture.verifyTests();
  await fixture.submitStep();
  return fixture;
}

async function createSignedRun(...args) {
  const fixture = await createPendingSignOff(...args);
  await fixture.decideStep(1);
  return fixture;
}

describe('a sign-off', () => {
  it('has a card with the instruction, the command, the diff summary and the flags', async () => {
    const card = await (await createPendingSignOff()).readCard();
    expect(card).toContain('The step\n  Read the diff.');
    expect(card).toContain('npm test passed');
    expect(card).toMatch(/2 files, \+2 -1, since \w{10} of main\n {2}modified src\/sum\.js \(\+1 -0\)/);
    expect(card).toContain('test/old.test.js adds a skip');
  });

  it('survives a clean rebase that changes lines near the patch', async () => {
    const { rebaseOntoFiles, getStepState } = await createSignedRun();
    rebaseOntoFiles({ 'src/sum.js': `header\n${NUMBERED_LINES.replace('line 12', 'upstream')}` });
    expect(await getStepState(0)).toMatchObject({ stale: true });
    expect(await getStepState(1)).toMatchObject({ status: 'done', proof: 'reviewed' });
  });

  it.each([
    ['new code', ({ commit }) => commit({ 'src/other.js': 'code\n' })],
    ['an uncommitted edit', ({ editFiles }) => editFiles({ 'src/sum.js': `${FIXED_TEXT}more\n` })],
    ['other whitespace', ({ commit }) => commit({ 'src/sum.js': FIXED_TEXT.replace('fix', ' fix') })],
    ['a moved line', ({ commit }) => commit({ 'src/sum.js': `fix\n${NUMBERED_LINES}` })],
    ['a changed mode', ({ repo }) => chmodSync(join(repo.path, 'src/sum.js'), 0o755)],
    [
      'a commit that the working files hide',
      ({ commit, editFiles }) => (commit({ 'src/sum.js': 'other code\n' }), editFiles(FIX)),
    ],
  ])('is stale after %s, even when the tests pass again', async (_name, change) => {
    const fixture = await createSignedRun();
    change(fixture);
    await fixture.verifyTests({ step_id: '1' }).catch(() => undefined);
    expect(await fixture.getStepState(1)).toMatchObject({ stale: true, verified: false });
  });

  it('is valid again, with no new request, once the change is what was signed', async () => {
    const { editFiles, verifyTests, submitStep, getStepState } = await createSignedRun();
    editFiles({ 'notes.txt': 'scratch' });
    expect(await getStepState(1)).toMatchObject({ stale: true });
    editFiles({ 'notes.txt': null });
    await verifyTests();
    await submitStep();
    expect(await getStepState(1)).toMatchObject({ status: 'done', proof: 'reviewed' });
  });

  it('survives a checkout of main, a commit there, and a rebase onto it', async () => {
    const { repo, commit, getRun, getStepState } = await createSignedRun();
    repo.git('checkout', 'main');
    commit({ 'other.txt': 'other work\n' });
    expect((await getRun()).run.step_states).toMatchObject([{ status: 'done' }, { status: 'done' }, {}]);
    repo.git('rebase', 'main', 'fix');
    expect(await getStepState(1)).toMatchObject({ status: 'done' });
  });

  it('is not followed by a merge that discards the change', async () => {
    const { repo, submitStep } = await createSignedRun();
    repo.git('checkout', 'main');
    repo.git('merge', '--strategy=ours', 'fix');
    repo.git('checkout', 'fix');
    expect((await getRefusal(submitStep())).message).toContain(
      'main has the commit, but not its changes to src/sum.js',
    );
  });

  it('survives the merge', async () => {
    const { repo, submitStep } = await createSignedRun();
    expect((await getRefusal(submitStep())).message).toContain('main does not contain');
    repo.git('checkout', 'main');
    repo.git('merge', '--no-ff', 'fix');
    expect((await submitStep()).run.status).toBe('done');
  });

  it('of a plan stays valid after the implementation', async () => {
    const { submitStep, decideStep, editFiles, verifyTests } = await createChangeFixture([reviewStep, greenStep]);
    editFiles({ 'plan.md': 'plan' });
    await submitStep();
    await decideStep();
    editFiles(FIX);
    expect((await verifyTests()).run.status).toBe('done');
  });
});

describe('an edit while a sign-off is pending', () => {
  it('shows in the run list', async () => {
    const { editFiles, operator } = await createPendingSignOff();
    editFiles({ 'src/sum.js': 'broken' });
    expect((await operator('run.list')).runs[0].step_states[0]).toMatchObject({ stale: true });
  });

  it('removes the card, and wakes the runner', async () => {
    const { editFiles, readCard, agent } = await createPendingSignOff();
    editFiles({ 'src/sum.js': 'broken' });
    expect(await readCard()).toBeUndefined();
    const { items } = await agent('inbox.wait', { timeout_ms: 0 });
    expect(items.at(-1).title).toContain('step 1 must be proven again');
  });

  it('is found by the approval itself', async () => {
    const { editFiles, getStepState, decideProposal } = await createPendingSignOff();
    const { waiting } = await getStepState(1);
    editFiles({ 'src/sum.js': 'broken' });
    expect((await getRefusal(decideProposal(waiting))).code).toBe('state_conflict');
  });
});

it('keeps a request through a rebase, and refuses its approval until the tests have passed again', async () => {
  const { rebaseOntoFiles, readCard, decideStep, verifyTests, getStepState } = await createPendingSignOff();
  rebaseOntoFiles({ 'src/upstream.js': 'code\n' });
  expect(await readCard()).toContain('stale: the files have changed');
  expect((await getRefusal(decideStep(1))).message).toContain('must prove it again');
  await verifyTests();
  await decideStep(1);
  expect(await getStepState(1)).toMatchObject({ proof: 'reviewed' });
});

describe('a release', () => {
  const tagStep = buildVerifiedStep('artifact_exists', { tag: { from: 'flow.inputs.tag' } });
  const buildOptions = (tag, pattern) => ({
    flow: { inputs: [{ name: 'tag', type: 'string', required: true, pattern }] },
    start: { inputs: { tag } },
  });

  it('needs a real tag at the signed commit', async () => {
    const { repo, submitStep } = await createSignedRun(tagStep, buildOptions('v2.0.0', 'v[\\d.]+'));
    repo.git('branch', 'v2.0.0');
    expect((await getRefusal(submitStep())).message).toContain('There is no tag named "v2.0.0"');
    repo.git('tag', 'v2.0.0', 'main');
    expect((await getRefusal(submitStep())).message).toContain('the signed commit is');
    repo.git('tag', '--force', '--message=release', 'v2.0.0');
    expect((await submitStep()).run.step_states[2]).toMatchObject({ status: 'done', proof: 'observed' });
  });

  it('does not take HEAD for a tag', async () => {
    const { submitStep } = await createSignedRun(tagStep, buildOptions('HEAD'));
    expect((await getRefusal(submitStep())).message).toContain('There is no tag named "HEAD"');
  });

  it('is only attested if the agent could choose any tag', async () => {
    const { repo, submitStep } = await createSignedRun(tagStep, buildOptions('any'));
    repo.git('tag', 'any');
    expect((await submitStep()).run.step_states[2].proof).toBe('attested');
  });

  it('refuses an input that its pattern does not match as a whole', async () => {
    const fixture = createChangeFixture([tagStep], buildOptions('v2.0.0-other', 'v[\\d.]+'));
    expect((await getRefusal(fixture)).message).toContain('tag must match');
  });

  it("is stale after a rebase, which brings in other people's commits", async () => {
    const { rebaseOntoFiles, getStepState } = await createSignedRun(tagStep, buildOptions('v2.0.0'));
    rebaseOntoFiles({ 'src/upstream.js': 'code\n' });
    expect(await getStepState(1)).toMatchObject({ stale: true });
  });
});

it('tells a person why an agent abandoned a run', async () => {
  const { agent, run_id, readCard } = await createChangeFixture([greenStep]);
  expect((await getRefusal(agent('run.abandon', { run_id }))).message).toContain('reason is required');
  await agent('run.abandon', { run_id, reason: 'The tests are slow' });
  expect(await readCard()).toContain('The agent says\n  The tests are slow');
});
