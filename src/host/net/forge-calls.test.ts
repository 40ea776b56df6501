import { describe, expect, it } from 'vitest';
import { COMMIT_A, LOG_STORAGE_HOST, REPO } from '../../../test/support/github-mock.js';
import {
  createGithubFixture,
  createGitlabFixture,
  FAKE_GITHUB_TOKEN,
  FAKE_GITLAB_TOKEN,
  OTHER_HOST,
} from '../../../test/support/web-fixtures.ts';

const GRANT = { host: 'api.github.com', credential: 'github', paths: ['/repos/acme/'] };
const FULL_GRANT = { ...GRANT, queries: ['pull_request_state'], job_logs: true };

const buildQueryCall = (overrides, name = 'pull_request_state') =>
  `net.query('${name}', ${JSON.stringify({ host: 'github.com', repo: REPO, number: 12, ...overrides })})`;

/** Returns the result of the script expression `call`, or its error code. */
async function evaluateCall({ runScript }, call, grant) {
  return (await runScript(`return ${call}.catch((error) => error.data.code)`, { net: { fetch: [grant] } })).result;
}

it.each([
  ['a query that the grant does not list', 'denied', buildQueryCall(), GRANT],
  ["a query outside the grant's paths", 'denied', buildQueryCall({ repo: 'other/widget' }), FULL_GRANT],
  ['a query to another site', 'denied', buildQueryCall({ host: OTHER_HOST }), FULL_GRANT],
  ['a repository with a parent segment', 'invalid_arguments', buildQueryCall({ repo: 'acme/../other' }), FULL_GRANT],
  ['query text', 'invalid_arguments', buildQueryCall({}, '{ viewer { login } }'), FULL_GRANT],
  ['a POST', 'invalid_arguments', `net.fetch('https://api.github.com/graphql', { method: 'POST' })`, FULL_GRANT],
  ['a log without job_logs', 'denied', `net.jobFailure({ host: 'github.com', repo: '${REPO}', job: 1 })`, GRANT],
])('refuses %s as %s, and sends nothing', async (_description, code, call, grant) => {
  const heed = await createGithubFixture();
  expect(await evaluateCall(heed, call, grant)).toBe(code);
  expect(heed.github.requests).toEqual([]);
});

it("runs a query only for a repository within the credential's bounds", async () => {
  const heed = await createGithubFixture();
  await heed.operator('credential.set', { name: 'github', secret: FAKE_GITHUB_TOKEN, repos: [REPO] });
  expect(await evaluateCall(heed, buildQueryCall({ repo: 'acme/private' }), FULL_GRANT)).toBeNull();
  expect(heed.github.requests).toEqual([]);
  expect(await evaluateCall(heed, buildQueryCall(), FULL_GRANT)).toMatchObject({
    repository: { pullRequest: { headRefOid: COMMIT_A } },
  });
});

it("sends an Enterprise site's query to its own endpoint, with its own token", async () => {
  const { operator, createGithubWatch, github } = await createGithubFixture();
  await operator('credential.set', { name: 'github', host: OTHER_HOST, secret: 'enterprise-token' });
  await createGithubWatch('pr', { number: 12, host: OTHER_HOST }, { version: 2 });
  expect(github.requests.filter(({ method }) => method === 'POST')).toMatchObject([
    { url: { href: `https://${OTHER_HOST}/api/graphql` }, headers: { authorization: 'Bearer enterprise-token' } },
  ]);
});

it('shows both grants on the card', async () => {
  const { operator } = await createGithubFixture();
  const { text } = await operator('package.card', { package: 'github-pr' });
  expect(text).toContain('read-only GraphQL query pull_request_state');
  expect(text).toContain('follows a redirect to any public host without the credential');
});

