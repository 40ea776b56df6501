import type { RepoClient } from '../forge/client.ts';
import type { Blocker, MergeStatus, Pull, PullSummary } from '../forge/forge.ts';
import { memoizeCall } from '../forge/memoize.ts';
import { formatRebaseCommand } from '../forge/pulls.ts';
import { formatRepoFlag } from './api.ts';
import { fetchBranchRules, type BranchRules } from './branch-rules.ts';
import { fetchCiReport } from './ci-report.ts';
import { fetchComments } from './comments.ts';
import { listStateBlockers } from './merge-state.ts';
import { fetchPullState, type PullState } from './pull-state.ts';
import { excludeOutsideContributors, fetchReviewAudit } from './review-audit.ts';
import { decideReviews } from './reviews.ts';

export interface PullRequest {
  number: number;
  state: 'open' | 'closed';
  merged?: boolean;
  merged_at?: string | null;
  draft?: boolean;
  /** Null while GitHub is computing it. */
  mergeable?: boolean | null;
  mergeable_state?: string;
  auto_merge?: object | null;
  requested_reviewers?: unknown[] | null;
  requested_teams?: unknown[] | null;
  /** `repo` is null if the fork has been deleted. */
  head: { sha: string; ref?: string; repo?: { full_name: string } | null };
  base: { ref: string; repo: { full_name: string } };
  user?: { login: string } | null;
  updated_at?: string;
  html_url: string;
}

export const toPullSummary = ({ number, state, merged, merged_at, head }: PullRequest): PullSummary => ({
  number,
  state: merged || merged_at ? 'merged' : state,
  sha: head.sha,
  branch: head.ref,
});

function buildMergeStatus(pull: PullRequest, rules: BranchRules, state: PullState | null): MergeStatus {
  const status = pull.mergeable_state ?? 'unknown';
  const blockers: Blocker[] = state?.isInMergeQueue ? [{ kind: 'scheduled' }] : listStateBlockers(status);
  if (state?.interruption) blockers.push(state.interruption);
  if (state && state.sha !== pull.head.sha) blockers.push({ kind: 'checking' });
  const lastThread = state?.unresolvedThreads.at(-1);
  if (lastThread && status === 'blocked' && (rules.requiresThreadResolution || state?.requiresThreadResolution))
    blockers.push({ kind: 'unresolved_threads', id: lastThread.id });
  return {
    status,
    blockers,
    unresolvedThreads: state?.unresolvedThreads ?? null,
    ignoresOptionalChecks: Boolean(pull.auto_merge) || state?.isInMergeQueue === true,
  };
}

export function createPull(repo: RepoClient, pull: PullRequest): Pull {
  const { number, head, base } = pull;
  const target = `${number} ${formatRepoFlag(repo)}`;
  const loadRules = memoizeCall(() => fetchBranchRules(repo, base.ref));
  const loadReviews = memoizeCall(() => fetchComments(repo, `/pulls/${number}/reviews`));
  const loadState = memoizeCall(async () => {
    const reviewStates = (await loadReviews()).map(({ id, state }) => `${id} ${state}`);
    const revision = [head.sha, pull.state, pull.updated_at, pull.mergeable_state, !pull.auto_merge, ...reviewStates];
    return fetchPullState(repo, number, await text.hash(revision.join()));
  });
  return {
    ...toPullSummary(pull),
    baseBranch: base.ref,
    author: pull.user?.login,
    url: pull.html_url,
    isDraft: pull.draft === true,
    updatedAt: Date.parse(pull.updated_at ?? ''),
    hasConflict: typeof pull.mergeable === 'boolean' ? !pull.mergeable : null,
    commands: {
      changes_requested: `push the changes, then gh pr edit ${target} --add-reviewer LOGIN`,
      conflict: formatRebaseCommand(base.ref),
      behind: `gh pr update-branch ${target}`,
      draft: `gh pr ready ${target}`,
      dequeued: `fix the cause, then gh pr merge ${target}`,
      auto_merge_disabled: `gh pr merge --auto ${target}`,
      no_reviewer: `gh pr edit ${target} --add-reviewer LOGIN`,
      unresolved_threads: `address each thread and have it resolved; gh pr view ${target} --comments`,
      unexplained: `gh pr view ${target} --web`,
      policy: `gh pr view ${target} --web`,
      checking: `gh pr view ${target} --web`,
    },
    fetchCiReport: (ownRunId) => fetchCiReport(repo, { sha: head.sha, ref: head.ref, ownRunId }, loadRules()),
    async fetchDiscussion() {
      const [reviews, inlineComments, comments] = await Promise.all([
        loadReviews(),
        fetchComments(repo, `/pulls/${number}/comments`),
        fetchComments(repo, `/issues/${number}/comments`),
      ]);
      return { reviews, isReviewSnapshot: false, inlineComments, comments };
    },
    async fetchReviews() {
      const [reviews, rules, state] = await Promise.all([loadReviews(), loadRules(), loadState()]);
      const decision = state?.reviewDecision ?? null;
      const eligibleReviews = decision === null ? await excludeOutsideContributors(repo, reviews) : reviews;
      const decided = decideReviews(eligibleReviews, head.sha, decision, rules.requiredApprovalCount);
      // A decision about another head says nothing about this one.
      const isApproved = decided.isApproved && (state?.sha ?? head.sha) === head.sha;
      const hasRequestedReviewer = Boolean(pull.requested_reviewers?.length || pull.requested_teams?.length);
      return { ...decided, isApproved, hasRequestedReviewer };
    },
    fetchReviewAudit: async () =>
      fetchReviewAudit(repo, number, await loadReviews(), (await loadState())?.reviewDecision),
    fetchMergeStatus: async () => buildMergeStatus(pull, ...(await Promise.all([loadRules(), loadState()]))),
  };
}
