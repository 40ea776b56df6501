import { describe, expect, it } from 'vitest';
import { COMMIT_A, COMMIT_B, REPO } from '../../test/support/github-mock.js';
import { createPullWatchFixture } from '../../test/support/web-fixtures.ts';

const APP = { user: { login: 'review-app[bot]', type: 'Bot' }, author_association: 'NONE' };
const AUTO_MERGE = { merge_method: 'squash' };

it.each([
  ['APPROVED', 'met'],
  ['CHANGES_REQUESTED', 'failed'],
])("counts an App's %s review", async (state, outcome) => {
  const { github, collectItems } = await createPullWatchFixture({ until: 'approved' });
  github.addComment('reviews', { state, commit_id: COMMIT_A, ...APP });
  expect(await collectItems()).toMatchObject([{ outcome }]);
});

it('without a review decision, needs as many approvals of the head as a ruleset requires', async () => {
  const { github, collectItems } = await createPullWatchFixture({ until: 'approved' }, (github) =>
    github.rules.push({ type: 'pull_request', parameters: { required_approving_review_count: 2 } }),
  );
  github.addComment('reviews', { state: 'APPROVED', commit_id: COMMIT_B });
  github.addComment('reviews', { state: 'APPROVED', commit_id: COMMIT_A, ...APP });
  expect(await collectItems()).toEqual([]);
  github.addComment('reviews', { state: 'APPROVED', commit_id: COMMIT_A });
  expect(await collectItems()).toMatchObject([{ outcome: 'met', data: { approved_commits: [COMMIT_A] } }]);
});

it.each([
  ['write', 'met'],
  ['read', undefined],
  ['unreadable', 'met'],
])(
  "without a review decision, a past contributor's approval with the permission %s gives %s",
  async (permission, outcome) => {
    const { watch } = await createPullWatchFixture({ until: 'approved' }, (github) => {
      github.permissions.reviewer = permission;
      if (permission === 'unreadable')
        github.intercept = ({ url }) => (url.pathname.endsWith('/permission') ? { status: 403 } : undefined);
      github.addComment('reviews', { state: 'APPROVED', commit_id: COMMIT_A, author_association: 'CONTRIBUTOR' });
    });
    expect(watch.last_run.error).toBeNull();
    expect(watch.last_item?.outcome).toBe(outcome);
  },
);

it('with auto-merge on, keeps waiting for a merge after an optional check fails, but not a required one', async () => {
  const { github, collectItems } = await createPullWatchFixture({ until: 'merged' }, (github) => {
    github.pull.auto_merge = AUTO_MERGE;
    github.requireChecks('build');
    github.addCheckRun('build', null);
  });
  github.addCheckRun('coverage', 'failure');
  expect(await collectItems(60_000)).toEqual([]);
  github.addCheckRun('build', 'failure');
  expect(await collectItems()).toMatchObject([{ outcome: 'failed', data: { reason: 'ci_failed' } }]);
});

