import { describe, expect, it } from 'vitest';
import { COMMIT_A, COMMIT_B, REPO } from '../../test/support/github-mock.js';
import { createGithubFixture } from '../../test/support/web-fixtures.ts';

const getVerdict = (watch) => watch.last_item?.data?.verdict ?? 'pending';

/** Applies `arrange` to the mock, creates a watch on pull request 12, and returns the verdict of its first check. */
async function runFirstCheck(arrange, params = {}) {
  const heed = await createGithubFixture();
  arrange(heed.github);
  const watch = await heed.createGithubWatch('ci', { ref: '#12', ...params });
  expect(watch.last_run.error).toBeNull();
  return { ...heed, watch, verdict: getVerdict(watch) };
}

it.each([
  [
    'passing checks, and a combined status that has no entries',
    'passed',
    (github) => {
      github.addCheckRun('test', 'success');
      github.addCheckRun('docs', 'skipped');
      github.addWorkflowRun(1, 'success');
    },
  ],
  [
    'passing checks, and a failed status',
    'failed',
    (github) => {
      github.addCheckRun('test', 'success');
      github.addCommitStatus('legacy', 'error');
    },
  ],
  [
    'passing checks, and a pending status',
    'pending',
    (github) => {
      github.addCheckRun('test', 'success');
      github.addCommitStatus('legacy', 'pending');
    },
  ],
  [
    'passing checks, and a workflow that is still queued',
    'pending',
    (github) => {
      github.addCheckRun('scan', 'success');
      github.addWorkflowRun(2, null);
    },
  ],
  [
    'passing checks, and a workflow that could not start',
    'failed',
    (github) => {
      github.addCheckRun('scan', 'success');
      github.addWorkflowRun(2, 'startup_failure');
    },
  ],
  ["a fork's workflow that waits for approval", 'blocked', (github) => github.addWorkflowRun(1, 'action_required')],
  [
    'passing checks, and a scheduled workflow that failed',
    'passed',
    (github) => {
      github.addCheckRun('test', 'success');
      github.addWorkflowRun(2, 'failure', { event: 'schedule', workflow_id: 2, name: 'Stale' });
      github.addCheckRun('sweep', 'failure', { suite: 2 });
    },
  ],
  [
    'a cancelled run, whose scheduled duplicate is running',
    'failed',
    (github) => {
      github.addCommitStatus('scan', 'success');
      github.addWorkflowRun(1, 'cancelled');
      github.addCheckRun('test', 'cancelled');
      github.addWorkflowRun(2, null, { event: 'schedule' });
      github.addCheckRun('test', null, { suite: 2 });
    },
  ],
  [
    'a run that could not start, like its scheduled duplicate',
    'failed',
    (github) => {
      github.addCommitStatus('scan', 'success');
      github.addWorkflowRun(1, 'startup_failure');
      github.addWorkflowRun(2, 'startup_failure', { event: 'schedule' });
    },
  ],
  [
    'a conclusion that is unknown',
    'failed',
    (github) => {
      github.expectedViolation = /conclusion must be equal to one of/;
      github.addCheckRun('test', 'novel');
    },
  ],
  [
    'a failure while others run',
    'failed',
    (github) => {
      github.addCheckRun('slow', null);
      github.addCheckRun('lint', 'failure');
    },
  ],
  [
    'passing checks on the previous commit',
    'pending',
    (github) => {
      github.addCheckRun('test', 'success');
      github.pull.head.sha = COMMIT_B;
    },
  ],
  [
    '101 runs, the last of which failed',
    'failed',
    (github) =>
      Array.from({ length: 101 }, (_, index) =>
        github.addCheckRun(`job ${index}`, index < 100 ? 'success' : 'failure'),
      ),
  ],
  [
    'fewer runs than the total',
    'pending',
    (github) => {
      github.addCheckRun('a', 'success');
      github.intercept = ({ url }) =>
        url.pathname.endsWith('check-runs') ? { body: { total_count: 2, check_runs: github.checks } } : undefined;
    },
  ],
  [
    'a cancelled duplicate, listed first',
    'passed',
    (github) => {
      github.addCheckRun('test', 'cancelled');
      github.addCheckRun('test', 'success', { suite: 2 });
    },
  ],
  [
    'a cancelled duplicate, listed last',
    'passed',
    (github) => {
      github.addCheckRun('test', 'success', { suite: 2 });
      github.addCheckRun('test', 'cancelled', { id: 1 });
    },
  ],
  [
    'a run that its duplicate cancelled',
    'passed',
    (github) => {
      github.addWorkflowRun(1, 'success');
      github.addWorkflowRun(2, 'cancelled', { event: 'push' });
      github.addCheckRun('test', 'success');
      github.addCheckRun('test', 'cancelled', { suite: 2 });
    },
  ],
  [
    'a cancelled job that its duplicate lacks',
    'failed',
    (github) => {
      github.addWorkflowRun(1, 'success', { event: 'push' });
      github.addWorkflowRun(2, 'cancelled');
      github.addCheckRun('lint', 'success');
      github.addCheckRun('e2e', 'cancelled', { suite: 2 });
    },
  ],
  [
    'a failure that a later run skipped',
    'failed',
    (github) => {
      github.addCheckRun('test', 'failure');
      github.addCheckRun('test', 'skipped', { suite: 2 });
    },
  ],
  [
    'an ignored job that waits for approval',
    'passed',
    (github) => {
      github.addWorkflowRun(1, null, { status: 'waiting' });
      github.addCheckRun('test', 'success');
      github.addCheckRun('deploy', null);
    },
    { ignore: 'deploy' },
  ],
  [
    "another branch's HEAD",
    'passed',
    (github) => github.addCheckRun('test', 'success'),
    { head: COMMIT_B, branch: 'other' },
  ],
  [
    'one name from two apps',
    'failed',
    (github) => {
      github.addCheckRun('test', 'failure', { app: { id: 2 } });
      github.addCheckRun('test', 'success');
    },
  ],
  [
    'one name in two workflows',
    'failed',
    (github) => {
      github.addWorkflowRun(1, 'failure');
      github.addWorkflowRun(2, 'success', { workflow_id: 2 });
      github.addCheckRun('test', 'failure');
      github.addCheckRun('test', 'success', { suite: 2 });
    },
  ],
  [
    'a failure whose second attempt is queued',
    'pending',
    (github) => {
      github.addWorkflowRun(1, null, { run_attempt: 2, run_started_at: '2027-03-01T00:00:00Z' });
      github.addCheckRun('test', 'failure');
    },
  ],
  [
    'a failure in a second attempt that is still running',
    'failed',
    (github) => {
      github.addWorkflowRun(1, null, { run_attempt: 2, run_started_at: '2027-02-28T00:00:00Z' });
      github.addCheckRun('test', 'failure');
    },
  ],
  [
    'a conflict and two passing bot checks',
    'conflict',
    (github) => {
      github.addCheckRun('bot', 'success');
      github.addCheckRun('cla', 'success');
      github.pull.mergeable = false;
    },
  ],
  [
    'passing bot checks while mergeability is unknown',
    'pending',
    (github) => {
      github.addCheckRun('bot', 'success');
      github.pull.mergeable = null;
    },
  ],
  [
    'a required check that is absent',
    'pending',
    (github) => github.addCheckRun('scan', 'success'),
    { required: 'test (linux, 20), scan' },
  ],
  [
    'a required check that is present',
    'passed',
    (github) => github.addCheckRun('test (linux, 20)', 'success'),
    { required: 'test (linux, 20)' },
  ],
  ['only ignored checks', 'pending', (github) => github.addCheckRun('flaky', 'success'), { ignore: 'flaky' }],
  [
    'its own run',
    'passed',
    (github) => {
      github.addWorkflowRun(5, null);
      github.addCheckRun('wait', null, { suite: 5 });
      github.addCheckRun('test', 'success');
    },
    { own_run: '5' },
  ],
  [
    'an old head, when a new one is expected',
    'pending',
    (github) => github.addCheckRun('test', 'success'),
    { head: COMMIT_B },
  ],
])('%s is %s', async (_description, verdict, arrange, params) => {
  expect((await runFirstCheck(arrange, params)).verdict).toBe(verdict);
});

