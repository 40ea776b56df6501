import { expect, it } from 'vitest';
import { REPO } from '../../test/support/github-mock.js';
import { createGithubFixture } from '../../test/support/web-fixtures.ts';

it("reports an issue's comments and label changes in one item", async () => {
  const { createGithubWatch, github, checkAfter } = await createGithubFixture();
  const watch = await createGithubWatch('issue', { number: 12 });
  github.addComment('comments');
  github.issue.labels.push({ name: 'bug' });
  expect((await checkAfter(0, watch)).last_item.title).toBe(`${REPO}#12: its labels changed; 1 comment`);
});

it('until=closed is met only when the issue closes', async () => {
  const { createGithubWatch, github, checkAfter } = await createGithubFixture();
  const watch = await createGithubWatch('issue', { number: 12, until: 'closed' });
  github.addComment('comments');
  github.issue.labels.push({ name: 'bug' });
  expect((await checkAfter(0, watch)).last_item).toBeNull();
  github.issue.state = 'closed';
  expect((await checkAfter(0, watch)).last_item.outcome).toBe('met');
});

it("reports a bot's edit of its comment", async () => {
  const { createGithubWatch, github, checkAfter } = await createGithubFixture();
  const comment = github.addComment('comments', { body: 'Working…', user: { login: 'triage[bot]', type: 'Bot' } });
  const watch = await createGithubWatch('issue', { number: 12 });
  comment.body = 'This is a duplicate';
  await checkAfter(0, watch);
  expect((await checkAfter(120_000, watch)).last_item.body).toContain('This is a duplicate');
});