describe('a stall', () => {
  it.each([
    ['merged', ['ci_blocked']],
    ['approved', []],
  ])('for a required check that never appears gives a watch until %s the reasons %j', async (until, reasons) => {
    const { collectItems } = await createPullWatchFixture({ until }, (github) => {
      github.requireChecks('build');
      github.addCheckRun('label', 'success');
    });
    expect((await collectItems(240_000)).map(({ data }) => data.reason)).toEqual(reasons);
  });

  it.each([
    ['draft', 0, { draft: true, mergeable_state: 'draft' }, `gh pr ready 12 --repo ${REPO}`],
    ['behind', 0, { mergeable_state: 'behind', auto_merge: AUTO_MERGE }, `gh pr update-branch 12 --repo ${REPO}`],
    ['unexplained', 180_000, { mergeable_state: 'blocked' }, 'gh pr view 12'],
    ['policy', 120_000, { mergeable_state: 'novel' }, 'Reason: novel'],
    ['checking', 3_660_000, { mergeable_state: 'unknown', mergeable: null }, 'gh pr view 12'],
  ])('of the kind %s wakes the agent once', async (reason, delayMs, change, expectedText) => {
    const { github, collectItems, createWatch } = await createPullWatchFixture({ until: 'merged' }, (github) => {
      github.addCheckRun('test', 'success');
      Object.assign(github.pull, change);
    });
    expect(await collectItems(delayMs)).toMatchObject([
      { outcome: 'failed', body: expect.stringContaining(expectedText), data: { reason } },
    ]);
    expect((await createWatch()).state).toBe('enabled');
    expect(await collectItems(3_660_000)).toEqual([]);
    Object.assign(github.pull, { state: 'closed', merged: true });
    expect(await collectItems()).toMatchObject([{ outcome: 'met' }]);
  });

  it('is reported for an approval only if nobody has been asked for one', async () => {
    const { github, collectItems } = await createPullWatchFixture({ until: 'approved' });
    expect(await collectItems(660_000)).toEqual([]);
    github.pull.requested_reviewers = [];
    expect(await collectItems()).toEqual([]);
    expect(await collectItems(660_000)).toMatchObject([{ outcome: 'failed', data: { reason: 'no_reviewer' } }]);
  });

  it('is reported for a branch that has no pull request after ten minutes', async () => {
    const { collectItems } = await createPullWatchFixture({ number: 0, branch: 'other' });
    expect(await collectItems(540_000)).toEqual([]);
    expect(await collectItems(120_000)).toMatchObject([
      { outcome: 'failed', body: expect.stringContaining('gh pr create') },
    ]);
  });
});

describe('until mergeable', () => {
  it('is met only when both GitHub and CI agree', async () => {
    const { github, watch, collectItems } = await createPullWatchFixture({ until: 'mergeable' }, (github) =>
      github.addCheckRun('test', null),
    );
    expect(watch.result).toContain('it waits for CI');
    github.pull.mergeable_state = 'blocked';
    github.addCheckRun('test', 'success');
    expect(await collectItems()).toEqual([]);
    github.pull.mergeable_state = 'clean';
    expect(await collectItems()).toMatchObject([
      { outcome: 'met', title: `${REPO}#12: can be merged at aaaaaaaaaa; CI passed on aaaaaaaaaa` },
    ]);
  });

  it('names every blocker', async () => {
    const { watch } = await createPullWatchFixture({ until: 'mergeable' }, (github) => {
      Object.assign(github.pull, { draft: true, mergeable: false, mergeable_state: 'dirty' });
      github.addCheckRun('test', 'failure');
    });
    expect(watch.last_item).toMatchObject({
      outcome: 'failed',
      data: { blockers: ['conflict', 'ci_failed', 'draft'] },
    });
  });
});

describe("a bot's edit", () => {
  async function createCommentFixture(body) {
    const heed = await createPullWatchFixture({ repeat: 'yes' }, (github) => {
      github.addCheckRun('test', 'success');
      github.addComment('comments', { body, ...APP });
    });
    return { ...heed, comment: heed.github.comments[0] };
  }

  it('wakes the agent once, with the findings that replace a placeholder', async () => {
    const { comment, collectItems } = await createCommentFixture('Reviewing…');
    for (const body of ['Reading the diff', '<!-- state -->The lock is never released']) {
      comment.body = body;
      expect(await collectItems(30_000)).toEqual([]);
    }
    expect(await collectItems(120_000)).toMatchObject([
      { action: 'wake', body: 'review-app[bot] (none) edited a comment: The lock is never released' },
    ]);
    expect(await collectItems(120_000)).toEqual([]);
  });

  it.each([
    ['a timestamp', 0, (minute) => `Updated at 10:${minute}`],
    ['the text', 1, (minute) => `Status: ${'x'.repeat(minute)}`],
  ])('of %s every minute wakes the agent %d times in 24 minutes', async (_description, wakeCount, buildBody) => {
    const { comment, collectItems } = await createCommentFixture(buildBody(0));
    const items = [];
    for (let minute = 1; minute <= 24; minute++) {
      comment.body = buildBody(minute);
      items.push(...(await collectItems(60_000)));
    }
    expect(items).toHaveLength(wakeCount);
  });
});
