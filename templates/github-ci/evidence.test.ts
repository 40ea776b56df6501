import { expect, it } from 'vitest';
import { COMMIT_A, COMMIT_B, REPO } from '../../test/support/github-mock.js';
import { createGithubFixture } from '../../test/support/web-fixtures.ts';

/** Longer than a check may take to appear. */
const START_TIMEOUT_MS = 240_000;

/** Creates a watch after `arrange`. `waitForNotice` returns its notice once a missing check is no longer awaited. */
async function createCiFixture(arrange, params = {}) {
  const heed = await createGithubFixture();
  arrange(heed.github);
  const createWatch = () => heed.createGithubWatch('ci', { ref: '#12', ...params });
  const watch = await createWatch();
  const waitForNotice = async () => (await heed.collectItemsAfter(START_TIMEOUT_MS, watch))[0];
  return { ...heed, watch, createWatch, waitForNotice };
}

it('names the jobs of a draft whose jobs are all skipped, and the command that ends the draft', async () => {
  const { watch } = await createCiFixture((github) => {
    github.pull.draft = true;
    github.addCheckRun('build', 'skipped');
    github.addCheckRun('test', 'skipped');
  });
  expect(watch.last_item).toMatchObject({
    outcome: 'failed',
    body: `Not counted: build (skipped), test (skipped)\nIt is a draft. Next: gh pr ready 12 --repo ${REPO}`,
    data: { verdict: 'skipped' },
  });
});

it('names what passed, what was required, what was skipped and what was left out', async () => {
  const { watch } = await createCiFixture((github) => {
    github.requireChecks('build');
    github.addCheckRun('build', 'success');
    github.addCheckRun('docs', 'skipped');
    github.addWorkflowRun(2, 'failure', { event: 'dynamic', name: 'Dependabot Updates', workflow_id: 2 });
  });
  expect(watch.last_item).toMatchObject({
    outcome: 'met',
    title: `CI passed on aaaaaaaaaa in ${REPO}#12: 1 check passed`,
    body: 'Passed: build\nRequired: build\nNot counted: docs (skipped)\nIgnored: Dependabot Updates',
  });
});

const protectBranch = (required_status_checks) => (github) => {
  github.protection = { enabled: true, required_status_checks };
};

it.each([
  ['a ruleset', (github) => github.requireChecks('build')],
  ['branch protection', protectBranch({ contexts: ['build'], checks: [{ context: 'build', app_id: null }] })],
])('names a check that %s requires when only a labeller ran', async (_description, requireBuild) => {
  const { watch, waitForNotice } = await createCiFixture((github) => {
    requireBuild(github);
    github.addCheckRun('label', 'success');
  });
  expect(watch.last_item).toBeNull();
  expect(await waitForNotice()).toMatchObject({
    outcome: 'failed',
    body: 'Missing: build',
    data: { missing: ['build'] },
  });
});

it("applies a branch's rules to a direct push, but not to the commit of a merged pull request", async () => {
  const { github, watch, waitForNotice } = await createCiFixture(
    (github) => {
      github.requireChecks('title');
      github.addCheckRun('test', 'success');
    },
    { ref: 'main' },
  );
  expect(watch.result).toContain('waiting for 1 required check');
  Object.assign(github.pull, { state: 'closed', merged: true });
  expect(await waitForNotice()).toMatchObject({
    body: 'Ref: main\nPassed: test',
    data: { verdict: 'passed', ref: 'main' },
  });
});

it('does not wait for a required check of the run that is asking', async () => {
  const arrange = (github) => {
    github.requireChecks('gate');
    github.addWorkflowRun(5, null);
    github.addCheckRun('gate', null, { suite: 5 });
    github.addCheckRun('test', 'success');
  };
  expect((await createCiFixture(arrange, { own_run: '5' })).watch.last_item.outcome).toBe('met');
});

it('says so when the token cannot read the rules', async () => {
  const { watch } = await createCiFixture((github) => {
    github.addCheckRun('test', 'success');
    github.intercept = ({ url }) => (url.pathname.includes('/branches/') ? { status: 403, body: {} } : undefined);
  });
  expect(watch.last_item.body).toContain('could not read the rulesets or branch protection');
});

