import { isResultItem, type InboxItem } from '../contract/inbox-item.ts';
import type { Call, Reply } from '../contract/operations/index.ts';
import { takeItemsWithinLength } from './format/watches.ts';
import { isOutage, isTransientOutage, WaitRetrier, WaitTimeoutError, type RetryOptions } from './outage.ts';
import { listEnclosingCheckouts } from './project.ts';
import { releaseItems, reserveItems, type Reservation } from './reservation.ts';

const PAGE_SIZE = 20;
/** Beyond this many, items that do not end the wait are skipped in large pages, and stay unread. */
const MAX_ACCOMPANYING_ITEMS = 100;
const SKIPPING_PAGE_SIZE = 1000;
const RESERVE_TIMEOUT_MS = 3000;
const EXPIRY_NOTICE_TIMEOUT_MS = 5000;

type WatchView = Reply<'flow.get'>;

export interface NoticeWaitOptions extends RetryOptions {
  /** If undefined, any item in the agent's inbox ends the wait. */
  watchId?: string | undefined;
  /** Resumes a wait for this incarnation of the watch, without subscribing. Later incarnations are ignored. */
  incarnation?: number;
  session?: string | undefined;
  /** Stands in for a missing `session`. Without `watchId`, watches that were set in other checkouts are ignored. */
  workingDirectory?: string | undefined;
  /** Limits the length of the items' descriptions. The remaining items stay unread. */
  maxLength?: number;
  leaseMs?: number;
  /** Returns true if nobody will read the result, so that its items must stay unread. */
  isOutputIgnored?: () => boolean;
}

export interface WaitResult {
  /** `done`: the agent can continue. `stopped`: the watch was ended without a result. */
  status: 'done' | 'failed' | 'expired' | 'stopped' | 'timeout';
  items: InboxItem[];
  /** Pass this to `deliverReserved`. It also covers items that are out of date, which `items` omits. */
  reservation: Reservation;
  hasMore?: boolean;
  /** The watch has finished with no item on offer, so another consumer may have taken its result. */
  isTaken?: boolean | undefined;
  /** Set when the wait timed out during an outage, so that the watch's state is unknown. */
  outageMessage?: string;
}

export function getItemStatus({ kind, outcome, data }: InboxItem): WaitResult['status'] {
  if (kind === 'expired') return 'expired';
  if (kind === 'decision') return (data as { status: string }).status === 'approved' ? 'done' : 'failed';
  return kind === 'digest' && outcome !== 'failed' ? 'done' : 'failed';
}

/** Whether the item reports a failure or a state that no longer applies to `watch`. */
export function isStaleItem({ kind, data }: InboxItem, watch: WatchView): boolean {
  if (kind === 'failing') return watch.consecutive_failures === 0 && !(data as { overflow?: true }).overflow;
  return (kind === 'disabled' || kind === 'revoked') && watch.state !== kind;
}

const shouldEndWait = (item: InboxItem): boolean =>
  item.kind !== 'recovered' && (item.action !== 'silent' || item.outcome !== undefined);

/** Takes the latest status of each watch, and combines them with the precedence failed, expired, done. */
function combineStatuses(items: InboxItem[]): WaitResult['status'] | undefined {
  const latest = new Map(items.filter(shouldEndWait).map((item) => [item.flow_id ?? item.seq, getItemStatus(item)]));
  return (['failed', 'expired', 'done'] as const).find((status) => [...latest.values()].includes(status));
}

/** Returns the fields that tell the daemon whose items a request concerns. */
export const identifyReader = ({
  session,
  workingDirectory,
}: Pick<NoticeWaitOptions, 'session' | 'workingDirectory'>) => ({
  session,
  worktrees: session === undefined && workingDirectory ? listEnclosingCheckouts(workingDirectory) : undefined,
});

/** Reserves items for a command or tool. If the store cannot be written, a possible repeat is better than no result. */
export async function reserveResultItems(
  call: Call,
  { session, worktrees, leaseMs, isOutputIgnored }: Omit<PollOptions, 'timeoutMs'>,
  seqs: number[],
): Promise<{ reservation: Reservation; deliverableSeqs: number[] }> {
  if (isOutputIgnored?.()) return { reservation: { session, seqs: [] }, deliverableSeqs: seqs };
  const signal = AbortSignal.timeout(RESERVE_TIMEOUT_MS);
  const reservation = await reserveItems(call, { session, worktrees, seqs }, { leaseMs, signal }).catch(
    (error: unknown) => {
      if (!isOutage(error) && !signal.aborted) throw error;
      return { session, worktrees, seqs };
    },
  );
  return { reservation, deliverableSeqs: reservation.seqs };
}