it('reports the commit SHA and the ignored checks', async () => {
  const { watch } = await runFirstCheck(
    (github) => {
      github.addWorkflowRun(1, 'failure');
      github.addCheckRun('test', 'success');
      github.addCheckRun('flaky e2e', 'failure');
    },
    { ignore: 'flaky*' },
  );
  expect(watch.last_item).toMatchObject({
    outcome: 'met',
    body: 'Passed: test\nIgnored: flaky e2e',
    data: { sha: COMMIT_A, ignored: ['flaky e2e'] },
  });
});

it("reports a failure's name, link, annotations and log command within one poll period", async () => {
  const { github, advancePollPeriods, takeNextItem } = await runFirstCheck((github) =>
    github.addCheckRun('lint', null),
  );
  github.annotations.push({ path: 'a.ts', start_line: 3, annotation_level: 'failure', message: 'Unused\nvariable' });
  const { id, html_url } = github.addCheckRun('lint', 'failure');
  await advancePollPeriods(5000);
  expect(await takeNextItem()).toMatchObject({
    outcome: 'failed',
    body: expect.stringMatching(
      `^lint: failure\nIts log: gh run view --job ${id} --log-failed --repo ${REPO}\n[^]*a.ts:3: Unused variable$`,
    ),
    links: [{ url: html_url }],
  });
});

