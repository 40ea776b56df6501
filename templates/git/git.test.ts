import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, it } from 'vitest';
import { GIT_ENV, createTestRepo } from '../../test/support/files.ts';
import { hasReftable } from '../../test/support/programs.ts';
import { createTestDaemon } from '../../test/support/test-daemon.ts';

async function createGitFixture(...initFlags) {
  const heed = await createTestDaemon({ realTime: true });
  const repo = createTestRepo(join(heed.root, 'repo'), ...initFlags);
  const createWatch = (params) => heed.createBundledWatch('git', { repo: repo.path, every: '1d', ...params });
  return { ...heed, ...repo, createWatch, triggerCheck: ({ flow_id }) => heed.operator('flow.check', { flow_id }) };
}

describe('moves', () => {
  it('reports the new commits', async () => {
    const { createWatch, commit, takeNextItem, first } = await createGitFixture();
    expect((await createWatch({})).result).toBe(`HEAD is at ${first.slice(0, 10)}`);
    const to = commit('add the thing');
    expect(await takeNextItem()).toMatchObject({
      outcome: 'met',
      body: `${to.slice(0, 10)} add the thing`,
      data: { change: 'advanced', from: first, to },
    });
  });

  it('uses a missing branch as the baseline when its ref directory is created later', async () => {
    const { createWatch, git, takeNextItem } = await createGitFixture();
    await createWatch({ ref: 'team/deep/topic', repeat: 'yes' });
    git('branch', 'team/deep/topic');
    expect((await takeNextItem()).data.change).toBe('created');
    git('branch', '-D', 'team/deep/topic');
    expect((await takeNextItem()).data.change).toBe('deleted');
  });

  it('checks only the watches whose ref has moved, including a symbolic ref', async () => {
    const { createWatch, git, commit, takeNextItem, listChecks } = await createGitFixture();
    git('branch', 'other');
    git('symbolic-ref', 'refs/remotes/mirror/HEAD', git('symbolic-ref', 'HEAD'));
    const otherWatch = await createWatch({ ref: 'other' });
    await createWatch({ ref: 'mirror', repeat: 'yes' });

    for (const subject of ['one', 'two']) {
      const to = commit(subject);
      expect((await takeNextItem()).data).toMatchObject({ ref: 'mirror', to });
    }

    expect(await listChecks(otherWatch.flow_id)).toHaveLength(1);
  });

  it('reports the deletion of a packed ref, which has no file of its own', async () => {
    const { createWatch, git, takeNextItem } = await createGitFixture();
    git('branch', 'packed');
    git('pack-refs', '--all');
    await createWatch({ ref: 'packed' });
    git('branch', '-D', 'packed');
    expect((await takeNextItem()).data.change).toBe('deleted');
  });

  async function expectWorktreeTracked({ createWatch, git, root, takeNextItem, runCheck, listUnreadItems }) {
    const worktree = join(root, 'linked');
    git('worktree', 'add', '-b', 'topic', worktree);
    const watch = await createWatch({ repo: worktree });
    git('pack-refs', '--all');
    expect((await runCheck(watch)).result).toBe(watch.result);
    expect(await listUnreadItems()).toEqual([]);
    git('-C', worktree, 'commit', '--allow-empty', '-m', 'in the worktree');
    expect((await takeNextItem()).data.to).toBe(git('rev-parse', 'topic'));
  }

  it('tracks a linked worktree, and reports no change for pack-refs', async () =>
    expectWorktreeTracked(await createGitFixture()));

  it.skipIf(!hasReftable)('tracks a linked worktree with reftable', async () =>
    expectWorktreeTracked(await createGitFixture('--ref-format=reftable')),
  );

  it('reports a rewrite with both SHAs after the old commit is pruned, and continues', async () => {
    const { createWatch, git, commit, takeNextItem, first, restartDaemon } = await createGitFixture();
    await createWatch({ repeat: 'yes' });
    await restartDaemon(async () => {
      commit('amended', '--amend');
      git('reflog', 'expire', '--expire=now', '--all');
      git('gc', '--prune=now');
    });
    expect((await takeNextItem()).data).toMatchObject({
      change: 'rewritten',
      from: first,
      to: git('rev-parse', 'HEAD'),
    });
    commit('afterwards');
    expect((await takeNextItem()).data.change).toBe('advanced');
  });

  it('does not cause concurrent git commands to fail', async () => {
    const { createWatch, path, triggerCheck, git, listUnreadItems } = await createGitFixture();
    const watch = await createWatch({ repeat: 'yes' });
    const loopScript = 'for n in $(seq 40); do echo $n > file; git add file; git commit -qm $n; done';
    const commitLoop = promisify(execFile)('sh', ['-ec', loopScript], { cwd: path, env: GIT_ENV });
    while (commitLoop.child.exitCode === null) expect((await triggerCheck(watch)).state).toBe('succeeded');
    expect((await commitLoop).stderr).toBe('');
    await triggerCheck(watch);
    expect((await listUnreadItems()).at(-1).data.to).toBe(git('rev-parse', 'HEAD'));
  });

  it('notes for a remote-tracking ref that Heed never fetches', async () => {
    const { createWatch, git } = await createGitFixture();
    git('update-ref', 'refs/remotes/fork/main', 'HEAD');
    expect((await createWatch({ ref: 'fork/main' })).result).toContain('never fetches');
  });
});