it("applies a direct push's rulesets when the token cannot read the branch, and says so", async () => {
  const { waitForNotice } = await createCiFixture(
    (github) => {
      github.requireChecks('build');
      github.addCheckRun('label', 'success');
      github.intercept = ({ url }) => (url.pathname.endsWith(`${REPO}/branches/main`) ? { status: 403 } : undefined);
    },
    { ref: 'main' },
  );
  expect(await waitForNotice()).toMatchObject({
    body: expect.stringContaining('could not read the branch protection'),
    data: { missing: ['build'] },
  });
});

it('gives no verdict while the rules return a server error', async () => {
  const { watch } = await createCiFixture((github) => {
    github.addCheckRun('test', 'success');
    github.intercept = ({ url }) => (url.pathname.includes('/rules/') ? { status: 502 } : undefined);
  });
  expect(watch).toMatchObject({ last_item: null, last_run: { state: 'failed' } });
});

it('waits for the run on the pushed branch when the commit has passed on another', async () => {
  const arrange = (github) => {
    github.addWorkflowRun(1, 'success');
    github.addCheckRun('test', 'success');
  };
  const { github, watch, waitForNotice } = await createCiFixture(arrange, { ref: COMMIT_A, branch: 'main' });
  expect(watch.last_item).toBeNull();
  github.addWorkflowRun(2, 'failure', { event: 'push', head_branch: 'main' });
  github.addCheckRun('test', 'failure', { suite: 2 });
  expect((await waitForNotice()).data.verdict).toBe('failed');
});

it("reports a fork's run that awaits approval once, and waits for it when set again", async () => {
  const { github, watch, createWatch, takeNextItem, waitForNotice } = await createCiFixture((github) =>
    github.addWorkflowRun(1, 'action_required'),
  );
  expect((await takeNextItem()).body).toContain(`gh api repos/${REPO}/actions/runs/1/approve`);
  expect(await createWatch()).toMatchObject({ flow_id: watch.flow_id, state: 'enabled' });
  expect(await waitForNotice()).toBeUndefined();
  github.runs[0].conclusion = 'success';
  github.addCheckRun('test', 'success');
  expect((await waitForNotice()).outcome).toBe('met');
});

it.each([
  ['a reviewer', 'blocked', [{ type: 'User', reviewer: { login: 'reviewer' } }]],
  ['a timer', undefined, []],
])('for a deployment that waits for %s, gives the verdict %s', async (_description, verdict, reviewers) => {
  const { waitForNotice } = await createCiFixture((github) => {
    github.addWorkflowRun(1, null, { status: 'waiting' });
    github.addCheckRun('deploy', null, { status: 'waiting' });
    github.pendingDeployments.push({ wait_timer: 30, reviewers });
  });
  expect((await waitForNotice())?.data.verdict).toBe(verdict);
});

it.each([
  ['its branch', { branch: 'me:topic' }, {}],
  ['a workflow run', {}, { head_repository: { full_name: 'me/widget' } }],
])("applies the base branch's rules to a fork's commit, found by %s", async (_description, params, runOverrides) => {
  const arrange = (github) => {
    github.headOwner = 'me';
    github.requireChecks('build');
    github.addWorkflowRun(1, 'success', runOverrides);
    github.addCheckRun('label', 'success');
  };
  const { waitForNotice } = await createCiFixture(arrange, { ref: COMMIT_A, ...params });
  expect(await waitForNotice()).toMatchObject({ outcome: 'failed', data: { number: 12, missing: ['build'] } });
});

it.each([
  ['ci', { ref: '#12' }],
  ['pr', { number: 12, until: 'mergeable' }],
])('github-%s waits for the jobs of a pull request that has just been updated', async (template, params) => {
  const { github, clock, createGithubWatch, collectItemsAfter } = await createGithubFixture();
  github.addCheckRun('lint', 'success');
  github.pull.updated_at = new Date(clock.now()).toISOString();
  const watch = await createGithubWatch(template, params);
  expect(watch.last_item).toBeNull();
  expect(await collectItemsAfter(30_000, watch)).toMatchObject([{ outcome: 'met' }]);
});

