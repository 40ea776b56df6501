import { describe, expect, it } from 'vitest';
import { PROJECT } from '../../test/support/gitlab-mock.js';
import { createGitlabFixture, FAKE_GITLAB_TOKEN, OTHER_HOST } from '../../test/support/web-fixtures.ts';

const HOUR_MS = 3_600_000;
const CLOSED_WATCH = { number: 12, until: 'closed' };

const addPassingPipeline = (gitlab) => gitlab.addJob(gitlab.addHeadPipeline('success'), 'test', 'success');

describe('requests to GitLab', () => {
  it('are sent once per URL and poll period for 100 agents, each with its own conversation', async () => {
    const { createGitlabWatch, addPrincipal, gitlab, advancePollPeriods } = await createGitlabFixture();
    addPassingPipeline(gitlab);
    const agents = await Promise.all(Array.from({ length: 100 }, () => addPrincipal('agent')));
    const watches = await Promise.all(
      agents.map((agent, index) =>
        createGitlabWatch(
          'mr',
          { number: 12, listener: `conversation${index}` },
          { session: `conversation${index}` },
          agent,
        ),
      ),
    );
    expect(new Set(watches.map(({ flow_id }) => flow_id)).size).toBe(100);
    gitlab.requests.length = 0;
    await advancePollPeriods(70_000, 10_000);
    // 7 URLs in each of 7 poll periods. The jobs of a finished pipeline are not due.
    expect(gitlab.requests).toHaveLength(7 * 7);
  });

  it("use under 5% of the Free plan's announced 5,000 in an hour without changes, counting each 304", async () => {
    const { createGitlabWatch, gitlab, advancePollPeriods } = await createGitlabFixture();
    gitlab.rateLimit = { limit: 100, windowMs: 60_000 };
    addPassingPipeline(gitlab);
    await createGitlabWatch('mr', { number: 12 });
    await advancePollPeriods(HOUR_MS, 30_000);
    expect(gitlab.requests.length).toBeLessThan(5000 * 0.05);
  });

  it('pause after a 429 that arrives while quota remains', async () => {
    const { createGitlabWatch, gitlab, checkAfter } = await createGitlabFixture();
    gitlab.intercept = () => ({ status: 429, headers: { 'retry-after': '90' } });
    const watch = await createGitlabWatch('mr', CLOSED_WATCH);
    gitlab.intercept = () => undefined;
    expect((await checkAfter(89_000, watch)).last_run.error_kind).toBe('rate_limited');
    expect(gitlab.requests).toHaveLength(1);
    expect((await checkAfter(1000, watch)).last_run.state).toBe('succeeded');
  });

  it.each([
    ['acme', true],
    ['acme/tools/*', true],
    [PROJECT, true],
    ['acme/tool', false],
    [`${PROJECT}/merge_requests`, false],
  ])('with a token for %s, including it is %s', async (repo, isIncluded) => {
    const { createGitlabWatch, gitlab, operator } = await createGitlabFixture();
    await operator('credential.set', { name: 'gitlab', secret: FAKE_GITLAB_TOKEN, repos: [repo] });
    await createGitlabWatch('mr', { branch: 'topic', until: 'closed' });
    expect(new Set(gitlab.requests.map(({ headers }) => headers.authorization))).toEqual(
      new Set([isIncluded ? `Bearer ${FAKE_GITLAB_TOKEN}` : undefined]),
    );
  });

  it.each(['12', 'main'])(
    'follow a moved project to the failed child of %s, with a token for its former path',
    async (ref) => {
      const { createGitlabWatch, gitlab, operator } = await createGitlabFixture();
      await operator('credential.set', { name: 'gitlab', secret: FAKE_GITLAB_TOKEN, repos: ['acme/old-name'] });
      const parent = gitlab.addHeadPipeline('success', { ref: 'main' });
      gitlab.addJob(gitlab.addDownstream(parent, 'child', 'failed'), 'test', 'failed');
      gitlab.intercept = ({ url }) =>
        url.pathname.includes('old-name')
          ? { status: 301, headers: { location: url.href.replace('acme%2Fold-name', encodeURIComponent(PROJECT)) } }
          : undefined;
      expect((await createGitlabWatch('ci', { ref, repo: 'acme/old-name' })).last_item.data.verdict).toBe('failed');
      expect(gitlab.requests.filter(({ headers }) => !headers.authorization)).toEqual([]);
    },
  );

  it('fail the check, and name the cause, if a sign-in page answers', async () => {
    const { createGitlabWatch, gitlab } = await createGitlabFixture();
    gitlab.intercept = () => ({ body: '<h1>Sign in</h1>' });
    gitlab.expectedViolation = /the body is not JSON/;
    expect((await createGitlabWatch('mr', CLOSED_WATCH)).last_run.error).toContain(
      `gitlab.com returned a body that is not JSON for ${PROJECT}/merge_requests/12`,
    );
  });

  it('use the host and token of a self-managed site', async () => {
    const { createGitlabWatch, gitlab, operator } = await createGitlabFixture();
    await operator('credential.set', { name: 'gitlab', host: OTHER_HOST, secret: 'self-managed-token' });
    await createGitlabWatch('mr', { ...CLOSED_WATCH, host: OTHER_HOST }, { version: 2 });
    expect(gitlab.requests).toMatchObject([
      {
        url: { href: `https://${OTHER_HOST}/api/v4/projects/acme%2Ftools%2Fwidget/merge_requests/12` },
        headers: { authorization: 'Bearer self-managed-token' },
      },
    ]);
  });
});
