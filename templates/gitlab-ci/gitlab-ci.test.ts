import { expect, it } from 'vitest';
import { COMMIT_A, COMMIT_B } from '../../test/support/github-mock.js';
import { FORK, PROJECT } from '../../test/support/gitlab-mock.js';
import { createGitlabFixture } from '../../test/support/web-fixtures.ts';

const MERGE_COMMIT = 'c'.repeat(40);
const MERGED_RESULTS = { sha: MERGE_COMMIT, ref: 'refs/merge-requests/12/merge', source: 'merge_request_event' };
const DETACHED = { ref: 'refs/merge-requests/12/head', source: 'merge_request_event' };
const SQUASHED_TRAIN = {
  ...MERGED_RESULTS,
  ref: 'refs/merge-requests/12/train',
  created_at: '2020-01-02T00:00:00.000Z',
};

/** Applies `arrange` to the mock, creates a watch, and returns it once the quiet period has elapsed. */
async function runUntilQuiet(arrange, params = {}) {
  const heed = await createGitlabFixture();
  arrange(heed.gitlab);
  const watch = await heed.checkAfter(60_000, await heed.createGitlabWatch('ci', { ref: '12', ...params }));
  expect(watch.last_run.error).toBeNull();
  return { ...heed, watch, verdict: watch.last_item?.data.verdict ?? 'pending' };
}

/** Adds a head pipeline with a successful job. */
function addBuild(gitlab, status = 'success', overrides = {}) {
  const pipeline = gitlab.addHeadPipeline(status, overrides);
  gitlab.addJob(pipeline, 'build', 'success');
  return pipeline;
}

/** Returns a function that adds a branch pipeline with the job `test`, and then a successful head pipeline. */
const addBranchPipeline =
  (status, headOverrides = DETACHED) =>
  (gitlab) => {
    gitlab.addJob(gitlab.addPipeline(status), 'test', status);
    addBuild(gitlab, 'success', headOverrides);
  };

const addFailedChild = (gitlab, parent, overrides) =>
  gitlab.addJob(gitlab.addDownstream(parent, 'child', 'failed', overrides), 'test', 'failed');

/** Returns a function that adds a child pipeline whose trigger job has `allow_failure`, and whose first job succeeded. */
const addOptionalChild =
  (status, jobStatus = status, jobOverrides = {}) =>
  (gitlab) => {
    const child = gitlab.addDownstream(addBuild(gitlab), 'child', status, { allow_failure: true });
    gitlab.addJob(child, 'setup', 'success');
    gitlab.addJob(child, 'test', jobStatus, jobOverrides);
  };

function addManualGate(gitlab) {
  const pipeline = addBuild(gitlab, 'manual');
  gitlab.addJob(pipeline, 'deploy', 'manual');
  gitlab.addJob(pipeline, 'smoke', 'created');
}

/** Adds a child pipeline with a manual gate, on which its parent depends. Returns the parent. */
function addGatedChild(gitlab) {
  const parent = addBuild(gitlab, 'running');
  gitlab.addJob(gitlab.addDownstream(parent, 'child', 'manual', { status: 'running' }), 'deploy', 'manual');
  gitlab.addJob(parent, 'smoke', 'created');
  return parent;
}

