import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { GIT_ENV, createTempDirectory } from '../../test/support/files.ts';
import { buildCommitLookupArgs, CommitLookupBatcher } from './commit-lookups.ts';
import { GitRunner } from './runner.ts';

function createRepoFixture() {
  const baseDirectory = createTempDirectory();
  const git = (args, input) => execFileSync('git', args, { cwd: baseDirectory, env: GIT_ENV, input });
  const commit = () => {
    git(['commit', '--quiet', '--allow-empty', '-m', 'More']);
    return git(['rev-parse', 'HEAD']).toString();
  };
  git(['init', '--quiet', '--initial-branch=main']);
  return { gitDir: join(baseDirectory, '.git'), git, commit };
}

it('returns the same results for batched lookups as for individual ones', async () => {
  const { gitDir, git, commit } = createRepoFixture();
  const first = commit();
  git(['tag', '-a', '-m', 'One', 'v1.0']);
  git(['tag', 'tree', 'HEAD^{tree}']);
  const second = commit();
  const expected = { main: second, 'v1.0': first, absent: 1, tree: 1, 'main~1': first, [first.slice(0, 12)]: first };
  const runner = new GitRunner();
  const results = Object.keys(expected).map(async (name) => {
    const { status, stdout } = await runner.run(gitDir, buildCommitLookupArgs(name), new AbortController().signal);
    return [name, status || new TextDecoder().decode(stdout)];
  });
  expect(Object.fromEntries(await Promise.all(results))).toEqual(expected);
});

function createBatcherFixture() {
  const { gitDir, git, commit } = createRepoFixture();
  let processCount = 0;
  const batcher = new CommitLookupBatcher(async (_gitDir, args, _signal, input) => {
    await Promise.resolve(processCount++);
    return { status: 0, stdout: git(args, input()), stderr: '' };
  });
  const resolveMain = async () =>
    new TextDecoder().decode((await batcher.resolveCommit(gitDir, 'main', new AbortController().signal))?.stdout);
  return { commit, resolveMain, getProcessCount: () => processCount };
}

it('runs 3,000 concurrent lookups in two processes', async () => {
  const { commit, resolveMain, getProcessCount } = createBatcherFixture();
  const first = commit();
  expect(new Set(await Promise.all(Array.from({ length: 3000 }, resolveMain)))).toEqual(new Set([first]));
  expect(getProcessCount()).toBe(2);
});

it('does not reuse the result of a finished batch', async () => {
  const { commit, resolveMain } = createBatcherFixture();
  commit();
  await resolveMain();
  const second = commit();
  expect(await resolveMain()).toBe(second);
});

it('aborts a shared process only when all of its callers have aborted', () => {
  const signals = [];
  const batcher = new CommitLookupBatcher((_gitDir, _args, signal) => new Promise(() => signals.push(signal)));
  const callers = [new AbortController(), new AbortController()];
  for (const { signal } of callers) void batcher.resolveCommit('/repo', 'main', signal);
  const abortStates = callers.map((caller) => {
    caller.abort();
    return signals.map(({ aborted }) => aborted);
  });
  expect(abortStates).toEqual([[false], [true]]);
});
