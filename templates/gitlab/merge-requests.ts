import type { RepoClient } from '../forge/client.ts';
import type { Blocker, Comment, Pull, PullSummary } from '../forge/forge.ts';
import { memoizeCall } from '../forge/memoize.ts';
import { formatRebaseCommand, PUSH_LAG_MS } from '../forge/pulls.ts';
import { formatRepoFlag } from './api.ts';
import { fetchNotes, type User } from './discussions.ts';
import type { Pipeline } from './pipelines.ts';
import { fetchRequestCiReport } from './request-pipelines.ts';
import { fetchReviewAudit } from './review-audit.ts';
import { listMergeStatusBlockers } from './statuses.ts';

export interface MergeRequest {
  iid: number;
  /** `locked` lasts while GitLab merges it. */
  state: 'opened' | 'closed' | 'merged' | 'locked';
  /** Null until GitLab has computed the first diff. */
  sha: string | null;
  source_branch: string;
  target_branch: string;
  /** Null once the fork has been deleted. */
  source_project_id: number | null;
  target_project_id: number;
  draft: boolean;
  has_conflicts: boolean;
  detailed_merge_status: string;
  /** Absent without the right to read pipelines. */
  head_pipeline?: Pipeline | null;
  author: User | null;
  updated_at?: string;
  web_url: string;
}

interface Approvals {
  /** In the free edition, somebody has approved. In the paid ones, the rules are met and no reset is pending. */
  approved?: boolean;
  approved_by?: { user: User; approved_at?: string }[];
  /** Only the paid editions have these. */
  approvals_required?: number;
  approvals_left?: number;
}

interface Reviewer {
  user: User;
  state: string;
}

/** The index makes the id of a review differ for each state of one reviewer. */
const REVIEW_STATES = ['APPROVED', 'CHANGES_REQUESTED', 'REVIEWED'];

export const toPullSummary = ({ iid, state, sha, source_branch }: MergeRequest): PullSummary => ({
  number: iid,
  state: state === 'merged' || state === 'closed' ? state : 'open',
  sha: sha ?? '',
  branch: source_branch,
});

export function createMergeRequest(repo: RepoClient, request: MergeRequest): Pull {
  const { iid, web_url, author, detailed_merge_status: status } = request;
  const path = `/merge_requests/${iid}`;
  const target = `${iid} ${formatRepoFlag(repo, repo.name)}`;
  const loadNotes = memoizeCall(() => fetchNotes(repo, iid, web_url));
  const loadReviewers = memoizeCall(() => repo.fetchList<Reviewer>(`${path}/reviewers`));
  const loadApprovals = memoizeCall(() => repo.fetchOptional<Approvals>(`${path}/approvals`, { absentStatuses: [] }));
  const isChecking = listMergeStatusBlockers(status).some(({ kind }) => kind === 'checking');
  const updatedAt = Date.parse(request.updated_at ?? '');

  const toReview = ({ id, username }: User, state: string): Comment => ({
    id: id * REVIEW_STATES.length + REVIEW_STATES.indexOf(state),
    author: username,
    isBot: false,
    body: '',
    url: web_url,
    state,
  });
  const listReviews = (reviewers: Reviewer[], reviewerState: string, state: string): Comment[] =>
    reviewers.filter((reviewer) => reviewer.state === reviewerState).map(({ user }) => toReview(user, state));

  const loadReviews = memoizeCall(async () => {
    const [reply, reviewers] = await Promise.all([loadApprovals(), loadReviewers()]);
    const { approved, approved_by = [], approvals_required = 0, approvals_left = 0 } = reply ?? {};
    // Without a rule, GitLab lets authors approve their own requests, and the author is usually the agent.
    const approvers = approved_by.filter(({ user }) => approvals_required > 0 || user.id !== author?.id);
    const changeRequests = listReviews(reviewers, 'requested_changes', 'CHANGES_REQUESTED');
    // The status stays `requested_changes` after the reviewer has been asked for another review.
    const awaitsNewReview = status === 'requested_changes' && changeRequests.length === 0;
    const isApprovalMissing = approvals_left > 0 || status === 'not_approved' || awaitsNewReview;
    // After a push, GitLab resets approvals in the background. A push to the target branch also makes the status
    // `unchecked`, and it stays so until an account that may update the merge request reads it.
    const isIdle = status === 'unchecked' && repo.oldestServerTime - updatedAt > PUSH_LAG_MS;
    const isCurrent = request.state === 'merged' || ((!isChecking || isIdle) && approved !== false);
    return {
      approvals: approvers.map(({ user }) => toReview(user, 'APPROVED')),
      changeRequests,
      isApproved: approvers.length > 0 && !isApprovalMissing && changeRequests.length === 0 && isCurrent,
      isApprovalMissing,
      hasRequestedReviewer: reviewers.some(
        ({ state }) => state === 'unreviewed' || state === 'review_started' || state === 'unapproved',
      ),
    };
  });

  return {
    ...toPullSummary(request),
    baseBranch: request.target_branch,
    author: author?.username,
    url: web_url,
    isDraft: request.draft,
    updatedAt,
    // `has_conflicts` is also true if the source branch is missing or has no commits.
    hasConflict: isChecking ? null : request.has_conflicts && status !== 'commits_status',
    commands: {
      changes_requested: `push the changes, then glab mr note ${target} --message '/request_review @USERNAME'`,
      conflict: formatRebaseCommand(request.target_branch),
      behind: `glab mr rebase ${target}`,
      draft: `glab mr update ${target} --ready`,
      dequeued: `fix the cause, then glab mr merge ${target}`,
      auto_merge_disabled: `glab mr merge ${target} --auto-merge`,
      ci_required: `glab ci run --mr ${formatRepoFlag(repo, repo.name)}`,
      no_reviewer: `glab mr update ${target} --reviewer USERNAME`,
      unresolved_threads: `address each thread and have it resolved; glab mr view ${target} --comments`,
      policy: `glab mr view ${target} --web`,
      checking: `glab mr view ${target} --web`,
    },
    fetchCiReport: (ownPipelineId) => fetchRequestCiReport(repo, request, ownPipelineId),
    async fetchDiscussion() {
      const [notes, { approvals, changeRequests }] = await Promise.all([loadNotes(), loadReviews()]);
      const reviews = [...approvals, ...changeRequests, ...listReviews(await loadReviewers(), 'reviewed', 'REVIEWED')];
      return { ...notes, reviews, isReviewSnapshot: true };
    },
    fetchReviews: loadReviews,
    async fetchReviewAudit() {
      const [reply, { changeRequests }] = await Promise.all([loadApprovals(), loadReviews()]);
      const approvals = (reply?.approved_by ?? []).map(({ user, approved_at }) => ({
        review: toReview(user, 'APPROVED'),
        userId: user.id,
        approvedAt: approved_at,
      }));
      const changes = { changeRequests, isChangeRequested: status === 'requested_changes' };
      return fetchReviewAudit(repo, toPullSummary(request), approvals, changes);
    },
    async fetchMergeStatus() {
      const { unresolvedThreads, interruption } = await loadNotes();
      const { changeRequests } = await loadReviews();
      const blockers = listMergeStatusBlockers(status).map((blocker): Blocker => {
        if (blocker.kind === 'changes_requested' && changeRequests.length === 0) return { kind: 'review_required' };
        return blocker.kind === 'unresolved_threads' ? { ...blocker, id: unresolvedThreads.at(-1)?.id ?? '' } : blocker;
      });
      if (interruption) blockers.push(interruption);
      return { status, blockers, unresolvedThreads, ignoresOptionalChecks: false };
    },
  };
}