describe('other conditions', () => {
  it.each([
    { until: 'exists', ref: 'main' },
    { until: 'commit_matches', text: 'fix(parser)' },
    { until: 'commit_matches', text: '^fix.*brack', regex: 'yes' },
  ])('%j is met immediately when the condition is already true', async (params) => {
    const { createWatch, commit } = await createGitFixture();
    commit('fix(parser): handle [brackets]');
    expect(await createWatch(params)).toMatchObject({ state: 'ended', last_item: { outcome: 'met' } });
  });

  it('finds a matching commit that is not the tip', async () => {
    const { createWatch, commit, takeNextItem, restartDaemon } = await createGitFixture();
    expect((await createWatch({ until: 'commit_matches', text: '[release]' })).state).toBe('enabled');
    await restartDaemon(async () => ['[release] 2.0', 'later'].forEach((message) => commit(message)));
    expect((await takeNextItem()).data.subject).toBe('[release] 2.0');
  });

  it('reports the first matching tag in a repository without tags', async () => {
    const { createWatch, git, takeNextItem, triggerCheck, listUnreadItems } = await createGitFixture();
    const watch = await createWatch({ until: 'new_tag', text: 'v*', repeat: 'yes' });
    git('tag', 'nightly');
    await triggerCheck(watch);
    expect(await listUnreadItems()).toEqual([]);
    for (const tag of ['v2', 'v1']) {
      git('tag', tag);
      expect((await takeNextItem()).data.tags).toEqual([tag]);
    }
  });

  it.each([
    ['release [0-9]{4}', 'yes', 'as a regular expression'],
    ['[skip ci]', 'no', 'literally'],
  ])('reports the match mode for %s', async (text, regex, expectedHint) => {
    const { createWatch, commit, takeNextItem } = await createGitFixture();
    expect((await createWatch({ until: 'commit_matches', text, regex })).result).toContain(expectedHint);
    commit('release 2027 [skip ci]');
    expect((await takeNextItem()).outcome).toBe('met');
  });

  it('matches text with regex syntax literally', async () => {
    const { createWatch, commit, triggerCheck, takeNextItem } = await createGitFixture();
    const watch = await createWatch({ until: 'commit_matches', text: 'use || for defaults' });
    expect(watch.result).toContain('literally, unless --regex yes');
    commit('unrelated');
    await triggerCheck(watch);
    commit('config: use || for defaults');
    expect((await takeNextItem()).data.subject).toBe('config: use || for defaults');
  });

  it('gives the age of a matching commit that predates the watch', async () => {
    const { createWatch, commit } = await createGitFixture();
    commit('release', '--date', new Date(Date.now() - 3.5 * 86_400_000).toISOString());
    const { last_item } = await createWatch({ until: 'commit_matches', text: 'release' });
    expect(last_item.title).toContain('already there; authored 3d 12h ago');
  });

  it('gives the age of an old matching commit that reaches the ref later', async () => {
    const { createWatch, commit, takeNextItem } = await createGitFixture();
    await createWatch({ until: 'commit_matches', text: 'release' });
    commit('release', '--date', new Date(Date.now() - 3.5 * 86_400_000).toISOString());
    expect((await takeNextItem()).title).toContain('(authored 3d 12h ago)');
  });

  it.each([
    [{ until: 'commit_matches', text: '(unclosed', regex: 'yes' }, 'not an RE2 regular expression'],
    [{ until: 'new_tag', regex: 'yes' }, 'does not accept regex'],
  ])('fails immediately for %j', async (params, expectedReason) => {
    const { createWatch } = await createGitFixture();
    expect((await createWatch(params)).last_item).toMatchObject({
      outcome: 'failed',
      title: expect.stringContaining(expectedReason),
    });
  });

  it('fails a watch from 0.1.0 whose text was read as a regex', async () => {
    const { createWatch, restartDaemon, executeSql, first, takeNextItem } = await createGitFixture();
    await createWatch({ until: 'commit_matches', text: '^release' });
    const entries = JSON.stringify([['state', JSON.stringify({ tip: first })]]);
    await restartDaemon(() => executeSql(`update kv set entries = '${entries}'`));
    expect(await takeNextItem()).toMatchObject({ outcome: 'failed', title: expect.stringContaining('--regex yes') });
  });

  it.each(['--all', 'a b', 'main..feat'])('fails immediately for the invalid ref %s', async (ref) => {
    const { createWatch } = await createGitFixture();
    expect((await createWatch({ ref })).last_item).toMatchObject({ outcome: 'failed' });
  });
});
