import type { Call, Request } from '../contract/operations/index.ts';
import { SECOND } from '../core/duration.ts';
import { isOutage, isTransientOutage, WaitRetrier } from './outage.ts';

/** How long the items of a consumer that has crashed stay hidden from other consumers. */
const DEFAULT_LEASE_MS = 10 * SECOND;
const ACKNOWLEDGE_TIMEOUT_MS = 10 * SECOND;
const RELEASE_TIMEOUT_MS = SECOND;

/** Items that one consumer is delivering. It is plain data, so another process can acknowledge it. */
export interface Reservation {
  session: string | undefined;
  /** Identifies a reader with no session. */
  worktrees?: string[] | undefined;
  seqs: number[];
  /** Undefined if the daemon has no record of the reservation. */
  reserved_until?: number;
}

/** Reserves those of `seqs` that no other consumer has reserved or acknowledged. */
export async function reserveItems(
  call: Call,
  { session, worktrees, seqs }: Omit<Reservation, 'reserved_until'>,
  { leaseMs = DEFAULT_LEASE_MS, signal }: { leaseMs?: number | undefined; signal?: AbortSignal } = {},
): Promise<Reservation> {
  if (seqs.length === 0) return { session, worktrees, seqs };
  return {
    session,
    worktrees,
    ...(await call('inbox.reserve', { session, worktrees, seqs, lease_ms: leaseMs }, signal)),
  };
}

/** Marks items as read. During a long outage they stay unread, and are delivered again as repeats. */
export async function acknowledgeItems(call: Call, { session, worktrees, seqs }: Request<'inbox.ack'>): Promise<void> {
  if (seqs.length === 0) return;
  try {
    const retrier = new WaitRetrier({ timeoutMs: ACKNOWLEDGE_TIMEOUT_MS });
    await retrier.retry((signal) => call('inbox.ack', { session, worktrees, seqs }, signal), isTransientOutage);
  } catch (error) {
    if (!isOutage(error)) throw error;
  }
}

/** Never rejects, because the lease expires anyway. */
export async function releaseItems(
  call: Call,
  { session, worktrees, seqs, reserved_until }: Reservation,
): Promise<void> {
  if (seqs.length === 0 || reserved_until === undefined) return;
  const signal = AbortSignal.timeout(RELEASE_TIMEOUT_MS);
  await call('inbox.release', { session, worktrees, seqs, reserved_until }, signal).catch(() => undefined);
}

/**
 * Runs `handOver`, which passes the reserved items to the harness or the user. Acknowledges them if it resolves to
 * anything but false, and releases them otherwise.
 */
export async function deliverReserved(
  call: Call,
  reservation: Reservation,
  handOver: () => Promise<boolean | void>,
): Promise<boolean> {
  let isDelivered = false;
  try {
    isDelivered = (await handOver()) !== false;
    return isDelivered;
  } finally {
    await (isDelivered ? acknowledgeItems : releaseItems)(call, reservation);
  }
}
