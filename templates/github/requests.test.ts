import { describe, expect, it } from 'vitest';
import { COMMIT_A, REPO } from '../../test/support/github-mock.js';
import { createGithubFixture, OTHER_HOST, FAKE_GITHUB_TOKEN } from '../../test/support/web-fixtures.ts';

const isQuery = ({ method }) => method === 'POST';
const listRestStatuses = ({ requests }) =>
  new Set(requests.flatMap((request) => (isQuery(request) ? [] : request.status)));

describe('requests to GitHub', () => {
  it('are sent once per URL and poll period for 1 or 100 conversations, and return 304 while nothing changes', async () => {
    const requestCounts = [];
    for (const conversationCount of [1, 100]) {
      const { createGithubWatch, github, advancePollPeriods } = await createGithubFixture();
      github.addCheckRun('test', 'success');
      const sessions = Array.from({ length: conversationCount }, (_, index) => `conversation${index}`);
      const watches = await Promise.all(
        sessions.map((session) => createGithubWatch('pr', { number: 12, listener: session }, { session })),
      );
      expect(new Set(watches.map(({ flow_id }) => flow_id)).size).toBe(conversationCount);
      github.requests.length = 0;
      await advancePollPeriods(120_000);
      expect(listRestStatuses(github)).toEqual(new Set([304]));
      // 30 such periods make an hour, and a query costs one of 5,000 points.
      expect(github.requests.filter(isQuery).length * 30).toBeLessThan(5000 * 0.05);
      requestCounts.push(github.requests.length);
    }
    // In 2 minutes: 7 URLs every 5 s, one query every 30 s, and 2 URLs of rules once.
    expect(requestCounts).toEqual(Array(2).fill(7 * 24 + 4 + 2));
  });

  it('consume no REST quota during an hour without changes', async () => {
    const { createGithubWatch, github, advanceClock, advancePollPeriods } = await createGithubFixture();
    github.addCheckRun('test', null);
    await Promise.all([
      createGithubWatch('ci', { ref: COMMIT_A }),
      createGithubWatch('pr', { branch: 'topic' }),
      createGithubWatch('issue', { number: 12 }),
      createGithubWatch('release', { tag: 'v9' }),
    ]);
    await advancePollPeriods(65_000);
    github.requests.length = 0;
    for (let minute = 0; minute < 60; minute++) await advanceClock(60_000);
    expect(listRestStatuses(github)).toEqual(new Set([304]));
  });

  it('stay within 60 per hour without a token, which the check result mentions', async () => {
    const { createGithubWatch, github, advanceClock, advancePollPeriods, takeNextItem } = await createGithubFixture({
      token: false,
    });
    expect((await createGithubWatch('pr', { number: 12 })).result).toContain('60 requests an hour');
    for (let minute = 0; minute < 60; minute++) {
      await advanceClock(55_000);
      await advancePollPeriods(5000);
    }
    expect(github.requests.length).toBeLessThanOrEqual(60);
    github.addComment('comments');
    await advanceClock(600_000);
    expect((await takeNextItem()).outcome).toBe('met');
  });

  it.each([
    ['a 429 with Retry-After', () => ({ status: 429, headers: { 'retry-after': '90' } }), 90],
    [
      'a 403 with quota remaining',
      () => ({ status: 403, body: { message: 'You have exceeded a secondary rate limit' } }),
      60,
    ],
    [
      'a 403 with no quota remaining',
      (now) => ({
        status: 403,
        headers: { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': String(now / 1000 + 120) },
      }),
      120,
    ],
  ])('pause for every watch that uses the token after %s', async (_description, buildResponse, pauseSeconds) => {
    const { createGithubWatch, github, checkAfter, clock } = await createGithubFixture();
    github.intercept = () => buildResponse(clock.now());
    const watch = await createGithubWatch('issue', { number: 12 });
    github.intercept = () => undefined;
    expect((await createGithubWatch('release', {})).last_run.error_kind).toBe('rate_limited');
    expect((await checkAfter(pauseSeconds * 1000 - 1000, watch)).last_run.error_kind).toBe('rate_limited');
    expect(github.requests.length).toBe(1);
    expect((await checkAfter(1000, watch)).last_run.state).toBe('succeeded');
  });

  it('include the token only for the configured repositories, even after a rename redirect', async () => {
    const { createGithubWatch, github, operator } = await createGithubFixture();
    await operator('credential.set', { name: 'github', secret: FAKE_GITHUB_TOKEN, repos: ['acme/old-name'] });
    github.intercept = ({ url }) =>
      url.pathname.includes('old-name')
        ? { status: 301, headers: { location: 'https://api.github.com/repositories/7/issues/12' } }
        : undefined;
    expect((await createGithubWatch('issue', { repo: 'acme/old-name', number: 12, until: 'closed' })).result).toBe(
      'acme/old-name#12 is open',
    );
    await createGithubWatch('issue', { number: 12, until: 'closed' });
    expect(github.requests.map(({ headers }) => headers.authorization)).toEqual([
      `Bearer ${FAKE_GITHUB_TOKEN}`,
      `Bearer ${FAKE_GITHUB_TOKEN}`,
      undefined,
    ]);
    expect((await operator('package.card', { package: 'github-ci' })).text).toContain(
      'is used for acme/old-name on github.com',
    );
  });

  it.each([
    [
      'a rename',
      ({ url }) =>
        url.pathname.startsWith('/repos/')
          ? { status: 301, headers: { location: url.href.replace(`repos/${REPO}`, 'repositories/7') } }
          : undefined,
      1,
    ],
    ['a revoked token', () => ({ status: 401 }), 7],
  ])('consume bounded quota after %s', async (_description, intercept, maxRequestCount) => {
    const { createGithubWatch, github, advancePollPeriods } = await createGithubFixture();
    github.intercept = intercept;
    await createGithubWatch('issue', { number: 12, until: 'closed' });
    await advancePollPeriods(120_000);
    const chargedRequestCount = github.requests.filter(({ status }) => status === 301 || status === 401).length;
    expect(chargedRequestCount).toBeGreaterThan(0);
    expect(chargedRequestCount).toBeLessThanOrEqual(maxRequestCount);
  });

  it("that fail after an App's installation token expires wake the agent, with the command that replaces it", async () => {
    const { createGithubWatch, github, operator, checkAfter, takeNextItem } = await createGithubFixture();
    await operator('credential.set', { name: 'github', secret: FAKE_GITHUB_TOKEN.replace('ghp_', 'ghs_') });
    const watch = await createGithubWatch('pr', { number: 12, until: 'closed' });
    github.intercept = () => ({ status: 401, body: { message: 'Bad credentials' } });
    for (let checkCount = 0; checkCount < 3; checkCount++) await checkAfter(0, watch);
    expect(JSON.stringify(await takeNextItem())).toMatch(/rejected the token.*heed credential set github/);
  });

  it('increase by only one per webhook in a burst', async () => {
    const { createGithubWatch, github, publishEvents, waitForCheck } = await createGithubFixture({ token: false });
    const { flow_id } = await createGithubWatch('pr', { number: 12 });
    for (let index = 0; index < 10; index++) {
      await publishEvents([{ module: 'github', name: 'check_run', headers: { repo: REPO } }]);
      await waitForCheck(flow_id);
    }
    expect(github.requests).toHaveLength(9 + 10);
  });

  it('use the host and token of a GitHub Enterprise server', async () => {
    const { createGithubWatch, github, operator } = await createGithubFixture();
    await operator('credential.set', { name: 'github', host: OTHER_HOST, secret: 'enterprise-token' });
    await createGithubWatch('issue', { number: 12, until: 'closed', host: OTHER_HOST }, { version: 2 });
    expect(github.requests).toMatchObject([
      {
        url: { href: `https://${OTHER_HOST}/api/v3/repos/${REPO}/issues/12` },
        headers: { authorization: 'Bearer enterprise-token' },
      },
    ]);
  });
});