describe("a failed job's log", () => {
  const buildLog = (outputLines) =>
    [
      '##[group]Run npm test',
      'npm test',
      'env:',
      '  DEPLOY_TARGET: staging',
      '##[endgroup]',
      ...outputLines,
      '##[error]Process completed with exit code 1.',
      'Post job cleanup.',
      'Cleaning up orphan processes',
    ]
      .map((line) => `2027-03-01T00:00:00.0000000Z ${line}\n`)
      .join('');
  const ERROR_LINE = 'AssertionError: expected 2 to be 3';

  /** Returns the notice of a watch on a failed job with `log`, whose requests for it pass through `intercept`. */
  async function failJob(log, intercept = (_request) => undefined, fixtureOptions = {}) {
    const heed = await createGithubFixture(fixtureOptions);
    const { github } = heed;
    github.logs.set(github.addCheckRun('test', 'failure').id, log);
    github.intercept = intercept;
    const { last_item: item } = await heed.createGithubWatch('ci', { ref: '#12' });
    expect(item.data.verdict).toBe('failed');
    return { ...heed, item };
  }

  const listLogRequests = ({ requests }) =>
    requests.filter(({ url }) => url.hostname === LOG_STORAGE_HOST || url.pathname.endsWith('/logs'));

  it('is quoted in the body, and is fetched from storage without the credential', async () => {
    const { item, github } = await failJob(buildLog([ERROR_LINE]));
    expect(item.body).toContain(`$ npm test\n${ERROR_LINE}`);
    expect(item.body).not.toMatch(/orphan|DEPLOY_TARGET/);
    expect(listLogRequests(github).map(({ headers }) => headers.authorization)).toEqual([
      `Bearer ${FAKE_GITHUB_TOKEN}`,
      undefined,
    ]);
  });

  it('is fetched once for many agents', async () => {
    const { github, createGithubWatch, addPrincipal } = await failJob(buildLog([ERROR_LINE]));
    const watch = await createGithubWatch('ci', { ref: '#12' }, {}, await addPrincipal('agent'));
    expect(watch.last_item.body).toContain(ERROR_LINE);
    expect(listLogRequests(github)).toHaveLength(2);
  });

  it("is screened for secrets, in the notice and in the check's history", async () => {
    const keyLine = 'MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7';
    const keyLines = ['-----BEGIN PRIVATE KEY-----', ...Array(30).fill(keyLine), '-----END PRIVATE KEY-----'];
    const { item, listChecks } = await failJob(buildLog([...keyLines, `Error: ${FAKE_GITLAB_TOKEN} was refused`]));
    expect(item.body).toContain('Error: [REDACTED] was refused');
    expect(JSON.stringify([item, await listChecks(item.flow_id)])).not.toMatch(
      new RegExp(`${keyLine}|${FAKE_GITLAB_TOKEN}`),
    );
  });

  it('is read to its end when it exceeds the limit of a response', async () => {
    const { item } = await failJob(buildLog([...Array(50_000).fill('compiling '.repeat(10)), ERROR_LINE]));
    expect(item.body).toContain(ERROR_LINE);
  });

  it.each([
    ['an IP address', 'https://127.0.0.1/1', 'not to a host name'],
    ['plain HTTP', `http://${LOG_STORAGE_HOST}/1`, 'not to a host name'],
    ['a host without a public address', 'https://intranet.example.test/1', 'does not resolve to a public address'],
  ])('is not fetched from %s', async (_description, location, reason) => {
    const redirect = (request) =>
      request.url.pathname.endsWith('/logs') ? { status: 302, headers: { location } } : undefined;
    // Without the guards, the first redirect would reach the mock, and the last would have no address.
    const options = { extraHosts: ['127.0.0.1'], net: { resolve: async () => [] } };
    const { item, github } = await failJob(buildLog([ERROR_LINE]), redirect, options);
    expect(item.body).toMatch(new RegExp(`The log could not be read: .*${reason}`));
    expect(listLogRequests(github)).toHaveLength(1);
  });

  it('does not hold back the verdict when storage never answers', async () => {
    const hang = ({ url }) => (url.hostname === LOG_STORAGE_HOST ? new Promise(() => {}) : undefined);
    expect((await failJob('', hang)).item.body).toContain('The log could not be read');
  });

  it('is quoted from a GitLab child pipeline', async () => {
    const { gitlab, createGitlabWatch } = await createGitlabFixture();
    const child = gitlab.addDownstream(gitlab.addHeadPipeline('success'), 'child', 'failed');
    const trace = [
      'section_start:1:step_script\r\u001b[0KExecuting "step_script" stage of the job script',
      '\u001b[32;1m$ npm test\u001b[0;m',
      ERROR_LINE,
      'section_end:2:step_script\r\u001b[0Ksection_start:2:cleanup_file_variables\r\u001b[0KCleaning up project directory',
      'section_end:3:cleanup_file_variables\r\u001b[0K\u001b[31;1mERROR: Job failed: exit code 1',
    ];
    gitlab.logs.set(gitlab.addJob(child, 'test', 'failed').id, trace.join('\n'));
    expect((await createGitlabWatch('ci', { ref: '12' })).last_item.body).toContain(`$ npm test\n${ERROR_LINE}`);
  });
});
