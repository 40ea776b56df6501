import { expect, it } from 'vitest';
import { createChangeFixture, NUMBERED_LINES } from '../../../test/support/changes.ts';
import { buildVerifiedStep } from '../../../test/support/runs.ts';
import { getRefusalCode } from '../../../test/support/test-daemon.ts';

const testStep = buildVerifiedStep('test_pass', { command: ['npm', 'test'] });
const reviewStep = buildVerifiedStep('human_review');

it('shows the lines of a pending sign-off in pages, only to a person who may sign, and only while they hold', async () => {
  const heed = await createChangeFixture([testStep, reviewStep]);
  const { operator, run_id } = heed;
  heed.commit({ 'test/old.test.js': 'it.skip("old")\n' });
  heed.editFiles({ 'src/sum.js': NUMBERED_LINES.replace('line 10', 'fix') });
  await heed.verifyTests();
  await heed.submitStep();

  const { revision, change, proof_details } = await operator('run.review', { run_id });
  expect(proof_details).toEqual([['npm test passed'], []]);
  expect(change).toMatchObject({ target: 'main', is_committed: false, is_signed: true, file_count: 2 });
  expect(change.flags).toContainEqual(expect.objectContaining({ kind: 'skip', lines: ['+ it.skip("old")'] }));
  const firstPage = await operator('run.diff', { run_id, revision, limit: 1 });
  const lines = [' line 7', ' line 8', ' line 9', '-line 10', '+fix', ' line 11', ' line 12', ' line 13'];
  expect(firstPage.files).toMatchObject([{ path: 'src/sum.js', hunks: [{ old_start: 8, lines }] }]);
  expect(await operator('run.diff', { run_id, revision, cursor: firstPage.next_cursor })).toMatchObject({
    files: [{ path: 'test/old.test.js' }],
    next_cursor: null,
  });

  const viewer = await heed.addPrincipal('viewer');
  const viewerReview = await viewer('run.review', { run_id });
  expect(viewerReview).toMatchObject({ can_sign: false, can_abandon: false });
  expect(viewerReview.change.flags.flatMap((flag) => flag.lines)).toEqual([]);
  expect(await getRefusalCode(viewer('run.diff', { run_id, revision }))).toBe('not_permitted');

  heed.editFiles({ 'src/sum.js': 'other code\n' });
  expect(await getRefusalCode(operator('run.diff', { run_id, revision }))).toBe('state_conflict');
});

it('abandons a run without leaving its step blocked, and labels it in the list', async () => {
  const { operator, agent, run_id, advanceStep, root } = await createChangeFixture([reviewStep]);
  await advanceStep('blocked', { reason: 'No access' });
  await agent('run.abandon', { run_id, reason: 'Dropped' });
  expect(await operator('run.list', { with_labels: true })).toMatchObject({
    runs: [{ step_states: [{ status: 'pending' }] }],
    labels: [{ title: 'Release', step_title: 'Prove by human_review', worktree: root, runner: expect.any(String) }],
  });
});