/** Waits for a notice and reserves it, retrying through outages of the daemon and its store. */
export async function waitForNotices(call: Call, options: NoticeWaitOptions): Promise<WaitResult> {
  const { watchId: flow_id, incarnation, session, maxLength = Infinity } = options;
  // Resolved once, because the directory may be deleted during the wait.
  const pollOptions = { ...options, ...identifyReader(options) };
  const retrier = new WaitRetrier(options);
  try {
    const watch =
      flow_id === undefined
        ? undefined
        : await retrier.retry((signal) => call('flow.get', { flow_id }, signal), isTransientOutage);
    const canSubscribe = incarnation === undefined && watch?.kind === 'watch' && !isFinished(watch);
    if (canSubscribe && session && !watch.sessions.includes(session))
      await retrier.retry((signal) =>
        call('session.claim', { session, flow_ids: [watch.flow_id], additional: true }, signal),
      );
    const state = { watch, incarnation: incarnation ?? watch?.incarnation ?? 0 };

    for (;;) {
      // A call in the daemon's own process returns early instead of throwing.
      options.signal?.throwIfAborted();
      const result = await pollForNotices(call, pollOptions, retrier, state);
      if (!result) continue;
      const pageItems = takeItemsWithinLength(result.items, maxLength);
      const remainingSeqs = result.items.slice(pageItems.length).map(({ seq }) => seq);
      const seqs = result.seqs.filter((seq) => !remainingSeqs.includes(seq));
      const { reservation, deliverableSeqs } = await reserveResultItems(call, pollOptions, seqs);
      const hasMore = remainingSeqs.length > 0;
      if (deliverableSeqs.length === seqs.length) {
        // A set may be withholding the result, which then cannot be reserved and must still not arrive again.
        if (result.resultSeq !== undefined && !options.isOutputIgnored?.())
          reservation.seqs = [...reservation.seqs, result.resultSeq];
        return { status: result.status, items: pageItems, reservation, hasMore, isTaken: result.isTaken };
      }
      // Another consumer took some of the items, so the result must be computed again without them.
      await releaseItems(call, reservation);
    }
  } catch (error) {
    if (!(error instanceof WaitTimeoutError)) throw error;
    return { status: 'timeout', items: [], reservation: { session, seqs: [] }, outageMessage: error.message };
  }
}

type PollOptions = NoticeWaitOptions & Pick<Reservation, 'worktrees'>;
type PollResult = Pick<WaitResult, 'status' | 'items' | 'isTaken'> & { seqs: number[]; resultSeq?: number };

const isFinished = (watch: WatchView): boolean => watch.state !== 'enabled' && watch.state !== 'disabled';

/** A watch is reported as expired from its expiry time, which is before the daemon stores the notice. */
const getFinalPollMs = ({ state, last_item }: WatchView): number =>
  state === 'expired' && !(last_item && isResultItem(last_item)) ? EXPIRY_NOTICE_TIMEOUT_MS : 0;

/**
 * Reads the unread items from the oldest, and makes one long poll if none ends the wait. Returns undefined if the wait
 * continues. It keeps `state.watch` current.
 */
async function pollForNotices(
  call: Call,
  { watchId: flow_id, incarnation: lastIncarnation = Infinity, session, worktrees }: PollOptions,
  retrier: WaitRetrier,
  state: { watch: WatchView | undefined; incarnation: number },
): Promise<PollResult | undefined> {
  const seqs: number[] = [];
  const items: InboxItem[] = [];

  for (let after = 0; ;) {
    const isLastPoll = retrier.remainingMs === 0;
    const isSuperseded = (state.watch?.incarnation ?? 0) > lastIncarnation;
    const finishedWatch = state.watch && (isSuperseded || isFinished(state.watch)) ? state.watch : undefined;
    const isSkipping = seqs.length >= MAX_ACCOMPANYING_ITEMS;
    // A retry starts with inbox.wait, which unlike flow.get does not restart a daemon that was stopped.
    const { page, currentItems } = await retrier.retry(async (signal) => {
      const timeout_ms = Math.min(retrier.pollMs, finishedWatch ? getFinalPollMs(finishedWatch) : Infinity);
      const limit = isSkipping ? SKIPPING_PAGE_SIZE : PAGE_SIZE;
      const reply = await call(
        'inbox.wait',
        { flow_id, session, worktrees, after, timeout_ms, limit, consumer: 'command' },
        signal,
      );
      const current = reply.items.filter(
        ({ incarnation }) => (incarnation ?? 0) >= state.incarnation && (incarnation ?? 0) <= lastIncarnation,
      );
      if (flow_id !== undefined && (current.length === 0 || current.some((item) => item.kind !== 'digest')))
        state.watch = await call('flow.get', { flow_id }, signal);
      return { page: reply, currentItems: isSkipping ? current.filter(shouldEndWait) : current };
    });
    const { watch } = state;
    // A restore has reverted the watch to an earlier incarnation, whose result does not apply to this wait.
    if (watch && (watch.incarnation ?? 0) < state.incarnation) return { status: 'stopped', items: [], seqs };
    after = page.cursor;
    seqs.push(...currentItems.map((item) => item.seq));
    items.push(...currentItems.filter((item) => !watch || (item.kind !== 'recovered' && !isStaleItem(item, watch))));

    // A wait for one watch has selected its incarnation above.
    const status = combineStatuses(items.filter(({ outdated }) => flow_id !== undefined || !outdated));
    if (status) return { status, items, seqs };
    if (page.items.length > 0) continue;
    if (isSuperseded) return { status: 'stopped', items: [], seqs, isTaken: true };
    if (finishedWatch) return { ...getFinalResult(finishedWatch, seqs), isTaken: true };
    return isLastPoll ? { status: 'timeout', items: [], seqs: [] } : undefined;
  }
}

/** Returns the result of a finished watch whose items another consumer has taken. */
function getFinalResult({ state, last_item }: WatchView, seqs: number[]): PollResult {
  if (last_item && isResultItem(last_item))
    return { status: getItemStatus(last_item), items: [last_item], seqs, resultSeq: last_item.seq };
  return { status: state === 'expired' ? 'expired' : 'stopped', items: [], seqs };
}