it.each([
  ['a successful pipeline', 'passed', addBuild],
  [
    'a failed job in a running pipeline',
    'failed',
    (gitlab) => gitlab.addJob(addBuild(gitlab, 'running'), 'test', 'failed'),
  ],
  [
    'a failed job with allow_failure',
    'passed',
    (gitlab) => gitlab.addJob(addBuild(gitlab), 'lint', 'failed', { allow_failure: true }),
  ],
  [
    'an optional manual job',
    'passed',
    (gitlab) => gitlab.addJob(addBuild(gitlab), 'deploy', 'manual', { allow_failure: true }),
  ],
  [
    'only an optional manual job',
    'skipped',
    (gitlab) => gitlab.addJob(gitlab.addHeadPipeline('skipped'), 'deploy', 'manual', { allow_failure: true }),
  ],
  ['a skipped pipeline without jobs', 'skipped', (gitlab) => gitlab.addHeadPipeline('skipped')],
  ['an ignored manual gate', 'passed', addManualGate, { ignore: 'deploy' }],
  [
    'a job that was skipped because an ignored one failed',
    'skipped',
    (gitlab) => {
      const pipeline = addBuild(gitlab, 'failed');
      gitlab.addJob(pipeline, 'report', 'failed');
      gitlab.addJob(pipeline, 'test', 'skipped');
    },
    { ignore: 'report' },
  ],
  ['a manual gate in a child on which its parent depends', 'blocked', addGatedChild],
  ['an ignored manual gate in a child', 'passed', addGatedChild, { ignore: 'deploy' }],
  [
    'a manual gate in a child, and a running job',
    'pending',
    (gitlab) => gitlab.addJob(addGatedChild(gitlab), 'test', 'running'),
  ],
  ['a delayed job', 'pending', (gitlab) => gitlab.addJob(addBuild(gitlab, 'scheduled'), 'rollout', 'scheduled')],
  [
    'a failed job whose retry succeeded',
    'passed',
    (gitlab) => {
      const pipeline = gitlab.addHeadPipeline('success');
      gitlab.addJob(pipeline, 'test', 'failed');
      gitlab.addJob(pipeline, 'test', 'success');
    },
  ],
  [
    'a failure on the second page of jobs',
    'failed',
    (gitlab) => {
      const pipeline = gitlab.addHeadPipeline('running');
      for (let index = 0; index <= 100; index++)
        gitlab.addJob(pipeline, `job ${index}`, index > 0 ? 'success' : 'failed');
    },
  ],
  ['a failed child of a successful parent', 'failed', (gitlab) => addFailedChild(gitlab, addBuild(gitlab))],
  [
    'a failed grandchild',
    'failed',
    (gitlab) => addFailedChild(gitlab, gitlab.addDownstream(addBuild(gitlab), 'middle', 'success')),
  ],
  ['a running child', 'pending', (gitlab) => gitlab.addDownstream(addBuild(gitlab), 'child', 'running')],
  [
    'a failed child whose trigger job has allow_failure',
    'passed',
    (gitlab) => addFailedChild(gitlab, addBuild(gitlab), { allow_failure: true }),
  ],
  [
    'the same with a successful job, if the child is required',
    'failed',
    addOptionalChild('failed'),
    { required: 'child' },
  ],
  ['the same, if only the successful job is required', 'passed', addOptionalChild('failed'), { required: 'setup' }],
  ['a manual gate in an optional child that is required', 'blocked', addOptionalChild('manual'), { required: 'child' }],
  [
    'a failed job with allow_failure in a required child',
    'passed',
    addOptionalChild('success', 'failed', { allow_failure: true }),
    { required: 'child' },
  ],
  [
    'a failed job with allow_failure that a required pattern matches',
    'failed',
    (gitlab) => gitlab.addJob(addBuild(gitlab), 'build-arm', 'failed', { allow_failure: true }),
    { required: 'build*' },
  ],
  [
    'a failed child that is ignored, and fails its parent',
    'passed',
    (gitlab) => addFailedChild(gitlab, addBuild(gitlab, 'failed')),
    { ignore: 'child' },
  ],
  [
    'a failed pipeline in another project',
    'failed',
    (gitlab) => addFailedChild(gitlab, addBuild(gitlab), { project: 'acme/deploy' }),
  ],
  [
    'a failed pipeline in a project that cannot be read',
    'failed',
    (gitlab) => addFailedChild(gitlab, addBuild(gitlab), { project: 'secret/deploy' }),
  ],
  [
    'a successful trigger job without a pipeline',
    'blocked',
    (gitlab) => gitlab.addJob(addBuild(gitlab), 'child', 'success', { endpoint: 'trigger', downstream_pipeline: null }),
  ],
  [
    'a failed child on a server that has only /bridges',
    'failed',
    (gitlab) => {
      gitlab.triggerEndpoint = 'bridges';
      addFailedChild(gitlab, addBuild(gitlab));
    },
  ],
  [
    'a merged-results pipeline of the head',
    'passed',
    (gitlab) => {
      addBuild(gitlab, 'success', MERGED_RESULTS);
      gitlab.commitParents.set(MERGE_COMMIT, ['d'.repeat(40), COMMIT_A]);
    },
    { ref: COMMIT_A },
  ],
  [
    'a merged-results pipeline of the previous head',
    'pending',
    (gitlab) => {
      addBuild(gitlab, 'success', MERGED_RESULTS);
      gitlab.commitParents.set(MERGE_COMMIT, ['d'.repeat(40), COMMIT_B]);
    },
  ],
  ['a merge train pipeline of the squashed head', 'passed', (gitlab) => addBuild(gitlab, 'success', SQUASHED_TRAIN)],
  [
    'a merge train pipeline from before the last push',
    'pending',
    (gitlab) => addBuild(gitlab, 'success', { ...SQUASHED_TRAIN, created_at: '2019-12-31T00:00:00.000Z' }),
  ],
  ['a head pipeline of the previous head', 'pending', (gitlab) => addBuild(gitlab, 'success', { sha: COMMIT_B })],
  [
    'a successful branch pipeline and a failed merge request pipeline',
    'failed',
    (gitlab) => {
      gitlab.addJob(gitlab.addHeadPipeline('failed', { source: 'merge_request_event' }), 'test', 'failed');
      gitlab.addJob(gitlab.addPipeline('success'), 'test', 'success');
    },
  ],
  ['a failed branch pipeline and a successful merge request pipeline', 'failed', addBranchPipeline('failed')],
  ['the same, if the branch pipeline is ignored', 'passed', addBranchPipeline('failed'), { ignore: 'push pipeline' }],
  ['a running branch pipeline beside the head pipeline', 'pending', addBranchPipeline('running')],
  ['a cancelled branch pipeline beside the head pipeline', 'passed', addBranchPipeline('canceled')],
  ['a required job in the branch pipeline', 'passed', addBranchPipeline('success'), { required: 'test' }],
  ['a failed pipeline that was run again from the web', 'passed', addBranchPipeline('failed', { source: 'web' })],
  [
    'an invalid configuration, and a later status from external CI',
    'failed',
    (gitlab) => {
      gitlab.addPipeline('failed', { yaml_errors: 'unknown keys' });
      gitlab.addJob(gitlab.addHeadPipeline('success', { source: 'external' }), 'scan', 'success', {
        endpoint: 'statuses',
      });
    },
  ],
  [
    'a failed head pipeline whose successor is running',
    'pending',
    (gitlab) => {
      gitlab.addJob(gitlab.addHeadPipeline('failed', DETACHED), 'test', 'failed');
      gitlab.addJob(gitlab.addPipeline('running', DETACHED), 'test', 'running');
    },
  ],
  [
    "a failed pipeline of a branch with the name of the fork's",
    'passed',
    (gitlab) => {
      gitlab.request.source_project_id = 8;
      addBranchPipeline('failed')(gitlab);
    },
  ],
  [
    'a required status that external CI added to the pipeline',
    'passed',
    (gitlab) => gitlab.addJob(addBuild(gitlab), 'scan', 'success', { endpoint: 'statuses' }),
    { required: 'scan' },
  ],
  [
    'a failed status from external CI beside an ignored failure',
    'failed',
    (gitlab) => {
      const pipeline = addBuild(gitlab, 'failed');
      gitlab.addJob(pipeline, 'flaky', 'failed');
      gitlab.addJob(pipeline, 'scan', 'failed', { endpoint: 'statuses' });
    },
    { ignore: 'flaky' },
  ],
  ["a successful pipeline in the request's fork", 'passed', (gitlab) => addBuild(gitlab, 'success', { project: FORK })],
  [
    'a status from external CI',
    'passed',
    (gitlab) =>
      gitlab.addJob(gitlab.addHeadPipeline('success', { source: 'external' }), 'jenkins', 'success', {
        endpoint: 'statuses',
      }),
  ],
  [
    'a successful pipeline and a conflict',
    'conflict',
    (gitlab) => {
      addBuild(gitlab);
      Object.assign(gitlab.request, { has_conflicts: true, detailed_merge_status: 'conflict' });
    },
  ],
  [
    'on a branch, a failed pipeline that a later one replaced, and a failed schedule',
    'passed',
    (gitlab) => {
      gitlab.addPipeline('failed', { ref: 'main' });
      gitlab.addJob(gitlab.addPipeline('success', { ref: 'main' }), 'test', 'success');
      gitlab.addPipeline('failed', { ref: 'main', source: 'schedule' });
    },
    { ref: 'main' },
  ],
  [
    "a successful pipeline of the branch, without the right to see the request's head pipeline",
    'passed',
    (gitlab) => {
      addBuild(gitlab);
      delete gitlab.request.head_pipeline;
    },
  ],
  ['on a branch, a successful pipeline of another branch', 'pending', addBuild, { ref: 'main' }],
])('%s is %s', async (_description, verdict, arrange, params) => {
  expect((await runUntilQuiet(arrange, params)).verdict).toBe(verdict);
});

