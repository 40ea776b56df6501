// The rule of `until: reviewed`, for every forge. Makes no host calls.
import { abbreviateSha } from './client.ts';
import type { Comment, Pull, ReviewAudit } from './forge.ts';

type Approval = ReviewAudit['approvals'][number];
type ReviewedPull = Pick<Pull, 'sha' | 'author'>;

interface ReviewDecision {
  isReviewed: boolean;
  /** The approvals that count. */
  approvals: Comment[];
  /** Why each other approval does not count, and what else is outstanding. They contain accounts' names. */
  rejectionReasons: string[];
}

const isSameAccount = (a: string, b: string | undefined): boolean => a.toLowerCase() === b?.toLowerCase();

function findDisqualification(approval: Approval, pull: ReviewedPull, credentialAccount: string): string | undefined {
  const { author, isBot, commit, hasWriteAccess } = approval;
  if (author === undefined) return 'is a deleted account';
  if (isBot) return 'is a bot';
  if (isSameAccount(author, pull.author)) return 'is the author';
  if (isSameAccount(author, credentialAccount)) return "owns Heed's token";
  if (commit !== pull.sha) return `approved ${commit ? abbreviateSha(commit) : 'an earlier commit'}, not the head`;
  return hasWriteAccess ? undefined : 'has no write access';
}

export function decideReviewed(audit: ReviewAudit, pull: ReviewedPull): ReviewDecision {
  const approvals: Comment[] = [];
  const rejectionReasons: string[] = [];
  const isChangeRequested = audit.isChangeRequested || audit.changeRequests.length > 0;
  if (isChangeRequested) rejectionReasons.push('A request for changes is outstanding');
  for (const approval of audit.approvals) {
    const reason = findDisqualification(approval, pull, audit.credentialAccount);
    if (reason === undefined) approvals.push(approval);
    else rejectionReasons.push(`Not counted: ${approval.author ?? 'an approver'} ${reason}`);
  }
  return { isReviewed: approvals.length > 0 && !isChangeRequested, approvals, rejectionReasons };
}
