// The rules for what keeps a pull request from being approved or merged. Makes no host calls.
import type { CiDecision } from './ci-verdict.ts';
import type { Blocker, BlockerKind, MergeStatus, Pull, Reviews } from './forge.ts';

const MINUTE_MS = 60_000;

interface BlockerRule {
  /** Trusted text, which follows the pull request's name. */
  description: string;
  /** How long it must last before the agent is woken. Infinity if it clears with no action by the agent. */
  graceMs: number;
  /** It fails the watch each time that the watch is set, instead of once. */
  isPersistent?: true;
  /** It also concerns a watch for an approval. */
  affectsApproval?: true;
}

/** In order of precedence. */
export const BLOCKER_RULES: Record<BlockerKind, BlockerRule> = {
  changes_requested: {
    description: 'has a request for changes',
    graceMs: 0,
    isPersistent: true,
    affectsApproval: true,
  },
  conflict: { description: 'has a conflict', graceMs: 0, isPersistent: true, affectsApproval: true },
  ci_failed: { description: 'has failed CI', graceMs: 0, isPersistent: true, affectsApproval: true },
  dequeued: { description: 'was removed from the merge queue', graceMs: 0 },
  auto_merge_disabled: { description: 'had auto-merge disabled', graceMs: 0 },
  draft: { description: 'is a draft', graceMs: 0, affectsApproval: true },
  behind: { description: 'is behind its base branch', graceMs: 0 },
  unresolved_threads: { description: 'has unresolved threads', graceMs: 0 },
  ci_blocked: { description: 'has CI that cannot pass until somebody acts', graceMs: 0 },
  policy: { description: 'does not meet a merge rule', graceMs: MINUTE_MS },
  // Code owners and bots request reviewers some time after a pull request opens.
  no_reviewer: {
    description: 'needs an approval, and no review is requested',
    graceMs: 10 * MINUTE_MS,
    affectsApproval: true,
  },
  // A forge updates its merge state some time after the last check or review.
  unexplained: { description: 'is blocked by a rule that Heed cannot identify', graceMs: 2 * MINUTE_MS },
  ci_required: { description: 'needs CI to pass on its head', graceMs: 2 * MINUTE_MS },
  checking: { description: 'has a merge state that is still being computed', graceMs: 60 * MINUTE_MS },
  review_required: { description: 'waits for an approval', graceMs: Infinity, affectsApproval: true },
  ci_running: { description: 'waits for CI', graceMs: Infinity },
  scheduled: { description: 'waits for its turn to merge', graceMs: Infinity },
};

export interface PullFacts {
  pull: Pick<Pull, 'sha' | 'isDraft' | 'hasConflict'>;
  reviews: Reviews;
  mergeStatus: Pick<MergeStatus, 'blockers'>;
  /** Absent if the goal does not depend on CI. */
  ci?: Pick<CiDecision, 'verdict' | 'causes'> & { missing: string[] };
}

/** Whether `blocker` stopped an automatic merge. The pull request may still be mergeable. */
export const isInterruption = ({ kind }: Blocker): boolean => kind === 'dequeued' || kind === 'auto_merge_disabled';

function findCiBlocker({ verdict, causes, missing }: NonNullable<PullFacts['ci']>): BlockerKind | false {
  // A required check that is only absent may still appear, for example after an approval.
  if (verdict === 'failed' && causes.length > 0) return 'ci_failed';
  if (verdict === 'pending') return 'ci_running';
  // Without a required check, the forge decides whether absent or skipped CI prevents a merge.
  return (verdict === 'blocked' || missing.length > 0) && 'ci_blocked';
}

/** Lists what prevents `goal`, in order of precedence. */
export function listBlockers(
  { pull, reviews, mergeStatus, ci }: PullFacts,
  goal: 'approved' | 'mergeable' | 'merged',
): Blocker[] {
  const needsApproval = goal === 'approved' ? !reviews.isApproved : reviews.isApprovalMissing;
  const kinds: (BlockerKind | false)[] = [
    // A request for changes to an earlier commit may have been addressed by the current head.
    reviews.changeRequests.some(({ commit }) => (commit ?? pull.sha) === pull.sha) && 'changes_requested',
    pull.hasConflict === true && 'conflict',
    ci !== undefined && findCiBlocker(ci),
    pull.isDraft && (goal !== 'approved' || needsApproval) && 'draft',
    needsApproval && (reviews.hasRequestedReviewer ? 'review_required' : 'no_reviewer'),
  ];
  // The forge may still wait for a job that the verdict leaves out, such as an ignored manual gate.
  const isCiFinished = ci?.verdict === 'passed' || ci?.verdict === 'skipped';
  const forgeBlockers = mergeStatus.blockers.map((blocker): Blocker =>
    blocker.kind === 'ci_running' && isCiFinished ? { kind: 'ci_required' } : blocker,
  );
  const candidates = [
    ...kinds.flatMap((kind): Blocker[] => (kind ? [{ kind }] : [])),
    ...forgeBlockers.filter((blocker) => goal === 'merged' || !isInterruption(blocker)),
  ];
  const blockers = Object.entries(BLOCKER_RULES).flatMap(([kind, { affectsApproval }]) =>
    goal !== 'approved' || affectsApproval ? (candidates.find((blocker) => blocker.kind === kind) ?? []) : [],
  );
  // These two stand for a cause that is not known.
  const specificBlockers = blockers.filter(({ kind }) => kind !== 'unexplained' && kind !== 'ci_required');
  return specificBlockers.length > 0 ? specificBlockers : blockers;
}
