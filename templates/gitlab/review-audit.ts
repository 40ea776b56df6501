import { cacheByRevision, type RepoClient } from '../forge/client.ts';
import type { Comment, Pull, ReviewAudit } from '../forge/forge.ts';
import { fetchHeadSince } from './diff-versions.ts';

/** The access level of the role Developer, the lowest that can push. */
const MIN_WRITE_ACCESS_LEVEL = 30;

interface TimedApproval {
  review: Comment;
  userId: number;
  /** Older releases of GitLab omit it. */
  approvedAt: string | undefined;
}

interface Member {
  access_level: number;
  /** The state of the account. */
  state: string;
  /** Only the paid editions have it. An `awaiting` membership has an `access_level`, but grants no access. */
  membership_state?: string;
}

interface Approver {
  username: string;
  bot: boolean;
}

interface Accounts {
  currentUser: { username: string } | null;
  project: { mergeRequest: { approvedBy: { nodes: (Approver | null)[] | null } | null } | null } | null;
}

async function fetchWriteAccess(repo: RepoClient, { userId, approvedAt = '' }: TimedApproval): Promise<boolean> {
  const member = await repo.fetchOptional<Member>(`/members/all/${userId}`, {
    cache: cacheByRevision(approvedAt),
  });
  if (!member) return false;
  const { state, membership_state = 'active', access_level } = member;
  return state === 'active' && membership_state === 'active' && access_level >= MIN_WRITE_ACCESS_LEVEL;
}

/** GitLab reports no commit with an approval, and may keep it after a push, so its time determines the commit. */
export async function fetchReviewAudit(
  repo: RepoClient,
  { number, sha }: Pick<Pull, 'number' | 'sha'>,
  timedApprovals: TimedApproval[],
  changes: Pick<ReviewAudit, 'changeRequests' | 'isChangeRequested'>,
): ReturnType<Pull['fetchReviewAudit']> {
  if (timedApprovals.some(({ approvedAt }) => !approvedAt))
    return { unreadableReason: 'This GitLab does not report approved_at, so the approved commit is unknown' };
  const revision = await text.hash(timedApprovals.map(({ userId, approvedAt }) => `${userId} ${approvedAt}`).join());
  const [accounts, headSince] = await Promise.all([
    net.query<Accounts>(
      'merge_request_approvers',
      { host: repo.host, repo: repo.name, number },
      { cache: cacheByRevision(revision) },
    ),
    timedApprovals.length > 0 ? fetchHeadSince(repo, number, sha) : Infinity,
  ]);
  const approvers = accounts?.project?.mergeRequest?.approvedBy?.nodes;
  if (!accounts?.currentUser || !approvers)
    return { unreadableReason: "GitLab's GraphQL API did not name the token's account and the approvers" };
  const approvals: ReviewAudit['approvals'] = [];
  for (const approval of timedApprovals) {
    const { review, approvedAt = '' } = approval;
    const approver = approvers.find((node) => node?.username === review.author);
    // An approver that GraphQL does not list may be a bot.
    if (!approver) continue;
    const commit = Date.parse(approvedAt) > headSince ? sha : undefined;
    approvals.push({ ...review, isBot: approver.bot, commit, hasWriteAccess: await fetchWriteAccess(repo, approval) });
  }
  return { ...changes, approvals, credentialAccount: accounts.currentUser.username };
}
