import { execFileSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { createTempDirectory, createTestRepo, writeTestFile } from '../../test/support/files.ts';
import { applyCheckoutDefaults } from './checkout-defaults.ts';

function stubEnv(name, value) {
  vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
}

/** A checkout of the branch topic, which is pushed to the remote origin at `url`. */
function createCheckout(url = 'git@github.com:me/widget.git') {
  const directory = createTempDirectory();
  const { git, commit } = createTestRepo(directory);
  git('checkout', '-b', 'topic');
  git('remote', 'add', 'origin', url);
  git('update-ref', 'refs/remotes/origin/topic', 'HEAD');
  // The real ssh, which would otherwise read the configuration of the user who runs the tests.
  const toolDirectory = createTempDirectory();
  const sshConfig = writeTestFile(
    join(toolDirectory, 'config'),
    'Host work\n  HostName github.com\nHost github-corp\n  HostName ghe.example.test\n',
  );
  const sshPath = execFileSync('sh', ['-c', 'command -v ssh || true'], { encoding: 'utf8' }).trim();
  chmodSync(writeTestFile(join(toolDirectory, 'ssh'), `#!/bin/sh\nexec "${sshPath}" -F "${sshConfig}" "$@"\n`), 0o755);
  stubEnv('PATH', `${toolDirectory}:${process.env.PATH}`);
  function resolve(template, values = {}, env = {}) {
    const forge = template.split('-')[0];
    const params = { host: { type: 'enum', values: [`${forge}.com`, 'ghe.example.test'] }, own_run: {} };
    return applyCheckoutDefaults(forge, { package: template, params }, values, directory, env);
  }
  return { git, commit, resolve, hasSsh: sshPath !== '', head: git('rev-parse', 'HEAD') };
}

describe('the default repository', () => {
  it.each([
    ['upstream', {}, 'acme/widget'],
    ['the remote that `gh repo set-default` marked', { 'remote.origin.gh-resolved': 'base' }, 'me/widget'],
    [
      'the repository that `gh repo set-default` named',
      { 'remote.origin.gh-resolved': 'other/widget' },
      'other/widget',
    ],
    [
      'origin, if upstream is on another forge',
      { 'remote.upstream.url': 'https://gitlab.com/acme/widget' },
      'me/widget',
    ],
  ])('is %s', async (_description, config, repo) => {
    const { git, resolve } = createCheckout();
    git('remote', 'add', 'upstream', 'https://github.com/acme/widget');
    for (const [key, value] of Object.entries(config)) git('config', key, value);
    expect(await resolve('github-pr')).toEqual({ repo, host: 'github.com', branch: 'me:topic' });
  });

  it('is the one in GH_REPO, in each form that gh accepts', async () => {
    const { resolve } = createCheckout();
    const host = 'ghe.example.test';
    for (const env of [
      { GH_REPO: 'acme/widget', GH_HOST: host },
      { GH_REPO: `${host}/acme/widget` },
      { GH_REPO: `git@${host}:acme/widget.git` },
      { GH_REPO: `https://user:password@${host}/acme/widget` },
    ])
      expect(await resolve('github-issue', {}, env)).toEqual({ repo: 'acme/widget', host });
  });

  it.each([
    [{ GITLAB_REPO: 'acme/tools/widget' }, 'gitlab.com'],
    [{ GITLAB_REPO: 'acme/tools/widget', GITLAB_HOST: 'https://git.example.test/' }, 'git.example.test'],
    [{ GITLAB_REPO: 'git@git.example.test:acme/tools/widget.git' }, 'git.example.test'],
  ])('is the one in %o', async (env, host) => {
    const { resolve } = createCheckout('git@gitlab.com:me/widget.git');
    expect(await resolve('gitlab-mr', {}, env)).toMatchObject({ repo: 'acme/tools/widget', host });
  });

  it("is on its remote's site if only its name is given", async () => {
    const { resolve } = createCheckout('https://ghe.example.test/acme/widget');
    const repo = 'acme/widget';
    expect(await resolve('github-issue', { repo })).toEqual({ repo, host: 'ghe.example.test' });
    expect(await resolve('github-issue', { repo: 'other/widget' })).toEqual({ repo: 'other/widget' });
  });

  it("is glab's choice, in a nested group", async () => {
    const { git, resolve } = createCheckout('git@gitlab.com:me/forks/widget.git');
    git('config', 'remote.origin.glab-resolved', 'base:acme/tools/widget');
    expect(await resolve('gitlab-mr')).toEqual({
      repo: 'acme/tools/widget',
      host: 'gitlab.com',
      branch: 'me/forks/widget:topic',
    });
  });

  it.for([
    ['work:acme/widget.git', 'github.com'],
    ['git@github-corp:acme/widget.git', 'ghe.example.test'],
  ])('is found through the SSH alias in %s', async ([url, host], { skip }) => {
    const { resolve, hasSsh } = createCheckout(url);
    skip(!hasSsh, 'needs ssh');
    expect(await resolve('github-issue')).toEqual({ repo: 'acme/widget', host });
  });

  it("is refused with git's own error if git does not trust the directory", async () => {
    const { resolve } = createCheckout();
    stubEnv('GIT_TEST_ASSUME_DIFFERENT_OWNER', '1');
    stubEnv('GIT_CONFIG_GLOBAL', '/dev/null');
    stubEnv('GIT_CONFIG_NOSYSTEM', '1');
    await expect(resolve('github-ci')).rejects.toThrow('safe.directory');
  });

  it("is refused with the remotes' hosts if none is known", async () => {
    await expect(createCheckout('https://git.example.test/acme/widget').resolve('github-ci')).rejects.toThrow(
      'Its remotes are on git.example.test',
    );
  });
});

describe('the default commit and pull request', () => {
  it('name the pushed branch', async () => {
    const { resolve, head } = createCheckout();
    expect(await resolve('github-ci')).toMatchObject({ ref: head, branch: 'topic' });
    expect(await resolve('github-pr', { until: 'mergeable' })).toMatchObject({ head, branch: 'me:topic' });
  });

  it("name the owner of a fork's branch", async () => {
    const { git, resolve } = createCheckout();
    git('remote', 'add', 'upstream', 'https://github.com/acme/widget');
    expect(await resolve('github-ci')).toMatchObject({ repo: 'acme/widget', branch: 'me:topic' });
  });

  it('do not take a remote on another forge for a fork', async () => {
    const { git, resolve } = createCheckout();
    git('remote', 'add', 'gitlab', 'git@gitlab.com:acme/tools/widget.git');
    expect(await resolve('gitlab-ci')).toMatchObject({ repo: 'acme/tools/widget', branch: 'topic' });
    expect(await resolve('gitlab-mr')).toMatchObject({ branch: 'acme/tools/widget:topic' });
  });

  it("name the branch's owner beside a number, if the branch has been pushed", async () => {
    const { git, resolve, head } = createCheckout();
    expect(await resolve('github-ci', { ref: '7' })).toMatchObject({ head, branch: 'me:topic' });
    git('checkout', '-b', 'local');
    expect(await resolve('github-pr', { number: 7, until: 'merged' })).toMatchObject({ head, branch: 'local' });
  });

  it('leave a ref of seven digits as a commit', async () => {
    expect(await createCheckout().resolve('github-ci', { ref: '1234567' })).toEqual({
      repo: 'me/widget',
      host: 'github.com',
      ref: '1234567',
    });
  });

  it.each([
    ['github-ci', 'github-pr', 'git@github.com:acme/widget.git', 'refs/pull/7/head'],
    ['gitlab-ci', 'gitlab-mr', 'git@gitlab.com:acme/widget.git', 'refs/merge-requests/7/head'],
  ])('of %s and %s follow a branch that tracks a pull request', async (ciTemplate, pullTemplate, url, mergeRef) => {
    const { git, commit, resolve } = createCheckout(url);
    const head = commit('theirs');
    git('config', 'branch.topic.remote', 'origin');
    git('config', 'branch.topic.merge', mergeRef);
    expect(await resolve(ciTemplate)).toMatchObject({ ref: '#7', head });
    expect(await resolve(pullTemplate)).toMatchObject({ number: 7 });
  });

  it("are refused for a branch that tracks another repository's pull request", async () => {
    const { git, resolve } = createCheckout();
    git('remote', 'add', 'upstream', 'https://github.com/acme/widget');
    git('config', 'branch.topic.remote', 'origin');
    git('config', 'branch.topic.merge', 'refs/pull/7/head');
    for (const template of ['github-ci', 'github-pr'])
      await expect(resolve(template)).rejects.toThrow('tracks pull request 7 of me/widget, but repo is acme/widget');
    expect(await resolve('github-pr', { repo: 'me/widget' })).toMatchObject({ number: 7 });
    expect(await resolve('github-ci', { ref: '7' })).not.toHaveProperty('head');
  });

  it('resolve a revision in the checkout, which the forge would read from its default branch', async () => {
    const { git, commit, resolve, head: parent } = createCheckout();
    const head = commit('more');
    git('update-ref', 'refs/remotes/origin/topic', 'HEAD');
    expect(await resolve('github-ci', { ref: 'HEAD~1' })).toMatchObject({ ref: parent });
    expect(await resolve('github-ci', { ref: '@' })).toMatchObject({ ref: head, branch: 'topic' });
    await expect(resolve('github-ci', { ref: 'HEAD~9' })).rejects.toThrow('names no commit');
  });

  it("follow a fork's branch that was checked out by URL under another name", async () => {
    const { git, commit, resolve } = createCheckout();
    const head = commit('theirs');
    git('config', 'branch.topic.remote', 'https://github.com/them/widget.git');
    git('config', 'branch.topic.merge', 'refs/heads/main');
    expect(await resolve('github-pr', { until: 'merged' })).toMatchObject({ branch: 'them:main', head });
    expect(await resolve('github-ci')).toMatchObject({ branch: 'them:main', ref: head });
  });

  it('accept a detached checkout of a fetched commit', async () => {
    const { git, commit, resolve } = createCheckout();
    const head = commit('theirs');
    git('checkout', '--detach');
    await expect(resolve('github-pr')).rejects.toThrow('has not been pushed');
    git('fetch', '.', 'topic');
    expect(await resolve('github-pr')).toMatchObject({ head });
  });

  it("leave out a GitLab job's own pipeline", async () => {
    const { resolve, head } = createCheckout('git@gitlab.com:acme/widget.git');
    const env = { GITLAB_CI: 'true', CI_PIPELINE_ID: '5', CI_COMMIT_SHA: head, CI_MERGE_REQUEST_IID: '7' };
    expect(await resolve('gitlab-ci', {}, env)).toMatchObject({ ref: '#7', own_run: '5' });
  });
});

it('defaults the commit of until reviewed to HEAD, and keeps one that is given', async () => {
  const { resolve, head } = createCheckout();
  const commit = 'c'.repeat(40);
  expect(await resolve('github-pr', { until: 'reviewed' })).toMatchObject({ branch: 'me:topic', commit: head });
  expect(await resolve('github-pr', { until: 'reviewed', commit })).toMatchObject({ commit });
});
