import { describe, expect, it } from 'vitest';
import { AUTHOR, FORK, PROJECT, REVIEWER } from '../../test/support/gitlab-mock.js';
import { createGitlabFixture } from '../../test/support/web-fixtures.ts';

async function createRequestWatchFixture(params = {}, arrange = (_gitlab) => {}) {
  const heed = await createGitlabFixture();
  const { gitlab } = heed;
  gitlab.addJob(gitlab.addHeadPipeline('success'), 'test', 'success');
  arrange(gitlab);
  const watch = await heed.createGitlabWatch('mr', { number: 12, ...params });
  return { ...heed, watch, collectItems: (ms = 0) => heed.collectItemsAfter(ms, watch) };
}

const approveBy = (user, fields) => (gitlab) =>
  Object.assign(gitlab.approvals, { approved: true, approved_by: [{ user }], ...fields });
const setFields = (fields) => (gitlab) => Object.assign(gitlab.request, fields);
const requestChanges = (gitlab) => (gitlab.reviewers[0].state = 'requested_changes');

it.each([
  ['approved', 'an approval', 'met', approveBy(REVIEWER)],
  ['approved', '`approved` without an approver', undefined, (gitlab) => (gitlab.approvals.approved = true)],
  ['approved', "the author's own approval", undefined, approveBy(AUTHOR)],
  [
    'approved',
    'one of two required approvals',
    undefined,
    approveBy(REVIEWER, { approvals_required: 2, approvals_left: 1 }),
  ],
  [
    'approved',
    'an approval that a push may reset',
    undefined,
    (gitlab) => {
      approveBy(REVIEWER)(gitlab);
      gitlab.request.detailed_merge_status = 'approvals_syncing';
    },
  ],
  [
    'approved',
    'an approval whose reset is pending',
    undefined,
    approveBy(REVIEWER, { approved: false, approvals_required: 1, approvals_left: 0 }),
  ],
  ['approved', 'requested changes', 'failed', requestChanges],
  ['mergeable', 'a successful pipeline', 'met', () => {}],
  [
    'mergeable',
    '`mergeable` with a failed job',
    'failed',
    (gitlab) => gitlab.addJob(gitlab.pipelines[0], 'lint', 'failed'),
  ],
  ['mergeable', 'an unchecked status', undefined, setFields({ detailed_merge_status: 'unchecked' })],
  ['mergeable', 'a needed rebase', 'failed', setFields({ detailed_merge_status: 'need_rebase' })],
  ['merged', 'a merge', 'met', setFields({ state: 'merged', detailed_merge_status: 'not_open' })],
  ['merged', 'a merge in progress', undefined, setFields({ state: 'locked', detailed_merge_status: 'not_open' })],
  ['merged', 'a close', 'failed', setFields({ state: 'closed', detailed_merge_status: 'not_open' })],
  ['closed', 'a close', 'met', setFields({ state: 'closed', detailed_merge_status: 'not_open' })],
])('until %s, %s gives %s', async (until, _description, outcome, arrange) => {
  const { watch } = await createRequestWatchFixture({ until }, arrange);
  expect(watch.last_run.error).toBeNull();
  expect(watch.last_item?.outcome).toBe(outcome);
});

it('names an unknown detailed_merge_status as what blocks the merge', async () => {
  const { collectItems } = await createRequestWatchFixture(
    { until: 'mergeable' },
    setFields({ detailed_merge_status: 'novel' }),
  );
  expect(await collectItems(120_000)).toMatchObject([
    { outcome: 'failed', body: expect.stringContaining('Reason: novel') },
  ]);
});

it('accepts an approval once a merge request has stayed unchecked for three minutes', async () => {
  const { gitlab, clock, collectItems } = await createRequestWatchFixture({ until: 'approved' });
  approveBy(REVIEWER)(gitlab);
  setFields({ detailed_merge_status: 'unchecked', updated_at: new Date(clock.now()).toISOString() })(gitlab);
  expect(await collectItems(60_000)).toEqual([]);
  expect(await collectItems(180_000)).toMatchObject([{ outcome: 'met' }]);
});

it.each([
  ['unreviewed', undefined],
  ['review_started', undefined],
  ['unapproved', undefined],
  ['reviewed', 'no_reviewer'],
])('with its only reviewer %s, a watch for an approval fails with the reason %s', async (state, reason) => {
  const { collectItems } = await createRequestWatchFixture(
    { until: 'approved' },
    (gitlab) => (gitlab.reviewers[0].state = state),
  );
  expect((await collectItems(660_000))[0]?.data.reason).toBe(reason);
});

it.each([
  ['running', undefined],
  ['manual', 'ci_required'],
])(
  'with ci_still_running for an ignored %s job, a watch for a merge fails with the reason %s',
  async (status, reason) => {
    const { collectItems } = await createRequestWatchFixture({ until: 'merged', ignore: 'deploy' }, (gitlab) => {
      gitlab.request.head_pipeline.status = status;
      gitlab.addJob(gitlab.request.head_pipeline, 'deploy', status);
      gitlab.request.detailed_merge_status = 'ci_still_running';
    });
    const items = [...(await collectItems(60_000)), ...(await collectItems(180_000))];
    expect(items[0]?.data.reason).toBe(reason);
  },
);

it('does not report a missing source branch as a conflict', async () => {
  const { collectItems } = await createRequestWatchFixture(
    { until: 'merged' },
    setFields({ detailed_merge_status: 'commits_status', has_conflicts: true }),
  );
  expect(await collectItems(120_000)).toMatchObject([{ data: { blockers: ['policy'] } }]);
});

