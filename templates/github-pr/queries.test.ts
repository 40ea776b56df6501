import { describe, expect, it } from 'vitest';
import { COMMIT_A, COMMIT_B, REPO } from '../../test/support/github-mock.js';
import { createGithubFixture, createPullWatchFixture } from '../../test/support/web-fixtures.ts';

const passCi = (github) => github.addCheckRun('test', 'success');

describe("GitHub's review decision", () => {
  it('decides about an approval of an earlier commit, which the notice names', async () => {
    const { github, watch, collectItems } = await createPullWatchFixture({ until: 'approved' }, (github) => {
      github.addComment('reviews', { state: 'APPROVED', commit_id: COMMIT_B });
      github.reviewDecision = 'REVIEW_REQUIRED';
    });
    expect(watch.last_item).toBeNull();
    github.reviewDecision = 'APPROVED';
    expect(await collectItems()).toMatchObject([
      {
        outcome: 'met',
        body: 'reviewer (member) approved bbbbbbbbbb (the head is aaaaaaaaaa)',
        data: { sha: COMMIT_A, approved_commits: [COMMIT_B] },
      },
    ]);
  });

  it('is read again in the poll period that finds a new review', async () => {
    const { github, advancePollPeriods, takeNextItem } = await createPullWatchFixture(
      { until: 'approved' },
      (github) => {
        github.reviewDecision = 'REVIEW_REQUIRED';
      },
    );
    github.addComment('reviews', { state: 'APPROVED', commit_id: COMMIT_A });
    github.reviewDecision = 'APPROVED';
    await advancePollPeriods(5000);
    expect((await takeNextItem()).outcome).toBe('met');
  });
});

describe('a removal from the merge queue', () => {
  const enqueuePull = (github) => {
    passCi(github);
    github.isInMergeQueue = true;
    github.addTimelineItem('AddedToMergeQueueEvent');
  };
  const dequeuePull = (github, reason) => {
    github.isInMergeQueue = false;
    github.addTimelineItem('RemovedFromMergeQueueEvent', reason);
  };

  it.each([
    ['merged', 'failed'],
    ['activity', 'met'],
  ])('wakes a watch until %s once, with the reason', async (until, outcome) => {
    const { github, advancePollPeriods, takeNextItem, createWatch, collectItems } = await createPullWatchFixture(
      { until },
      enqueuePull,
    );
    dequeuePull(github, 'failed_checks');
    await advancePollPeriods(30_000);
    expect(await takeNextItem()).toMatchObject({
      outcome,
      title: `${REPO}#12: was removed from the merge queue`,
      body: expect.stringContaining('Reason: failed_checks\nNext: fix the cause, then gh pr merge 12'),
    });
    await createWatch();
    expect(await collectItems(60_000)).toEqual([]);
    dequeuePull(github, 'merge_conflict');
    expect(await collectItems()).toMatchObject([{ body: expect.stringContaining('merge_conflict') }]);
  });

  it('is not reported if it is the merge itself, or a push has followed it', async () => {
    const { github, collectItems } = await createPullWatchFixture({ until: 'merged' }, enqueuePull);
    dequeuePull(github, 'merged');
    expect(await collectItems()).toEqual([]);
    dequeuePull(github, 'failed_checks');
    github.addTimelineItem('PullRequestCommit');
    expect(await collectItems()).toEqual([]);
  });
});

it('wakes a watch for a merge when auto-merge is disabled', async () => {
  const { github, collectItems } = await createPullWatchFixture({ until: 'merged' }, passCi);
  github.addTimelineItem('AutoMergeDisabledEvent', 'Head branch was pushed to by a user without write access');
  expect(await collectItems()).toMatchObject([{ outcome: 'failed', data: { reason: 'auto_merge_disabled' } }]);
});

describe('unresolved threads', () => {
  it('are listed with path, line and text when they block the merge, from every page', async () => {
    const { watch } = await createPullWatchFixture({ until: 'mergeable' }, (github) => {
      passCi(github);
      github.pull.mergeable_state = 'blocked';
      github.requiresConversationResolution = true;
      github.addThread('This leaks', { isOutdated: true, line: null });
      for (let index = 0; index < 100; index++) github.addThread('Done', { isResolved: true });
      github.addThread('Rename this');
    });
    expect(watch.last_item).toMatchObject({
      outcome: 'failed',
      title: `${REPO}#12: has unresolved threads`,
      body: expect.stringContaining(
        '2 unresolved threads:\nsrc/a.ts:5 (outdated) reviewer: This leaks\nsrc/a.ts:7 reviewer: Rename this',
      ),
    });
  });

  it('are listed, and do not block, where no rule requires their resolution', async () => {
    const { watch } = await createPullWatchFixture({ until: 'mergeable' }, (github) => {
      passCi(github);
      github.addThread('A nit');
    });
    expect(watch.last_item).toMatchObject({ outcome: 'met', data: { unresolved_thread_count: 1 } });
  });

  it('are not requested without a token, which the notice says', async () => {
    const { github, createGithubWatch } = await createGithubFixture({ token: false });
    passCi(github);
    const watch = await createGithubWatch('pr', { number: 12, until: 'mergeable' });
    expect(watch.last_item.body).toContain('Review threads could not be read');
    expect(github.requests.filter(({ method }) => method === 'POST')).toEqual([]);
  });
});

it('gives no approval during a GraphQL error, and still reports comments', async () => {
  const { github, createGithubWatch, checkAfter } = await createGithubFixture();
  const errors = [{ type: 'RATE_LIMITED', message: 'API rate limit exceeded' }];
  github.intercept = ({ method }) => (method === 'POST' ? { body: { errors } } : undefined);
  const activityWatch = await createGithubWatch('pr', { number: 12 });
  github.addComment('reviews', { state: 'APPROVED', commit_id: COMMIT_A });
  expect(await createGithubWatch('pr', { number: 12, until: 'approved' })).toMatchObject({
    last_item: null,
    last_run: { error_kind: 'rate_limited' },
  });
  expect((await checkAfter(0, activityWatch)).last_item.outcome).toBe('met');
});
