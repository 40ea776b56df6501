import { describe, expect, it } from 'vitest';
import { COMMIT_A } from '../../test/support/github-mock.js';
import { FORK, REVIEWER } from '../../test/support/gitlab-mock.js';
import { GITLAB_ENDPOINTS } from '../../test/support/gitlab-schema.js';
import { findEndpointTemplate, listViolations } from '../../test/support/gitlab-validation.js';
import { createGitlabFixture } from '../../test/support/web-fixtures.ts';

it("the templates use every endpoint of the schema and one query, and the mock's replies are valid", async () => {
  const { gitlab, createGitlabWatch } = await createGitlabFixture();
  gitlab.triggerEndpoint = 'bridges';
  gitlab.addPipeline('failed', { ref: 'main', yaml_errors: 'unknown keys' });
  const externalPipeline = gitlab.addPipeline('success', { ref: 'main', source: 'external' });
  gitlab.addJob(externalPipeline, 'jenkins', 'success', { endpoint: 'statuses' });
  expect((await createGitlabWatch('ci', { ref: 'main' })).last_item.body).toContain('unknown keys');

  gitlab.request.source_project_id = 8;
  const child = gitlab.addDownstream(gitlab.addHeadPipeline('success'), 'child', 'failed');
  gitlab.logs.set(gitlab.addJob(child, 'test', 'failed').id, 'Failed');
  gitlab.addDiscussion({ resolvable: true, resolved: false, position: { old_path: 'a.ts', new_line: null } });
  gitlab.approvals.approved_by.push({ user: REVIEWER, approved_at: '2020-01-02T00:00:00.000Z' });
  gitlab.membershipStates[REVIEWER.id] = 'active';
  await createGitlabWatch('ci', { ref: COMMIT_A });
  await createGitlabWatch('mr', { branch: `${FORK}:topic` });
  const reviewWatch = await createGitlabWatch('mr', { number: 12, until: 'reviewed', commit: COMMIT_A });
  expect(reviewWatch.last_item.outcome).toBe('met');

  const { GET: reads, POST: queries } = Object.groupBy(gitlab.requests, ({ method }) => method);
  const templates = reads.map(({ url }) => findEndpointTemplate(url.pathname));
  expect(new Set(templates)).toEqual(new Set(Object.keys(GITLAB_ENDPOINTS)));
  expect(new Set(queries.map(({ body }) => body)).size).toBe(1);
  expect(await listViolations(gitlab.requests)).toEqual([]);
});

describe('the validation', () => {
  const VERSION = { id: 1, head_commit_sha: COMMIT_A, created_at: '2020-01-01T00:00:00.000Z' };
  const VERSIONS_PATH = '/merge_requests/12/versions';
  const buildExchange = (method, path, status, reply, body) => ({
    method,
    url: new URL(`https://gitlab.com/api${path}`),
    status,
    body: JSON.stringify(body),
    responseBody: JSON.stringify(reply),
  });

  it.each([
    ['an unknown field', VERSIONS_PATH, 200, [{ ...VERSION, sha: COMMIT_A }], 'body/0: Unrecognized key: "sha"'],
    ['a missing field', VERSIONS_PATH, 200, [{ ...VERSION, id: undefined }], 'received undefined'],
    ['a wrong type', VERSIONS_PATH, 200, [{ ...VERSION, id: '1' }], 'received string'],
    ['a null that is not nullable', VERSIONS_PATH, 200, [{ ...VERSION, id: null }], 'received null'],
    ['a wrong format', VERSIONS_PATH, 200, [{ ...VERSION, created_at: 'yesterday' }], 'body/0/created_at'],
    ['an object instead of a list', VERSIONS_PATH, 200, VERSION, 'expected array'],
    ['an undocumented status', VERSIONS_PATH, 201, [VERSION], 'no such status'],
    ['an unknown parameter', `${VERSIONS_PATH}?limit=1`, 404, {}, 'query: Unrecognized key: "limit"'],
    ['a malformed parameter', `${VERSIONS_PATH}?page=last`, 200, [VERSION], 'query/page'],
    ['an unknown route', '/pipelines/latest', 404, {}, 'no such endpoint'],
  ])('rejects %s in REST', async (_description, path, status, reply, message) => {
    const exchange = buildExchange('GET', `/v4/projects/7${path}`, status, reply);
    expect(await listViolations([exchange])).toEqual([expect.stringContaining(message)]);
  });

  it.each([
    ['an unknown field in the query', '{ currentUser { login } }', { login: 'a' }, 'Cannot query field'],
    ['a missing field', '{ currentUser { username } }', {}, 'non-nullable'],
  ])('rejects %s in GraphQL', async (_description, query, currentUser, message) => {
    const exchange = buildExchange('POST', '/graphql', 200, { data: { currentUser } }, { query });
    expect(await listViolations([exchange])).toEqual([expect.stringContaining(message)]);
  });

  it('makes `close` reject for an unknown job status unless the test expects it, and the job is blocked', async () => {
    const { gitlab, createGitlabWatch, checkAfter } = await createGitlabFixture();
    gitlab.addJob(gitlab.addHeadPipeline('success'), 'test', 'novel');
    const watch = await checkAfter(60_000, await createGitlabWatch('ci', { ref: '12' }));
    expect(watch.last_item.data.verdict).toBe('blocked');
    await expect(gitlab.close()).rejects.toThrow('/jobs 200: body/0/status: Invalid option');
    gitlab.expectedViolation = /body\/0\/status/;
    await expect(gitlab.close()).resolves.toBeUndefined();
  });
});