it('reports a skipped pipeline in a project that needs a successful one', async () => {
  const { collectItems } = await createRequestWatchFixture({ until: 'merged' }, (gitlab) => {
    gitlab.addHeadPipeline('skipped');
    gitlab.request.detailed_merge_status = 'ci_must_pass';
  });
  expect(await collectItems(180_000)).toMatchObject([{ outcome: 'failed', data: { reason: 'ci_required' } }]);
});

it('lists only the threads that have an unresolved note', async () => {
  const { watch } = await createRequestWatchFixture({ until: 'mergeable' }, (gitlab) => {
    gitlab.request.detailed_merge_status = 'discussions_not_resolved';
    gitlab.addDiscussion({ body: 'Thanks' });
    gitlab.addDiscussion({ body: 'Done', resolvable: true, resolved: true });
    gitlab.addDiscussion({
      body: 'This leaks',
      resolvable: true,
      resolved: false,
      position: { new_path: 'a.ts', new_line: 7 },
    });
  });
  expect(watch.last_item).toMatchObject({
    title: `${PROJECT}!12: has unresolved threads`,
    body: expect.stringMatching(/\n1 unresolved thread:\na.ts:7 reviewer: This leaks$/),
  });
});

describe('activity', () => {
  it("reports a note, skips a system note, and does not wake for the author's reply", async () => {
    const { gitlab, collectItems } = await createRequestWatchFixture({ repeat: 'yes' });
    gitlab.addDiscussion({ body: 'added 1 commit', system: true });
    const { notes } = gitlab.addDiscussion({ body: 'Why?' });
    expect(await collectItems()).toMatchObject([{ action: 'wake', body: 'reviewer commented: Why?' }]);
    notes.push({ ...notes[0], id: 1, author: AUTHOR, body: 'Because' });
    expect(await collectItems()).toMatchObject([{ action: 'silent' }]);
  });

  it("reports a reviewer's second request for changes", async () => {
    const { gitlab, collectItems } = await createRequestWatchFixture({ repeat: 'yes' });
    const items = [];
    for (const state of ['requested_changes', 'unreviewed', 'review_started', 'requested_changes']) {
      gitlab.reviewers[0].state = state;
      items.push(...(await collectItems()));
    }
    expect(items.map(({ body }) => body)).toEqual(Array(2).fill('reviewer requested changes'));
  });
});

it.each([
  [`${PROJECT}:topic`, 7, true],
  ['topic', 8, false],
  ['topic', null, false],
  [`${FORK}:topic`, 8, true],
  [`${FORK}:topic`, 7, false],
  ['author/private-fork:topic', 99, true],
  ['author/private-fork:topic', 7, false],
  ['reviewer/private-fork:topic', 99, false],
])('for the branch %s and a request from project %s, finding it is %s', async (branch, source_project_id, isFound) => {
  const { watch } = await createRequestWatchFixture(
    { number: 0, branch, until: 'closed' },
    setFields({ source_project_id }),
  );
  expect(watch.result).toContain(isFound ? '!12 is open' : 'has no merge request');
});

it.each([
  ['topic', 7],
  [`${FORK}:topic`, 8],
  ['author/private-fork:topic', 99],
])(
  'finds the request of %s after 100 newer ones from branches of that name in other forks',
  async (branch, source_project_id) => {
    const { watch } = await createRequestWatchFixture({ number: 0, branch, until: 'closed' }, (gitlab) => {
      gitlab.request.source_project_id = source_project_id;
      for (let iid = 100; iid < 200; iid++)
        gitlab.newerRequests.push({ ...gitlab.request, iid, source_project_id: iid, author: REVIEWER });
    });
    expect(watch.result).toContain('!12 is open');
  },
);

it("does not take another fork's request from a server that ignores source_project_id", async () => {
  const { watch } = await createRequestWatchFixture({ number: 0, branch: 'topic', until: 'closed' }, (gitlab) => {
    const { head_pipeline, ...request } = gitlab.request;
    gitlab.intercept = ({ url }) =>
      url.pathname.endsWith('/merge_requests') ? { body: [{ ...request, source_project_id: 8 }] } : undefined;
  });
  expect(watch.result).toContain('has no merge request');
});

it('reports a removal from the merge train, with the reason and the next command', async () => {
  const body = 'removed this merge request from the merge train because the pipeline failed. [Learn more](url).';
  const { watch } = await createRequestWatchFixture({ until: 'merged' }, (gitlab) =>
    gitlab.addDiscussion({ system: true, body }),
  );
  expect(watch.last_item).toMatchObject({
    outcome: 'failed',
    body: expect.stringContaining('Reason: the pipeline failed\nNext: fix the cause, then glab mr merge 12'),
    data: { reason: 'dequeued' },
  });
});

it('names the command that requests another review, and then waits for that review', async () => {
  const { gitlab, watch, createGitlabWatch } = await createRequestWatchFixture({ until: 'approved' }, (gitlab) => {
    requestChanges(gitlab);
    gitlab.request.detailed_merge_status = 'requested_changes';
  });
  expect(watch.last_item.body).toContain('/request_review');
  gitlab.reviewers[0].state = 'unreviewed';
  expect(await createGitlabWatch('mr', { number: 12, until: 'approved' })).toMatchObject({
    state: 'enabled',
    result: expect.stringContaining('waits for an approval'),
  });
});
