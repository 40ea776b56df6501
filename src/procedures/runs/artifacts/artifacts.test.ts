import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { createChangeFixture, writeFiles } from '../../../../test/support/changes.ts';
import { buildVerifiedStep, createRunFixture } from '../../../../test/support/runs.ts';
import { getRefusalMessage } from '../../../../test/support/test-daemon.ts';

const reviewStep = buildVerifiedStep('human_review');
const createArtifactFixture = (check, options) =>
  createChangeFixture([buildVerifiedStep('artifact_exists', check), reviewStep], options);

it('refuses a directory, an empty file, an empty commit, and a file that was only touched', async () => {
  const prepare = (repo) => writeFiles(repo.path, { '.gitignore': '*.log', 'draft.md': 'old', 'old.log': 'old' });
  const { submitStep, editFiles, repo } = await createArtifactFixture(undefined, { prepare });
  editFiles({ 'empty.md': '', 'blank.md': '\n' });
  execFileSync('touch', ['CHANGELOG.md', 'draft.md', 'old.log'], { cwd: repo.path });
  repo.commit('empty');
  for (const [evidence_ref, expected] of [
    ['file:.git', 'is a directory'],
    ['file:empty.md', 'is empty'],
    ['file:blank.md', 'is empty'],
    ['file:CHANGELOG.md', 'same content'],
    ['file:draft.md', 'same content'],
    ['file:old.log', 'same content'],
    ['git:.@HEAD', 'changes no file'],
  ])
    expect(await getRefusalMessage(submitStep({ evidence_ref })), evidence_ref).toContain(expected);
});

it('refuses a file that a rebase brought from the target branch', async () => {
  const { submitStep, editFiles, rebaseOntoFiles, getStepState } = await createArtifactFixture({ path: 'report.md' });
  rebaseOntoFiles({ 'report.md': 'of another change' });
  expect(await getRefusalMessage(submitStep())).toContain('this run did not write it');
  editFiles({ 'report.md': 'of this change' });
  await submitStep();
  expect(await getStepState()).toMatchObject({ status: 'done', proof: 'observed' });
});

it('refuses an output that names a file in another worktree', async () => {
  const outputs = [{ name: 'note', type: 'path', pattern: '.*\\.md' }];
  const step = buildVerifiedStep('artifact_exists', { path: { from: 'flow_release#1.outputs.note' } }, { outputs });
  const { submitStep, editFiles, repo, root, baseDirectory } = await createChangeFixture([step]);
  const [sibling, nested] = [join(baseDirectory, 'sibling'), join(root, 'nested')];
  for (const worktree of [sibling, nested]) {
    repo.git('worktree', 'add', '--detach', worktree);
    writeFiles(worktree, { 'note.md': 'of another run' });
  }
  symlinkSync(join(sibling, 'note.md'), join(root, 'link.md'));
  for (const note of ['../sibling/note.md', 'nested/note.md', 'link.md'])
    expect(await getRefusalMessage(submitStep({ outputs: { note } })), note).toContain('is in another worktree');
  editFiles({ 'note.md': 'of this run' });
  expect((await submitStep({ outputs: { note: 'note.md' } })).run.status).toBe('done');
});

it("gives the removal of the run's worktree as the reason for a stale proof", async () => {
  const start = {};
  const steps = [buildVerifiedStep('artifact_exists', { commit: 'new' }), reviewStep];
  const { submitStep, getStepState, repo } = await createRunFixture(steps, {
    start,
    async prepare({ root, baseDirectory, repo, operator }) {
      start.worktree = join(baseDirectory, 'sibling');
      repo.git('worktree', 'add', '-b', 'topic', start.worktree);
      await operator('project.init', { project: root, starters: false });
    },
  });
  writeFiles(start.worktree, { 'work.js': 'work' });
  repo.git('-C', start.worktree, 'add', '--all');
  repo.git('-C', start.worktree, 'commit', '-m', 'work');
  await submitStep();
  repo.git('worktree', 'remove', start.worktree);
  expect(await getStepState()).toMatchObject({ stale: true, reason: 'the worktree was removed' });
});

it('is stale when its file is deleted, but not when it is edited', async () => {
  const { submitStep, editFiles, getStepState } = await createArtifactFixture({ path: 'report.md' });
  editFiles({ 'report.md': 'first' });
  await submitStep();
  editFiles({ 'report.md': 'second' });
  expect(await getStepState()).toMatchObject({ status: 'done', proof: 'observed' });
  editFiles({ 'report.md': null });
  expect(await getStepState()).toMatchObject({ stale: true, reason: expect.stringContaining('does not exist') });
});

it("requires a path's content to differ from the base for as long as the run is open", async () => {
  const { submitStep, editFiles, getStepState } = await createArtifactFixture({ path: 'CHANGELOG.md', changed: true });
  editFiles({ 'CHANGELOG.md': '# Changes\n\n', 'other.md': 'text' });
  expect(await getRefusalMessage(submitStep({ evidence_ref: 'file:other.md' }))).toContain(
    'same as in the base commit',
  );
  editFiles({ 'CHANGELOG.md': '# Changes\n\n- A fix\n' });
  await submitStep();
  expect(await getStepState()).toMatchObject({ status: 'done', proof: 'observed' });
  editFiles({ 'CHANGELOG.md': '# Changes\n' });
  expect(await getStepState()).toMatchObject({ stale: true });
});

it('counts a new file of any kind of source code as uncommitted work, but not a note', async () => {
  const { submitStep, editFiles, commit } = await createArtifactFixture({ commit: 'new' });
  commit({ 'src/sum.js': 'work' });
  editFiles({ 'a.h': 'text', 'b.vue': 'text', 'c.sh': 'text', 'd.sql': 'text', 'notes.md': 'text' });
  expect(await getRefusalMessage(submitStep())).toContain('uncommitted changes in a.h, b.vue, c.sh, d.sql. ');
});

it('requires a new commit to hold the work', async () => {
  const { submitStep, editFiles, commit, repo, getStepState } = await createArtifactFixture({ commit: 'new' });
  repo.commit('empty');
  expect(await getRefusalMessage(submitStep({ evidence_ref: 'file:CHANGELOG.md' }))).toContain(
    'No commit since the base',
  );
  editFiles({ 'src/sum.js': 'work' });
  expect(await getRefusalMessage(submitStep())).toContain('uncommitted changes in src/sum.js');
  const head = commit();
  await submitStep();
  expect(await getStepState()).toMatchObject({ proof: 'observed', evidence_hash: `git:${head}` });
  repo.git('reset', '--hard', 'main');
  expect(await getStepState()).toMatchObject({ stale: true });
});
