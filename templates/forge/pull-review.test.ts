import { describe, expect, it } from 'vitest';
import { COMMIT_A, COMMIT_B } from '../../test/support/github-mock.js';
import { REVIEWER } from '../../test/support/gitlab-mock.js';
import { createGithubFixture, createGitlabFixture } from '../../test/support/web-fixtures.ts';
import { decideReviewed } from './review-rule.ts';

const PARAMS = { number: 12, until: 'reviewed', commit: COMMIT_A };

describe('decideReviewed', () => {
  const APPROVAL = { author: 'reviewer', isBot: false, commit: COMMIT_A, hasWriteAccess: true };
  const AUDIT = { approvals: [APPROVAL], changeRequests: [], isChangeRequested: false, credentialAccount: 'operator' };
  const decide = (overrides) => decideReviewed({ ...AUDIT, ...overrides }, { sha: COMMIT_A, author: 'author' });

  it.each([
    [{ isBot: true }, 'reviewer is a bot'],
    [{ author: 'Author' }, 'Author is the author'],
    [{ author: 'operator' }, "operator owns Heed's token"],
    [{ author: undefined }, 'an approver is a deleted account'],
    [{ commit: COMMIT_B }, 'reviewer approved bbbbbbbbbb, not the head'],
    [{ commit: undefined }, 'reviewer approved an earlier commit, not the head'],
    [{ hasWriteAccess: false }, 'reviewer has no write access'],
  ])('does not count an approval with %o', (fields, reason) => {
    const approval = { ...APPROVAL, ...fields };
    expect(decide({ approvals: [approval] })).toMatchObject({
      isReviewed: false,
      rejectionReasons: [`Not counted: ${reason}`],
    });
    expect(decide({ approvals: [approval, APPROVAL] })).toMatchObject({ isReviewed: true, approvals: [APPROVAL] });
  });

  it.each([{ changeRequests: [{ commit: COMMIT_B }] }, { isChangeRequested: true }])('rejects %o', (overrides) => {
    expect(decide(overrides).isReviewed).toBe(false);
  });
});

async function createGithubReviewFixture(options) {
  const heed = await createGithubFixture(options);
  const { github } = heed;
  github.addComment('reviews', { state: 'APPROVED', commit_id: COMMIT_A });
  const createReviewWatch = (params) => heed.createGithubWatch('pr', { ...PARAMS, ...params });
  return { ...heed, mock: github, url: github.pull.html_url, createReviewWatch };
}

async function createGitlabReviewFixture(options) {
  const heed = await createGitlabFixture(options);
  const { gitlab } = heed;
  gitlab.approvals.approved_by.push({ user: REVIEWER, approved_at: '2020-01-02T00:00:00.000Z' });
  const createReviewWatch = (params) => heed.createGitlabWatch('mr', { ...PARAMS, ...params });
  return { ...heed, mock: gitlab, url: gitlab.request.web_url, createReviewWatch };
}

const addVersion = (gitlab, head_commit_sha) =>
  gitlab.versions.push({ id: gitlab.versions.length + 1, head_commit_sha, created_at: '2020-01-03T00:00:00.000Z' });