it('is blocked by a manual gate, and gives the command that opens it', async () => {
  const { watch, gitlab } = await runUntilQuiet(addManualGate);
  expect(watch.last_item).toMatchObject({
    outcome: 'failed',
    title: `CI is blocked on aaaaaaaaaa in ${PROJECT}!12: 1 check cannot continue until somebody acts`,
    body: expect.stringContaining(`deploy: manual\nNext: glab ci trigger ${gitlab.jobs[1].id} --repo ${PROJECT}`),
  });
});

it('quotes the error of an invalid configuration', async () => {
  const { watch } = await runUntilQuiet((gitlab) =>
    gitlab.addHeadPipeline('failed', { yaml_errors: 'unknown keys: scirpt' }),
  );
  expect(watch.last_item.body).toBe('push pipeline: invalid configuration\nunknown keys: scirpt');
});

it.each([
  [403, 'the scope read_api'],
  [401, 'heed credential set gitlab'],
])(
  'gives no verdict, and names the cause, when head_pipeline is absent and pipelines return %d',
  async (status, expectedText) => {
    const { gitlab, createGitlabWatch } = await createGitlabFixture();
    delete gitlab.request.head_pipeline;
    gitlab.intercept = ({ url }) => (url.pathname.endsWith('/pipelines') ? { status, body: {} } : undefined);
    expect(await createGitlabWatch('ci', { ref: '12' })).toMatchObject({
      last_item: null,
      last_run: { error: expect.stringContaining(expectedText) },
    });
  },
);

