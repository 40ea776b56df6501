import { once } from 'node:events';
import { get } from 'node:https';
import { describe, expect, it } from 'vitest';
import { COMMIT_A, REPO, startGithubMock } from '../../test/support/github-mock.js';
import { findOperation } from '../../test/support/github-openapi.js';
import { getResourcePath, listViolations } from '../../test/support/github-validation.js';
import { hasGithubOpenapi } from '../../test/support/programs.ts';
import { createGithubFixture } from '../../test/support/web-fixtures.ts';

/** Runs every GitHub template against a mock that has one record of each kind, and returns the requests. The mock validates them when it closes. */
async function recordRequests() {
  const { github, createGithubWatch } = await createGithubFixture();
  github.requireChecks({ context: 'test', integration_id: 15_368 });
  github.protection = {
    enabled: true,
    required_status_checks: {
      enforcement_level: 'everyone',
      contexts: ['a'],
      checks: [{ context: 'a', app_id: null }],
    },
  };
  github.pull.auto_merge = { merge_method: 'squash' };
  github.addWorkflowRun(1, null, { status: 'waiting', path: '.github/workflows/ci.yml', display_title: 'A title' });
  github.pendingDeployments.push({ wait_timer: 30, reviewers: [{ type: 'User', reviewer: { login: 'reviewer' } }] });
  github.logs.set(github.addCheckRun('test', 'failure').id, 'Failed');
  github.addCheckRun('deploy', null, { status: 'waiting', started_at: null });
  github.annotations.push({ path: 'a.ts', start_line: 3, annotation_level: 'failure', message: 'Unused' });
  github.addCommitStatus('legacy', 'success');
  github.addComment('reviews', { state: 'APPROVED', commit_id: COMMIT_A });
  github.addComment('inlineComments', { path: 'a.ts', in_reply_to_id: 1 });
  github.addComment('comments');
  github.addRelease('v1');
  github.addThread('This leaks', { line: null });
  github.addTimelineItem('AddedToMergeQueueEvent');
  github.addTimelineItem('RemovedFromMergeQueueEvent', 'failed_checks');
  github.addTimelineItem('AutoMergeDisabledEvent', null);
  github.reviewDecision = 'APPROVED';
  await createGithubWatch('ci', { ref: 'topic' });
  await createGithubWatch('pr', { branch: 'topic' });
  await createGithubWatch('pr', { branch: 'other' });
  await createGithubWatch('pr', { number: 12, until: 'reviewed', commit: COMMIT_A });
  await createGithubWatch('issue', { number: 12 });
  await createGithubWatch('release', {});
  return github.requests;
}

it.runIf(hasGithubOpenapi)(
  "every operation and query of the templates, and the mock's reply to it, is valid",
  async () => {
    const { GET: reads, POST: queries } = Object.groupBy(await recordRequests(), ({ method }) => method);
    const operationIds = reads.flatMap(({ url }) => findOperation(getResourcePath(url.pathname))?.operationId ?? []);
    expect(new Set(operationIds).size).toBe(19);
    expect(new Set(queries.map(({ body }) => body)).size).toBe(2);
    expect(await listViolations([...reads, ...queries])).toEqual([]);
  },
);

describe.runIf(hasGithubOpenapi)('the validation', () => {
  const ANNOTATION = {
    path: 'a.ts',
    blob_href: 'a.ts',
    start_line: 3,
    end_line: 3,
    start_column: null,
    end_column: null,
    annotation_level: 'failure',
    title: null,
    message: 'Unused',
    raw_details: null,
  };
  const ANNOTATIONS_PATH = '/check-runs/1/annotations';
  const buildExchange = (path, status, reply, body) => ({
    url: new URL(`https://api.github.com${path}`),
    status,
    body: JSON.stringify(body),
    responseBody: JSON.stringify(reply),
  });

  it.each([
    ['an unknown field', ANNOTATIONS_PATH, 200, [{ ...ANNOTATION, line: 3 }], 'additional properties'],
    ['a missing field', ANNOTATIONS_PATH, 200, [{ ...ANNOTATION, title: undefined }], "required property 'title'"],
    ['a wrong type', ANNOTATIONS_PATH, 200, [{ ...ANNOTATION, start_line: '3' }], 'must be integer'],
    ['a null that is not nullable', ANNOTATIONS_PATH, 200, [{ ...ANNOTATION, path: null }], 'must be string'],
    ['an undocumented status', ANNOTATIONS_PATH, 201, [ANNOTATION], 'no such status'],
    ['a malformed error', ANNOTATIONS_PATH, 403, { message: 403 }, 'must be string'],
    ['an unknown parameter', `${ANNOTATIONS_PATH}?limit=1`, 200, [ANNOTATION], 'no parameter limit'],
    ['an unknown route', '/check-runs/1/notes', 200, [], 'no such operation'],
  ])('rejects %s in REST', async (_description, path, status, reply, message) => {
    const exchange = buildExchange(`/repos/${REPO}${path}`, status, reply);
    expect(await listViolations([exchange])).toEqual([expect.stringContaining(message)]);
  });

  it.each([
    ['an unknown field in the query', '{ viewer { handle } }', { handle: 'a' }, 'Cannot query field'],
    ['a missing field', '{ viewer { login } }', {}, 'non-nullable'],
    ['a field that was not requested', '{ viewer { login } }', { login: 'a', name: 'a' }, 'other fields or types'],
    ['a wrong type', '{ viewer { login } }', { login: 1 }, 'other fields or types'],
  ])('rejects %s in GraphQL', async (_description, query, viewer, message) => {
    const exchange = buildExchange('/graphql', 200, { data: { viewer } }, { query });
    expect(await listViolations([exchange])).toEqual([expect.stringContaining(message)]);
  });

  it.each([
    [{ state: 'opened' }, 'body/state must be equal to one of'],
    [{ updated_at: 'yesterday' }, 'body/updated_at must match format'],
  ])('fails the test whose mock has returned a pull request with %o', async (fields, message) => {
    const github = await startGithubMock();
    Object.assign(github.pull, fields);
    const options = { ca: github.ca, agent: false };
    const [response] = await once(get(`https://${github.address}/repos/${REPO}/pulls/12`, options), 'response');
    await response.toArray();
    await expect(github.close()).rejects.toThrow(message);
  });
});