/** Each function makes the fixture's approval insufficient. */
const GITHUB_DEFECTS = {
  'a member with read access': (github) => (github.permissions.reviewer = 'read'),
  'an App': (github) => (github.reviews[0].user.type = 'Bot'),
  "the token's account": (github) => (github.viewerLogin = 'reviewer'),
  'another commit': (github) => (github.reviews[0].commit_id = COMMIT_B),
  'a dismissal': (github) => (github.reviews[0].state = 'DISMISSED'),
  "a writer's earlier request for changes": (github) => {
    github.permissions.second = 'admin';
    const user = { login: 'second', type: 'User' };
    github.addComment('reviews', { state: 'CHANGES_REQUESTED', commit_id: COMMIT_B, user, author_association: 'NONE' });
  },
};
const GITLAB_DEFECTS = {
  'a Reporter': (gitlab) => (gitlab.accessLevels[REVIEWER.id] = 20),
  'a non-member': (gitlab) => delete gitlab.accessLevels[REVIEWER.id],
  'a membership that awaits approval': (gitlab) => (gitlab.membershipStates[REVIEWER.id] = 'awaiting'),
  'an approver that GraphQL returns as null': (gitlab) => {
    const data = {
      currentUser: { username: 'operator' },
      project: { mergeRequest: { approvedBy: { nodes: [null] } } },
    };
    gitlab.intercept = ({ method }) => (method === 'POST' ? { body: { data } } : undefined);
  },
  'a bot with an ordinary name': (gitlab) => gitlab.botUsernames.push(REVIEWER.username),
  "the token's account": (gitlab) => (gitlab.currentUsername = REVIEWER.username),
  'a later push': (gitlab) => [COMMIT_B, COMMIT_A].map((sha) => addVersion(gitlab, sha)),
  'a newer head in the versions': (gitlab) => addVersion(gitlab, COMMIT_B),
  'an outstanding request for changes': (gitlab) => (gitlab.request.detailed_merge_status = 'requested_changes'),
};

describe.each([
  ['GitHub', createGithubReviewFixture, GITHUB_DEFECTS],
  ['GitLab', createGitlabReviewFixture, GITLAB_DEFECTS],
])('until reviewed on %s', (_forge, createFixture, defects) => {
  it('names the approver, the commit and the link', async () => {
    const { createReviewWatch, url } = await createFixture();
    const { last_item: item } = await createReviewWatch();
    expect(item).toMatchObject({ outcome: 'met', data: { approvers: ['reviewer'], sha: COMMIT_A, url } });
    expect(item.body).toMatch(/^reviewer .*approved aaaaaaaaaa$/);
    expect(item.links[0].url).toBe(url);
  });

  it.each(Object.entries(defects))('keeps waiting with %s', async (_description, addDefect) => {
    const { createReviewWatch, mock } = await createFixture();
    addDefect(mock);
    expect((await createReviewWatch()).result).toContain('waits for another person');
  });

  it('is not met for a commit that is not the head, whatever the branch', async () => {
    const { createReviewWatch, checkAfter } = await createFixture();
    const watch = await createReviewWatch({ commit: COMMIT_B, branch: 'other' });
    expect((await checkAfter(240_000, watch)).last_item.outcome).toBe('failed');
  });

  it.each([
    ['without a token', false, 'No token covers'],
    ['when the permission is refused', true, 'HTTP status 403'],
  ])('says once why it cannot be met %s', async (_description, token, reason) => {
    const { createReviewWatch, mock } = await createFixture({ token });
    mock.intercept = ({ url }) => (/collaborators|members/.test(url.pathname) ? { status: 403 } : undefined);
    expect((await createReviewWatch()).last_item).toMatchObject({
      outcome: 'failed',
      body: expect.stringContaining(reason),
      data: { reason: 'reviews_unreadable' },
    });
    expect((await createReviewWatch()).state).not.toBe('ended');
  });
});

it('says which approvals were not counted when no review is requested', async () => {
  const { createReviewWatch, mock, checkAfter } = await createGithubReviewFixture();
  mock.pull.requested_reviewers = [];
  mock.permissions.reviewer = 'read';
  const { last_item: item } = await checkAfter(660_000, await createReviewWatch());
  expect(item.data.reason).toBe('no_reviewer');
  expect(item.body).toContain('Not counted: reviewer has no write access');
});

it('is not met on a GitLab that omits the time of an approval', async () => {
  const { createReviewWatch, mock } = await createGitlabReviewFixture();
  delete mock.approvals.approved_by[0].approved_at;
  expect((await createReviewWatch()).last_item.data.reason).toBe('reviews_unreadable');
});

it('requires commit with until reviewed, and rejects it otherwise', async () => {
  const { createReviewWatch } = await createGithubReviewFixture();
  expect((await createReviewWatch({ commit: '' })).result).toContain('requires commit');
  expect((await createReviewWatch({ until: 'approved' })).result).toContain('commit is only for until reviewed');
});