it.each([
  ['github-actions', undefined],
  ['buildkite', 'met'],
])('when workflow runs return 404, a successful check of %s gives the outcome %s', async (slug, outcome) => {
  const { watch } = await createCiFixture((github) => {
    github.addCheckRun('lint', 'success', { app: { id: 1, slug } });
    github.intercept = ({ url }) => (url.pathname.endsWith('/actions/runs') ? { status: 404, body: {} } : undefined);
  });
  expect(watch.last_item?.outcome).toBe(outcome);
});

it("redacts a secret in a failed job's annotation", async () => {
  const { watch } = await createCiFixture((github) => {
    github.addCheckRun('test', 'failure');
    const message = `token\nghp_${'l3Aks'.repeat(8)} and password=${'s3cRet'.repeat(4)} were rejected`;
    github.annotations.push({ path: 'a.ts', start_line: 1, annotation_level: 'failure', message });
  });
  expect(watch.last_item.body).toContain('a.ts:1: token [REDACTED] and password=[REDACTED] were rejected');
});

it('reports a stall again to a watch that is set long after the first report', async () => {
  const { createWatch, advanceClock, takeNextItem } = await createCiFixture((github) =>
    github.addWorkflowRun(1, 'action_required'),
  );
  await takeNextItem();
  await advanceClock(660_000);
  await createWatch();
  expect((await takeNextItem()).data.verdict).toBe('blocked');
});

it('leaves out each item of `ignore`, even a required check, and names what passed', async () => {
  const { github, createGithubWatch } = await createGithubFixture();
  github.requireChecks('report');
  github.addCheckRun('report', 'failure');
  github.addCheckRun('label', 'success');
  github.addCheckRun('test (linux, 26)', 'success');
  const { last_item: item } = await createGithubWatch('ci', { ref: '#12', ignore: 'report\nlabel' });
  expect(item.data).toMatchObject({ verdict: 'passed', passed: ['test (linux, 26)'], ignored: ['report', 'label'] });
  expect(item.body).toBe('Passed: test (linux, 26)\nIgnored: report, label');
});

it.each([
  ['is absent', 'failed', () => {}],
  [
    'was skipped on a draft',
    'skipped',
    (github) => {
      github.pull.draft = true;
      github.addCheckRun('build', 'skipped');
    },
  ],
])(
  "applies the base branch's rules to a commit before the head, whose required check %s",
  async (_description, verdict, arrange) => {
    const { waitForNotice } = await createCiFixture(
      (github) => {
        github.requireChecks('build');
        github.addCheckRun('label', 'success');
        arrange(github);
        github.pull.head.sha = COMMIT_B;
      },
      { ref: COMMIT_A },
    );
    expect((await waitForNotice()).data).toMatchObject({ verdict, sha: COMMIT_A, missing: ['build'] });
  },
);

it('says that no rules were applied to a commit without a branch or pull request', async () => {
  const { watch } = await createCiFixture(
    (github) => {
      github.pull.state = 'closed';
      github.addCheckRun('test', 'success');
    },
    { ref: COMMIT_A },
  );
  expect(watch.last_item).toMatchObject({
    outcome: 'met',
    body: expect.stringContaining('no branch rules were applied'),
  });
});

it("waits for a push's run although the commit has an old status and a run on another branch", async () => {
  const { github, watch, waitForNotice } = await createCiFixture(
    (github) => {
      github.addWorkflowRun(1, 'success');
      github.addCheckRun('test', 'success');
      github.addCommitStatus('preview', 'success');
    },
    { ref: 'main' },
  );
  expect(watch.last_item).toBeNull();
  github.addWorkflowRun(2, 'failure', { event: 'push', head_branch: 'main' });
  expect((await waitForNotice()).data.verdict).toBe('failed');
});

it('fails for a revision that no checkout has resolved, and sends no request', async () => {
  const { github, createGithubWatch } = await createGithubFixture();
  for (const ref of ['HEAD', 'HEAD~1', 'main^', '@', '@{u}', 'FETCH_HEAD'])
    expect((await createGithubWatch('ci', { ref })).last_item.title).toContain('Give the commit SHA');
  expect(github.requests).toEqual([]);
});
