import { listBlockers } from './blockers.ts';
import { abbreviateSha, isAccessDenied } from './client.ts';
import type { Pull } from './forge.ts';
import type { PullContext } from './pull-context.ts';
import { buildClosureEvent } from './pull-events.ts';
import { buildApproval, failOnDueBlocker, resolvePullWatch } from './pull-outcome.ts';
import { decideReviewed } from './review-rule.ts';
import { takeDueStalls, WAIT_AGAIN_HINT } from './stalls.ts';

const UNREADABLE_STALL = { key: 'reviews_unreadable', graceMs: 0 };
const MAX_LISTED_REASONS = 5;

async function fetchAudit({ repo, pull }: PullContext): ReturnType<Pull['fetchReviewAudit']> {
  if (!repo.isAuthenticated)
    return {
      unreadableReason: `No token covers ${repo.name}. The operator can set one with ${repo.credentialCommand}`,
    };
  try {
    return await pull.fetchReviewAudit();
  } catch (error) {
    if (isAccessDenied(error)) return { unreadableReason: error.message };
    throw error;
  }
}

async function reportUnreadable(context: PullContext, unreadableReason: string): Promise<string> {
  const { repo, pull, subject } = context;
  const description = 'its approvals cannot be verified';
  const isOpen = pull.state === 'open';
  if (isOpen && (await takeDueStalls(repo, [UNREADABLE_STALL])).length === 0)
    return `${subject}: ${description}. ${unreadableReason}`;
  const reason = UNREADABLE_STALL.key;
  return resolvePullWatch(context, {
    outcome: 'failed',
    reason,
    events: [{ kind: reason, description, lines: [unreadableReason] }],
    hints: isOpen ? [WAIT_AGAIN_HINT] : [],
  });
}

const failClosedPull = (context: PullContext, hints: string[]): Promise<string> =>
  resolvePullWatch(context, { outcome: 'failed', reason: 'closed', events: [buildClosureEvent(context.pull)], hints });

/** Checks a pull request whose head is `commit` for `reviewed`, which does not depend on CI. */
export async function checkReviewed(context: PullContext): Promise<string> {
  const { pull, subject } = context;
  if (pull.state === 'closed') return failClosedPull(context, []);
  const audit = await fetchAudit(context);
  if ('unreadableReason' in audit) return reportUnreadable(context, audit.unreadableReason);
  const { isReviewed, approvals, rejectionReasons } = decideReviewed(audit, pull);
  if (isReviewed)
    return resolvePullWatch(context, {
      ...buildApproval(context, { approvals }),
      reason: 'reviewed',
      data: { approvers: approvals.flatMap(({ author }) => author ?? []).slice(0, 10), url: pull.url },
    });
  const hints = rejectionReasons.slice(0, MAX_LISTED_REASONS);
  if (pull.state === 'merged') return failClosedPull(context, hints);

  const reviews = { ...(await pull.fetchReviews()), changeRequests: audit.changeRequests, isApproved: false };
  const blockers = listBlockers({ pull, reviews, mergeStatus: { blockers: [] } }, 'approved');
  const data = { blockers: blockers.map(({ kind }) => kind) };
  const failure = await failOnDueBlocker(context, { blockers, reviews }, { hints, data });
  return failure ?? `${subject} waits for another person with write access to approve ${abbreviateSha(pull.sha)}`;
}
