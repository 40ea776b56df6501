import { getErrorReason } from '../shared/errors.ts';
import { reportChange, sendNotice } from '../shared/report.ts';
import { buildActivityNotice, filterUnseen, type ActivityEvent } from './activity-events.ts';
import { isInterruption } from './blockers.ts';
import { deferForMergeability, type CiEvaluation } from './ci-evaluation.ts';
import { QUIET_PERIOD_MS } from './ci-verdict.ts';
import { abbreviateSha } from './client.ts';
import { findBotEdits } from './comment-edits.ts';
import type { Comment } from './forge.ts';
import type { PullContext, PullWatchParams } from './pull-context.ts';
import { buildBlockerEvent, buildCiEvent, buildClosureEvent } from './pull-events.ts';
import { loadReportedState, saveReportedState } from './stored-state.ts';
import { describeThreads } from './thread-lines.ts';

interface ReportedState {
  number: number;
  conflicted: boolean;
  /** The commit SHA, the verdict and the highest id among its causes, separated by spaces. */
  ci: string;
  /** The id of the last removal from the merge queue, or cancellation of auto-merge. */
  interruption?: string | undefined;
}

const REVIEW_DESCRIPTIONS: Record<string, string> = { APPROVED: 'approved', CHANGES_REQUESTED: 'requested changes' };

async function fetchCommentEvents({ repo, pull }: PullContext, isSamePull: boolean) {
  const { reviews, isReviewSnapshot, inlineComments, comments } = await pull.fetchDiscussion();
  if (!isSamePull) for (const feedKey of ['reviews', 'inline', 'comments', 'edits']) await kv.delete(feedKey);
  const reviewFeed = await filterUnseen('reviews', reviews, isReviewSnapshot);
  const inlineFeed = await filterUnseen('inline', inlineComments);
  const commentFeed = await filterUnseen('comments', comments);
  const editFeed = await findBotEdits(repo, [...reviews, ...comments], pull.sha);
  const isOwnReply = ({ isReply, author }: Comment): boolean => isReply === true && author === pull.author;
  const createEventMapper =
    (kind: string, description: string) =>
    (comment: Comment): ActivityEvent => ({
      kind,
      comment,
      description: REVIEW_DESCRIPTIONS[comment.state ?? ''] ?? description,
    });
  return {
    // GitHub wraps every inline comment in a review. Skip those reviews unless they have a body.
    wakeEvents: [
      ...reviewFeed.unseen
        .filter(({ state, body }) => state !== 'COMMENTED' || body)
        .map(createEventMapper('review', 'reviewed')),
      ...inlineFeed.unseen
        .filter((comment) => !isOwnReply(comment))
        .map(createEventMapper('inline_comment', 'commented')),
      ...commentFeed.unseen.map(createEventMapper('comment', 'commented')),
      ...editFeed.events,
    ],
    ownReplies: inlineFeed.unseen.filter(isOwnReply).map(createEventMapper('inline_comment', 'replied')),
    markSeen: () => Promise.all([reviewFeed, inlineFeed, commentFeed, editFeed].map((feed) => feed.markSeen())),
  };
}

/** Delays a `passed` verdict until the head is QUIET_PERIOD_MS old: after a push, a forge may return the old head. */
async function isVerdictReportable(
  { repo, pull, getHeadAgeMs }: PullContext,
  ci: CiEvaluation,
  conflicted: boolean,
): Promise<boolean> {
  if (ci.verdict === 'failed') return true;
  if (ci.verdict === 'pending' || conflicted) return false;
  if (ci.verdict !== 'passed') return true;
  if (await deferForMergeability(repo, pull, ci)) return false;
  const remainingMs = QUIET_PERIOD_MS - getHeadAgeMs();
  if (remainingMs > 0) await repo.scheduleRecheck(remainingMs);
  return remainingMs <= 0;
}

export async function reportActivity(context: PullContext, { repeat }: PullWatchParams): Promise<string> {
  const { repo, pull, subject } = context;
  const { sha, number } = pull;
  const isOpen = pull.state === 'open';
  const stored = await loadReportedState<ReportedState>();
  const previous = stored?.number === number ? stored : undefined;
  const ci = await context.evaluateCi(false);
  const { wakeEvents, ownReplies, markSeen } = await fetchCommentEvents(context, previous !== undefined);
  // The merge status may have a separate quota, whose exhaustion must not hold back reviews and comments.
  let mergeStatusError = '';
  const recordError = (error: unknown): void => {
    mergeStatusError = `; its merge state could not be read: ${getErrorReason(error)}`;
  };
  const mergeStatus = isOpen ? await pull.fetchMergeStatus().catch(recordError) : undefined;
  const conflicted = pull.hasConflict ?? previous?.conflicted ?? false;

  // On the first check, a passing verdict becomes the baseline, and any other verdict is reported.
  const isBaseline = !previous && ci.verdict === 'passed';
  const hasVerdict = isBaseline || (await isVerdictReportable(context, ci, conflicted));
  let ciSignature = previous?.ci ?? '';
  if (hasVerdict) ciSignature = `${sha} ${ci.verdict} ${Math.max(0, ...ci.causes.map(({ id }) => id))}`;
  // The signature is cleared while CI is running, so that the same verdict is reported again after a rerun.
  else if (ci.isActive) ciSignature = '';

  const events: ActivityEvent[] = [];
  if (!isOpen) events.push(buildClosureEvent(pull));
  else if (conflicted && !previous?.conflicted) events.push(buildBlockerEvent(pull, { kind: 'conflict' }));
  const interruption = mergeStatus?.blockers.find(isInterruption);
  if (interruption && interruption.id !== previous?.interruption) events.push(buildBlockerEvent(pull, interruption));
  if (hasVerdict && !isBaseline && ciSignature !== previous?.ci) events.push(await buildCiEvent(repo, ci));
  events.push(...wakeEvents);

  const threads = describeThreads(mergeStatus?.unresolvedThreads ?? []);
  const data = { repo: repo.name, number, sha, ...(mergeStatus?.unresolvedThreads && threads.data) };
  const notice = buildActivityNotice(subject, [...events, ...ownReplies], pull.url, data);
  notice.lines.push(...threads.lines);
  const title = events.length > 0 && (await reportChange(isOpen ? repeat : 'no', notice));
  // Replies by the pull request's author usually come from the agent, so they are delivered without waking it.
  if (!title && ownReplies.length > 0) await sendNotice(notice, 'silent');
  await markSeen();
  await saveReportedState({
    number,
    conflicted,
    ci: ciSignature,
    interruption: interruption?.id ?? previous?.interruption,
  } satisfies ReportedState);
  return title || `${subject} is open at ${abbreviateSha(sha)}; CI: ${ci.summary}${mergeStatusError}`;
}
