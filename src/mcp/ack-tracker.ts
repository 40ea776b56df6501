import { deliverReserved, type Reservation } from '../client/reservation.ts';
import type { Call } from '../contract/operations/index.ts';
import { SECOND } from '../core/duration.ts';
import { isRecord } from '../core/json.ts';

/** The time allowed for a cancellation to arrive after a result is sent. The items stay reserved meanwhile. */
const CANCEL_WINDOW_MS = 5 * SECOND;
export const TOOL_LEASE_MS = CANCEL_WINDOW_MS + 10 * SECOND;

interface PendingCall {
  requestId: unknown;
  abortController: AbortController;
  receipt: PromiseWithResolvers<boolean>;
  /** Set once the call has a result. */
  completion?: Promise<unknown>;
}

/** Disposal ends the call. Its result counts as received after `CANCEL_WINDOW_MS` or at `flush`, unless the client cancels. */
export interface TrackedCall extends Disposable {
  signal: AbortSignal;
  /** Adds items that the result contains. They are acknowledged if the client receives it, and released otherwise. */
  addReservation(call: Call, reservation: Reservation | undefined): void;
}

/** Defers the acknowledgement of a result's items, because the client discards a result that races its cancellation. */
export class AckTracker {
  readonly #pendingCalls = new Set<PendingCall>();

  open(request: { id: unknown; signal: AbortSignal }): TrackedCall {
    const pending: PendingCall = {
      requestId: request.id,
      abortController: new AbortController(),
      receipt: Promise.withResolvers(),
    };
    const deliveries: [Call, Reservation][] = [];
    this.#pendingCalls.add(pending);
    return {
      signal: AbortSignal.any([request.signal, pending.abortController.signal]),
      addReservation(call, reservation) {
        if (reservation && reservation.seqs.length > 0) deliveries.push([call, reservation]);
      },
      [Symbol.dispose]: () => {
        if (deliveries.length === 0) return void this.#pendingCalls.delete(pending);
        if (request.signal.aborted) pending.receipt.resolve(false);
        const timer = setTimeout(() => pending.receipt.resolve(true), CANCEL_WINDOW_MS);
        // If the acknowledgement fails, the items are delivered again as repeats.
        pending.completion = Promise.allSettled(
          deliveries.map(([call, reservation]) => deliverReserved(call, reservation, () => pending.receipt.promise)),
        ).finally(() => {
          clearTimeout(timer);
          this.#pendingCalls.delete(pending);
        });
      },
    };
  }

  /** Must be called with every message from the client, to detect cancellations. */
  handleMessage(message: unknown): void {
    if (!isRecord(message) || message['method'] !== 'notifications/cancelled' || !isRecord(message['params'])) return;
    const { requestId } = message['params'];
    const matches = [...this.#pendingCalls].filter((pending) => pending.requestId === requestId);
    // Clients that share a token can use the same request id. In that case no call is aborted or acknowledged.
    if (matches.length === 1) matches[0]?.abortController.abort();
    for (const pending of matches) pending.receipt.resolve(false);
  }

  /** Counts every result that was sent as received. Call it when the connection ends. */
  async flush(): Promise<void> {
    const closedCalls = [...this.#pendingCalls].filter((pending) => pending.completion !== undefined);
    for (const pending of closedCalls) pending.receipt.resolve(true);
    await Promise.all(closedCalls.flatMap((pending) => pending.completion ?? []));
  }
}