it('is pending with no checks, and then no_checks', async () => {
  const { watch, checkAfter } = await runFirstCheck(() => {});
  expect(getVerdict(await checkAfter(170_000, watch))).toBe('pending');
  expect(getVerdict(await checkAfter(20_000, watch))).toBe('no_checks');
});

it('passes only after the results have been unchanged for 20 s', async () => {
  const { github, watch, checkAfter, verdict, advancePollPeriods, takeNextItem } = await runFirstCheck((github) =>
    github.addCheckRun('scan', 'success', { agoMs: 0 }),
  );
  expect(verdict).toBe('pending');
  expect(getVerdict(await checkAfter(15_000, watch))).toBe('pending');
  github.addCheckRun('test', null);
  expect(getVerdict(await checkAfter(30_000, watch))).toBe('pending');
  github.addCheckRun('test', 'success', { agoMs: 0 });
  expect(getVerdict(await checkAfter(0, watch))).toBe('pending');
  await advancePollPeriods(25_000);
  expect((await takeNextItem()).data.verdict).toBe('passed');
});

describe.each(['#12', 'topic', COMMIT_A])('with ref=%s', (ref) => {
  it.each([
    ['a new head commit', 'superseded', { head: { sha: COMMIT_B } }],
    ['a merge', 'closed', { state: 'closed', merged: true }],
  ])('reports %s as %s', async (_description, verdict, change) => {
    const { github, watch, checkAfter } = await runFirstCheck((github) => github.addCheckRun('test', null), { ref });
    Object.assign(github.pull, change);
    github.intercept = ({ url }) => (url.pathname.endsWith('/topic') ? { status: 422 } : undefined);
    expect(getVerdict(await checkAfter(0, watch))).toBe(verdict);
  });
});

it('gives no verdict for a 500 response', async () => {
  const { github, watch, checkAfter } = await runFirstCheck((github) => github.addCheckRun('test', null));
  github.addCheckRun('test', 'success');
  github.intercept = () => ({ status: 500 });
  expect(await checkAfter(0, watch)).toMatchObject({ last_item: null, last_run: { state: 'failed' } });
  github.intercept = () => undefined;
  expect(getVerdict(await checkAfter(0, watch))).toBe('passed');
});

it.each([{ repo: 'acme/none', ref: COMMIT_A }, { ref: 'nowhere' }, { repo: 'acme/widget/../x', ref: COMMIT_A }])(
  'fails immediately for %j',
  async (params) => {
    const { createGithubWatch } = await createGithubFixture();
    expect((await createGithubWatch('ci', params)).last_item).toMatchObject({
      outcome: 'failed',
      title: expect.stringContaining('cannot be met'),
    });
  },
);

it('reports a log command that works before the workflow run completes', async () => {
  const { watch, github } = await runFirstCheck((github) => {
    github.addWorkflowRun(1, null);
    github.addCheckRun('lint', 'failure');
  });
  expect(watch.last_item.data.log_command).toBe(
    `gh api repos/${REPO}/actions/jobs/${github.checks[0].id}/logs --hostname github.com`,
  );
});

it('accepts a SHA-256 commit id', async () => {
  const sha = 'c'.repeat(64);
  const arrange = (github) => {
    github.pull.head.sha = sha;
    github.addCheckRun('test', 'success');
  };
  expect((await runFirstCheck(arrange, { head: sha })).verdict).toBe('passed');
});