it.each([
  ['acme/hidden', 'A private repository requires `heed credential set gitlab`'],
  ['acme/../admin', 'repo must be GROUP/PROJECT'],
])('fails immediately for the project %s', async (repo, reason) => {
  const { createGitlabWatch } = await createGitlabFixture({ token: false });
  expect((await createGitlabWatch('ci', { repo, ref: COMMIT_A })).last_item.title).toContain(reason);
});

it('waits for a new merge request to have a head', async () => {
  const { gitlab, watch, checkAfter } = await runUntilQuiet((gitlab) => (gitlab.request.sha = null));
  gitlab.request.sha = COMMIT_A;
  addBuild(gitlab);
  expect((await checkAfter(0, watch)).last_item.data).toMatchObject({ verdict: 'passed', sha: COMMIT_A });
});

it('reports a merge request that still has no head after three minutes', async () => {
  const { watch, checkAfter } = await runUntilQuiet((gitlab) => (gitlab.request.sha = null));
  expect((await checkAfter(180_000, watch)).last_item).toMatchObject({
    title: `${PROJECT}!12 has no head commit`,
    data: { verdict: 'no_checks' },
  });
});

it('does not trust `has_conflicts: false` before GitLab has checked', async () => {
  const { gitlab, createGitlabWatch, checkAfter } = await createGitlabFixture();
  addBuild(gitlab);
  gitlab.request.detailed_merge_status = 'checking';
  const watch = await createGitlabWatch('ci', { ref: '12' });
  expect(watch.last_item).toBeNull();
  Object.assign(gitlab.request, { has_conflicts: true, detailed_merge_status: 'conflict' });
  expect((await checkAfter(10_000, watch)).last_item.data.verdict).toBe('conflict');
});

it('gives no verdict on a tree of more than 100 pipelines, and names the limit', async () => {
  const { gitlab, createGitlabWatch } = await createGitlabFixture();
  const parent = addBuild(gitlab);
  for (let index = 0; index < 100; index++) gitlab.addDownstream(parent, `child ${index}`, 'success');
  expect(await createGitlabWatch('ci', { ref: '12' })).toMatchObject({
    last_item: null,
    last_run: { error: expect.stringContaining('more than 100 pipelines') },
  });
});
