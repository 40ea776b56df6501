import { formatCount, resolveWatch } from '../shared/report.ts';
import { buildActivityNotice, type ActivityEvent } from './activity-events.ts';
import { BLOCKER_RULES, listBlockers } from './blockers.ts';
import type { CiEvaluation } from './ci-evaluation.ts';
import { abbreviateSha } from './client.ts';
import type { Blocker, Reviews, ReviewThread } from './forge.ts';
import type { PullContext, PullWatchParams } from './pull-context.ts';
import { buildBlockerEvent, buildCiEvent, buildClosureEvent } from './pull-events.ts';
import { takeDueStalls, WAIT_AGAIN_HINT } from './stalls.ts';
import { describeThreads } from './thread-lines.ts';

interface Resolution {
  outcome: 'met' | 'failed';
  reason: string;
  events: ActivityEvent[];
  threads?: ReviewThread[] | null;
  hints?: string[];
  data?: Record<string, Json>;
}

export function resolvePullWatch({ repo, pull, subject }: PullContext, resolution: Resolution): Promise<string> {
  const { outcome, reason, events, threads, hints = [] } = resolution;
  const threadDetails = threads === undefined ? undefined : describeThreads(threads);
  const data = {
    repo: repo.name,
    number: pull.number,
    sha: pull.sha,
    reason,
    ...resolution.data,
    ...threadDetails?.data,
  };
  const notice = buildActivityNotice(subject, events, pull.url, data);
  return resolveWatch(outcome, { ...notice, lines: [...notice.lines, ...hints, ...(threadDetails?.lines ?? [])] });
}

/** Names each approved commit, which may be older than the head. */
export function buildApproval({ pull }: PullContext, { approvals }: Pick<Reviews, 'approvals'>): Resolution {
  const events = approvals.map((comment): ActivityEvent => {
    const { commit } = comment;
    const headNote = commit === pull.sha ? '' : ` (the head is ${abbreviateSha(pull.sha)})`;
    return {
      kind: 'approval',
      description: commit ? `approved ${abbreviateSha(commit)}${headNote}` : 'approved',
      comment,
    };
  });
  return {
    outcome: 'met',
    reason: 'approved',
    events,
    data: { approved_commits: [...new Set(approvals.flatMap(({ commit }) => commit ?? []))].slice(0, 10) },
  };
}

/** Resolves the watch for a closed pull request, without fetching CI results. */
export async function resolveClosedPull(context: PullContext, { until }: PullWatchParams): Promise<string> {
  const { pull } = context;
  const isMerged = pull.state === 'merged';
  const closureEvent = buildClosureEvent(pull);
  if (until !== 'approved')
    return resolvePullWatch(context, {
      outcome: isMerged ? 'met' : 'failed',
      reason: pull.state,
      events: [closureEvent],
    });
  const reviews = isMerged ? await pull.fetchReviews() : undefined;
  if (!reviews?.isApproved)
    return resolvePullWatch(context, { outcome: 'failed', reason: 'closed', events: [closureEvent] });
  const approval = buildApproval(context, reviews);
  return resolvePullWatch(context, { ...approval, events: [...approval.events, closureEvent] });
}

interface BlockerFacts {
  blockers: Blocker[];
  reviews: Reviews;
  ci?: CiEvaluation;
}

async function buildBlockerEvents(
  { repo, pull }: PullContext,
  blocker: Blocker,
  { reviews: { changeRequests }, ci }: BlockerFacts,
): Promise<ActivityEvent[]> {
  if (ci && (blocker.kind === 'ci_failed' || blocker.kind === 'ci_blocked')) return [await buildCiEvent(repo, ci)];
  if (blocker.kind !== 'changes_requested' || changeRequests.length === 0) return [buildBlockerEvent(pull, blocker)];
  const { lines = [] } = buildBlockerEvent(pull, blocker);
  return changeRequests.map((comment, index) => ({
    kind: 'change_request',
    description: 'requested changes',
    comment,
    lines: index === 0 ? lines : [],
  }));
}

/** Returns the first blocker that fails the watch in this check. */
async function takeDueBlocker({ repo, pull }: PullContext, { blockers, ci }: BlockerFacts) {
  const stalls = blockers.map((blocker) => ({
    ...blocker,
    key: `${pull.sha} ${blocker.kind} ${blocker.kind === 'ci_blocked' ? ci?.quietPeriod.fingerprint : (blocker.id ?? '')}`,
    graceMs: BLOCKER_RULES[blocker.kind].graceMs,
  }));
  const isPartial = ci?.recheckInMs !== undefined || blockers.some(({ kind }) => kind === 'checking');
  const [dueStall] = await takeDueStalls(repo, stalls, isPartial);
  return blockers.find(({ kind }) => BLOCKER_RULES[kind].isPersistent) ?? dueStall;
}

/** Fails the watch and returns the notice's title if a blocker is due. */
export async function failOnDueBlocker(
  context: PullContext,
  facts: BlockerFacts,
  { hints = [], ...details }: Pick<Resolution, 'threads' | 'hints' | 'data'>,
): Promise<string | undefined> {
  const dueBlocker = await takeDueBlocker(context, facts);
  if (!dueBlocker) return undefined;
  const events = await Promise.all(facts.blockers.map((blocker) => buildBlockerEvents(context, blocker, facts)));
  return resolvePullWatch(context, {
    ...details,
    outcome: 'failed',
    reason: dueBlocker.kind,
    events: events.flat(),
    hints: BLOCKER_RULES[dueBlocker.kind].isPersistent ? hints : [...hints, WAIT_AGAIN_HINT],
  });
}

/** Checks an open pull request for `approved`, `mergeable` or `merged`. */
export async function checkOpenPull(context: PullContext, { until }: PullWatchParams): Promise<string> {
  const { repo, pull, subject } = context;
  const [reviews, mergeStatus] = await Promise.all([pull.fetchReviews(), pull.fetchMergeStatus()]);
  const threads = mergeStatus.unresolvedThreads;
  const ci = await context.evaluateCi(mergeStatus.ignoresOptionalChecks);
  const goal = until === 'approved' || until === 'mergeable' ? until : 'merged';
  const blockers = listBlockers({ pull, reviews, mergeStatus, ci }, goal);
  const data = { merge_status: mergeStatus.status, blockers: blockers.map(({ kind }) => kind) };

  const failure = await failOnDueBlocker(context, { blockers, reviews, ci }, { threads, data });
  if (failure !== undefined) return failure;
  if (until === 'approved' && reviews.isApproved)
    return resolvePullWatch(context, { ...buildApproval(context, reviews), threads });
  if (until === 'mergeable' && blockers.length === 0) {
    const events = [
      { kind: 'mergeable', description: `can be merged at ${abbreviateSha(pull.sha)}` },
      await buildCiEvent(repo, ci),
      ...buildApproval(context, reviews).events,
    ];
    return resolvePullWatch(context, { outcome: 'met', reason: 'mergeable', events, threads, data });
  }
  const blockerSummary = blockers.map(({ kind }) => `; it ${BLOCKER_RULES[kind].description}`).join('');
  return `${subject} is open at ${abbreviateSha(pull.sha)}, with ${formatCount(reviews.approvals.length, 'approval')}${reviews.changeRequests.length > 0 ? ' and an earlier request for changes' : ''}${blockerSummary}; CI: ${ci.summary}`;
}
