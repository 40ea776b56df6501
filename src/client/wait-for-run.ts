import type { InboxItem } from '../contract/inbox-item.ts';
import type { Call } from '../contract/operations/index.ts';
import type { RunProgress } from '../contract/operations/runs.ts';
import { Refusal } from '../contract/refusal.ts';
import type { AwaitedEvent } from './conversations.ts';
import { isStaleItem, reserveResultItems, type NoticeWaitOptions } from './wait-for-notices.ts';
import { isTransientOutage, WaitRetrier, type RetryOptions } from './outage.ts';
import { describeRunLine, describeRunProgress } from './format/runs.ts';
import { describeItem } from './format/watches.ts';

type RunRef = { vault_id?: string | undefined; run_id: string };

const FAULT_KINDS: InboxItem['kind'][] = ['failing', 'disabled', 'revoked'];

export const getAwaitedEvent = ({ run }: RunProgress): AwaitedEvent =>
  run.step_states.some(({ waiting }) => waiting && waiting.on !== 'watch') ? 'decision' : 'watch';

/** Where a caller works, which decides its default run. */
export interface RunScope {
  vault_id: string | undefined;
  worktree: string | undefined;
  session: string | undefined;
}

/**
 * Returns the default `run_id`: the session's open run in `worktree`, or any open run there, or the latest run there.
 * A run that has no worktree, as one started from another host, comes before a finished one.
 */
export async function findDefaultRunId(call: Call, { vault_id, worktree, session }: RunScope): Promise<string> {
  const filters = [
    ...(session ? [{ open: true, worktree, session }] : []),
    { open: true, worktree },
    ...(worktree ? [{ open: true, worktree: null }] : []),
    { worktree, limit: 1 },
  ];
  for (const filter of filters) {
    const { runs } = await call('run.list', { vault_id, limit: 10, refresh: false, ...filter });
    if (runs.length > 1)
      throw new Refusal(
        'invalid_params',
        ['Several runs are open. Name one:', ...runs.map(describeRunLine)].join('\n  '),
      );
    if (runs[0]) return runs[0].run_id;
  }
  throw new Refusal(
    'not_found',
    'There is no run in this worktree. `heed flow run start FLOW_ID` starts one, and `heed flow run list` has the ids of the others.',
  );
}

/** `findDefaultRunId` for a wait, which may start during an outage. */
export function findDefaultRunIdWithRetry(call: Call, scope: RunScope, options: RetryOptions): Promise<string> {
  return new WaitRetrier(options).retry(
    (signal) => findDefaultRunId((name, request) => call(name, request, signal), scope),
    isTransientOutage,
  );
}

/** Whether `items` report that the watch for which a step waits has stopped checking. That does not change the run. */
async function isProofWatchStalled(call: Call, { run }: RunProgress, items: InboxItem[], retrier: WaitRetrier) {
  const waiting = run.step_states.map((state) => state.waiting).find((candidate) => candidate?.on === 'watch');
  const faults = items.filter(({ flow_id, kind }) => flow_id === waiting?.flow_id && FAULT_KINDS.includes(kind));
  if (!waiting || faults.length === 0) return false;
  const watch = await retrier.retry((signal) => call('flow.get', { flow_id: waiting.flow_id }, signal));
  return faults.some((item) => !isStaleItem(item, watch));
}

/** Waits until the run's next step is actionable, its watch stalls or the timeout expires, retrying through outages. */
async function waitForRun(call: Call, runRef: RunRef, session: string | undefined, retrier: WaitRetrier) {
  const filter = { session, run_id: runRef.run_id, consumer: 'command', timeout_ms: 0 } as const;
  for (let isFirstPoll = true; ; isFirstPoll = false) {
    const progress = await retrier.retry((signal) =>
      call('run.get', { ...runRef, wait_ms: isFirstPoll ? 0 : retrier.pollMs }, signal),
    );
    const { items } = await retrier.retry((signal) => call('inbox.wait', filter, signal));
    const isStalled = await isProofWatchStalled(call, progress, items, retrier);
    if (isStalled || !progress.next?.is_waiting || retrier.remainingMs === 0) return { progress, items, isStalled };
  }
}

/** Calls `waitForRun`, and reserves the run's unread items, which hold its watches' results and people's decisions. */
export async function waitForRunNotices(call: Call, runRef: RunRef, options: Omit<NoticeWaitOptions, 'watchId'>) {
  const retrier = new WaitRetrier(options);
  const { progress, items: unreadItems, isStalled } = await waitForRun(call, runRef, options.session, retrier);
  const unreadSeqs = unreadItems.map(({ seq }) => seq);
  const { reservation, deliverableSeqs } = await reserveResultItems(call, options, unreadSeqs);
  const items = unreadItems.filter(({ seq }) => deliverableSeqs.includes(seq));
  return {
    text: [...items.map(describeItem), describeRunProgress(progress)].join('\n\n'),
    data: { ...progress, items },
    reservation,
    isStalled,
  };
}
