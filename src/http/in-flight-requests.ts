import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';

const DRAIN_TIMEOUT_MS = 5000;
const POLL_INTERVAL_MS = 10;

/** Tracks pending requests, so that the daemon can respond to them before it shuts down. */
export class InFlightRequests {
  readonly #pendingResponses = new Set<ServerResponse>();

  /**
   * Returns a factory for a signal that aborts when the client disconnects. Calling the factory marks the request as a
   * long poll, which `drain` does not wait for.
   */
  track(response: ServerResponse): () => AbortSignal {
    if (!response.destroyed) {
      this.#pendingResponses.add(response);
      response.once('close', () => this.#pendingResponses.delete(response));
    }
    return () => {
      this.#pendingResponses.delete(response);
      const controller = new AbortController();
      if (response.destroyed) controller.abort();
      else response.once('close', () => response.writableFinished || controller.abort());
      return controller.signal;
    };
  }

  async drain(): Promise<void> {
    const initialResponses = [...this.#pendingResponses];
    const deadline = performance.now() + DRAIN_TIMEOUT_MS;
    while (initialResponses.some((response) => this.#pendingResponses.has(response)) && performance.now() < deadline)
      await sleep(POLL_INTERVAL_MS);
  }
}
