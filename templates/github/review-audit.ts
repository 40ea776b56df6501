import { cacheByRevision, isAccessDenied, type RepoClient } from '../forge/client.ts';
import type { Comment, Pull } from '../forge/forge.ts';
import { listLatestReviews } from './reviews.ts';

/** `author_association` does not say whether an account can write. */
async function fetchWriteAccess(repo: RepoClient, { id, author, isBot }: Comment): Promise<boolean> {
  if (isBot || author === undefined) return false;
  const path = `/collaborators/${encodeURIComponent(author)}/permission`;
  const reply = await repo.fetchOptional<{ permission: string }>(path, { cache: cacheByRevision(String(id)) });
  // GitHub reports the role `maintain` as `write`.
  return reply?.permission === 'admin' || reply?.permission === 'write';
}

/**
 * `CONTRIBUTOR` is anybody with a merged commit, and also an organisation's private member. Removes the reviews of those
 * who have no write access, and keeps them if the permission cannot be read.
 */
export async function excludeOutsideContributors(repo: RepoClient, reviews: Comment[]): Promise<Comment[]> {
  if (!repo.isAuthenticated) return reviews;
  const outsideAuthors = new Set<Comment['author']>();
  try {
    for (const review of ['APPROVED', 'CHANGES_REQUESTED'].flatMap((state) => listLatestReviews(reviews, state)))
      if (review.association === 'CONTRIBUTOR' && !review.isBot && !(await fetchWriteAccess(repo, review)))
        outsideAuthors.add(review.author);
  } catch (error) {
    if (!isAccessDenied(error)) throw error;
  }
  return reviews.filter(({ author }) => !outsideAuthors.has(author));
}

/** `decision` is GitHub's review decision. */
export async function fetchReviewAudit(
  repo: RepoClient,
  number: number,
  reviews: Comment[],
  decision: string | null | undefined,
): ReturnType<Pull['fetchReviewAudit']> {
  const addWriteAccess = async (review: Comment) => ({
    ...review,
    hasWriteAccess: await fetchWriteAccess(repo, review),
  });
  const [account, approvals, changeRequests] = await Promise.all([
    net.query<{ viewer: { login: string } }>(
      'viewer_login',
      { host: repo.host, repo: repo.name, number },
      // A reply is cached for one token, whose account never changes.
      { cache: { periodMs: 3_600_000 } },
    ),
    Promise.all(listLatestReviews(reviews, 'APPROVED').map(addWriteAccess)),
    Promise.all(listLatestReviews(reviews, 'CHANGES_REQUESTED').map(addWriteAccess)),
  ]);
  if (!account) return { unreadableReason: "GitHub did not name the token's account" };
  return {
    approvals,
    // Anybody can review a public repository, but an App only where it has been installed.
    changeRequests: changeRequests.filter(({ isBot, hasWriteAccess }) => isBot || hasWriteAccess),
    isChangeRequested: decision === 'CHANGES_REQUESTED',
    credentialAccount: account.viewer.login,
  };
}
