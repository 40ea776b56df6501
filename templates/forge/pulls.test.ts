import { describe, expect, it } from 'vitest';
import { COMMIT_B, REPO } from '../../test/support/github-mock.js';
import { FORK, PROJECT } from '../../test/support/gitlab-mock.js';
import { createGithubFixture, createGitlabFixture } from '../../test/support/web-fixtures.ts';

async function createGithubForkFixture() {
  const { github, createGithubWatch } = await createGithubFixture();
  github.headOwner = 'me';
  Object.assign(github.pull, { state: 'closed', merged: true });
  return { mock: github, createWatch: () => createGithubWatch('pr', { branch: 'me:topic', until: 'closed' }) };
}

async function createGitlabForkFixture() {
  const { gitlab, createGitlabWatch } = await createGitlabFixture();
  Object.assign(gitlab.request, { state: 'merged', source_project_id: 8, author: { id: 3, username: 'me' } });
  return { mock: gitlab, createWatch: () => createGitlabWatch('mr', { branch: `${FORK}:topic`, until: 'closed' }) };
}

const hidePaths = (pattern) => (mock) => {
  mock.intercept = ({ url }) => (pattern.test(url.pathname) ? { status: 404 } : undefined);
};

describe.each([
  ['GitHub', createGithubForkFixture],
  ['GitLab', createGitlabForkFixture],
])("a merged %s pull request from a fork's branch", (_forge, createFixture) => {
  it.each([
    ['is unchanged', 'met', () => {}],
    ['has been deleted', 'met', hidePaths(/\/commits\/topic$/)],
    ['has been reused', undefined, (mock) => (mock.forkTip = COMMIT_B)],
    ['cannot be read', undefined, hidePaths(/\/me(\/|%2F)/)],
  ])('that %s gives %s', async (_description, outcome, arrange) => {
    const { mock, createWatch } = await createFixture();
    arrange(mock);
    const watch = await createWatch();
    expect(watch.last_run.error).toBeNull();
    expect(watch.last_item?.outcome).toBe(outcome);
  });
});

it("expects a checkout's head of a fork's pull request only if the branch is in that fork", async () => {
  const { github, createGithubWatch } = await createGithubFixture();
  github.headOwner = 'me';
  github.addCheckRun('test', 'success');
  const createWatch = (branch) => createGithubWatch('pr', { number: 12, until: 'mergeable', head: COMMIT_B, branch });
  expect((await createWatch('acme:topic')).last_item.outcome).toBe('met');
  expect((await createWatch('me:topic')).result).toContain('waiting for bbbbbbbbbb');
});

it("expects a checkout's head of a fork's merge request only if the branch is in that fork", async () => {
  const { gitlab, createGitlabWatch } = await createGitlabFixture();
  gitlab.request.source_project_id = 8;
  gitlab.addJob(gitlab.addHeadPipeline('success'), 'test', 'success');
  const createWatch = (branch) => createGitlabWatch('ci', { ref: '12', head: COMMIT_B, branch });
  expect((await createWatch(`${PROJECT}:topic`)).last_item.outcome).toBe('met');
  expect((await createWatch(`${FORK}:topic`)).result).toContain('waiting for bbbbbbbbbb');
});

it("finds a branch's pull request under a repository's former owner, and names the branch that it was merged into", async () => {
  const { github, createGithubWatch } = await createGithubFixture();
  Object.assign(github.pull, { state: 'closed', merged: true, base: { ref: 'parent' } });
  github.intercept = ({ url }) =>
    url.pathname.startsWith('/repos/former/')
      ? { status: 301, headers: { location: url.href.replace('former/widget', REPO) } }
      : undefined;
  const watch = await createGithubWatch('pr', { repo: 'former/widget', branch: 'former:topic', until: 'merged' });
  expect(watch.last_item).toMatchObject({ outcome: 'met', body: 'was merged\nTarget branch: parent' });
});
