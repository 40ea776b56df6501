// The facts about a pull request that only GitHub's GraphQL API has.
import type { RepoClient } from '../forge/client.ts';
import type { Blocker, ReviewThread } from '../forge/forge.ts';
import { createUnreadableError } from '../shared/errors.ts';

const MAX_THREAD_PAGES = 10;

/** GraphQL has no conditional requests. Resolving a thread is the one change that may not alter the revision. */
const QUERY_PERIOD_MS = 30_000;

interface TimelineItem {
  __typename: string;
  id?: string;
  reason?: string | null;
}

interface Thread {
  id: string;
  isResolved: boolean;
  isOutdated: boolean;
  path: string;
  line: number | null;
  originalLine: number | null;
  comments: { nodes: ({ author: { login: string } | null; body: string; url: string } | null)[] };
}

interface PullNode {
  state: string;
  headRefOid: string;
  reviewDecision: string | null;
  isInMergeQueue: boolean;
  baseRef: { refUpdateRule: { requiresConversationResolution: boolean } | null } | null;
  timelineItems: { nodes: (TimelineItem | null)[] };
  reviewThreads: { pageInfo: { hasNextPage: boolean; endCursor: string | null }; nodes: (Thread | null)[] };
}

export interface PullState {
  sha: string;
  reviewDecision: string | null;
  isInMergeQueue: boolean;
  requiresThreadResolution: boolean;
  /** A removal from the merge queue or a cancellation of auto-merge that nobody has responded to. */
  interruption: Blocker | undefined;
  unresolvedThreads: ReviewThread[];
}

const INTERRUPTION_KINDS: Record<string, Blocker['kind']> = {
  RemovedFromMergeQueueEvent: 'dequeued',
  AutoMergeDisabledEvent: 'auto_merge_disabled',
};

/** A later push, enqueueing or auto-merge request supersedes an interruption. */
function findInterruption({ state, isInMergeQueue, timelineItems }: PullNode): Blocker | undefined {
  if (state !== 'OPEN' || isInMergeQueue) return undefined;
  const events = timelineItems.nodes.map((item) => {
    const kind = INTERRUPTION_KINDS[item?.__typename ?? ''];
    return kind && { kind, id: item?.id ?? '', detail: item?.reason ?? undefined };
  });
  const interruptions = events.slice(events.lastIndexOf(undefined) + 1);
  const interruption = interruptions.findLast((event) => event?.kind === 'dequeued') ?? interruptions.at(-1);
  // A successful merge also leaves the queue.
  return interruption?.detail?.toLowerCase() === 'merged' ? undefined : interruption;
}

function toReviewThread({ id, path, line, originalLine, isOutdated, comments }: Thread): ReviewThread {
  const { author, body = '', url = '' } = comments.nodes[0] ?? {};
  return { id, path, line: line ?? originalLine ?? undefined, isOutdated, author: author?.login, body, url };
}

/** Returns null without a token, which GraphQL requires. A new `revision` bypasses the cached reply. */
export async function fetchPullState(repo: RepoClient, number: number, revision: string): Promise<PullState | null> {
  const threads: Thread[] = [];
  let after: string | undefined;
  for (let pageCount = 0; pageCount < MAX_THREAD_PAGES; pageCount++) {
    const data = await net.query<{ repository: { pullRequest: PullNode } }>(
      'pull_request_state',
      { host: repo.host, repo: repo.name, number, ...(after && { after }) },
      { cache: { periodMs: QUERY_PERIOD_MS, revision } },
    );
    if (!data) return null;
    const pull = data.repository.pullRequest;
    const { nodes, pageInfo } = pull.reviewThreads;
    threads.push(...nodes.flatMap((thread) => (thread && !thread.isResolved ? [thread] : [])));
    after = pageInfo.endCursor ?? undefined;
    if (pageInfo.hasNextPage) continue;
    return {
      sha: pull.headRefOid,
      reviewDecision: pull.reviewDecision,
      isInMergeQueue: pull.isInMergeQueue,
      requiresThreadResolution: pull.baseRef?.refUpdateRule?.requiresConversationResolution ?? false,
      interruption: findInterruption(pull),
      unresolvedThreads: threads.map(toReviewThread),
    };
  }
  throw createUnreadableError(`GitHub returned more than ${MAX_THREAD_PAGES} pages of review threads`);
}
