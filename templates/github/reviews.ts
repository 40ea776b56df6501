import type { Comment, Reviews } from '../forge/forge.ts';

/** Any user can review a public repository, so a person's review with one of these associations is ignored. */
const UNTRUSTED_ASSOCIATIONS = ['NONE', 'FIRST_TIMER', 'FIRST_TIME_CONTRIBUTOR', 'MANNEQUIN'];

/** An App has the association `NONE`, but can review only where it has been installed. */
const isTrusted = ({ isBot, association = '' }: Comment): boolean =>
  isBot || !UNTRUSTED_ASSOCIATIONS.includes(association);

/** Considers each reviewer's latest approval, change request or dismissal. A `COMMENTED` review does not replace it. */
export function listLatestReviews(reviews: Comment[], expectedState: string): Comment[] {
  const decisiveReviews = reviews.filter(({ state = '' }) =>
    ['APPROVED', 'CHANGES_REQUESTED', 'DISMISSED'].includes(state),
  );
  const latestReviews = new Map(decisiveReviews.map((review) => [review.author, review]));
  return [...latestReviews.values()].filter(({ state }) => state === expectedState);
}

/**
 * Follows `decision`, GitHub's review decision. GitHub has none if no rule requires reviews, and none can be read
 * without a token; then only approvals of the head `sha` count.
 */
export function decideReviews(
  reviews: Comment[],
  sha: string,
  decision: string | null,
  requiredApprovalCount: number,
): Omit<Reviews, 'hasRequestedReviewer'> {
  const selectByState = (state: string): Comment[] => {
    const matches = listLatestReviews(reviews, state);
    // If GitHub's decision rests on a reviewer whose association is hidden, that review counts.
    return decision === state && !matches.some(isTrusted) ? matches : matches.filter(isTrusted);
  };
  const changeRequests = decision === 'APPROVED' ? [] : selectByState('CHANGES_REQUESTED');
  const allApprovals = selectByState('APPROVED');
  if (decision !== null) {
    const isApproved = decision === 'APPROVED' && allApprovals.length > 0;
    return { approvals: allApprovals, changeRequests, isApproved, isApprovalMissing: decision !== 'APPROVED' };
  }
  const approvals = allApprovals.filter(({ commit }) => commit === sha);
  return {
    approvals,
    changeRequests,
    isApproved: approvals.length >= Math.max(requiredApprovalCount, 1) && changeRequests.length === 0,
    isApprovalMissing: allApprovals.length < requiredApprovalCount,
  };
}
