import { setTimeout as sleep } from 'node:timers/promises';
import { isRefusal, Refusal } from '../contract/refusal.ts';
import { isTimeoutError } from './deadline.ts';

const MAX_POLL_MS = 25_000;
const RETRY_DELAY_MS = 100;
/** The daemon logs each failed request, so store errors are retried less often. */
const STORE_RETRY_DELAY_MS = 1000;
/** How long after a wait's timeout the last reply may still arrive. */
const REPLY_GRACE_MS = 4000;

/** Whether the daemon or its store is unavailable. An outage implies nothing about the state of a watch or run. */
export const isOutage = (error: unknown): error is Refusal => isRefusal(error, 'daemon_unavailable', 'internal');

/** An outage of a daemon that exists, as opposed to a wrong address or a daemon that cannot start. */
export const isTransientOutage = (error: unknown): error is Refusal =>
  isRefusal(error, 'internal') || isTimeoutError(error);

/** Thrown when a wait reaches its timeout during an outage. */
export class WaitTimeoutError extends Refusal {}

/**
 * The retry loop of every request that outlasts an outage. After a failure, `getDelayMs` returns the delay before the
 * next attempt, or undefined to rethrow the error. `isRetry` is false for the first attempt.
 */
export async function retryRequest<T>(
  request: (isRetry: boolean) => Promise<T>,
  getDelayMs: (error: unknown, isRetry: boolean) => number | undefined,
  signal?: AbortSignal,
): Promise<T> {
  for (let isRetry = false; ; isRetry = true) {
    try {
      return await request(isRetry);
    } catch (error) {
      const delayMs = getDelayMs(error, isRetry);
      if (delayMs === undefined) throw error;
      await sleep(delayMs, undefined, { signal });
    }
  }
}

export interface RetryOptions {
  timeoutMs: number;
  signal?: AbortSignal | undefined;
  /** Called at the start of each outage. The wait continues. */
  onOutage?: ((outage: Refusal) => void) | undefined;
}

/** The deadline of one wait, and the retries of its requests during outages. */
export class WaitRetrier {
  readonly #options: RetryOptions;
  readonly #deadline: number;
  #isInOutage = false;

  constructor(options: RetryOptions) {
    this.#options = options;
    this.#deadline = performance.now() + options.timeoutMs;
  }

  get remainingMs(): number {
    return Math.max(Math.ceil(this.#deadline - performance.now()), 0);
  }

  /** The duration of the next long poll. Zero after an outage, so that the caller reads the current state again. */
  get pollMs(): number {
    return this.#isInOutage ? 0 : Math.min(this.remainingMs, MAX_POLL_MS);
  }

  /** Retries `request` until it succeeds. Throws a WaitTimeoutError at the deadline. */
  async retry<T>(request: (signal: AbortSignal) => Promise<T>, isRetryable = isOutage): Promise<T> {
    const { signal, onOutage } = this.#options;
    const getDelayMs = (error: unknown): number | undefined => {
      if (!isRetryable(error)) return undefined;
      if (!this.#isInOutage) onOutage?.(error);
      this.#isInOutage = true;
      if (this.remainingMs === 0) throw new WaitTimeoutError(error.code, error.message, error.detail);
      return Math.min(error.code === 'internal' ? STORE_RETRY_DELAY_MS : RETRY_DELAY_MS, this.remainingMs);
    };
    const result = await retryRequest(() => this.#attempt(request), getDelayMs, signal);
    this.#isInOutage = false;
    return result;
  }

  async #attempt<T>(request: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const { signal } = this.#options;
    // Timers overflow at 2^31 ms. A request's own deadline comes long before that.
    const timeout = new AbortController();
    const timer = setTimeout(() => timeout.abort(), Math.min(this.remainingMs + REPLY_GRACE_MS, 2 ** 31 - 1));
    try {
      return await request(signal ? AbortSignal.any([signal, timeout.signal]) : timeout.signal);
    } catch (error) {
      if (!timeout.signal.aborted || signal?.aborted) throw error;
      throw new Refusal('daemon_unavailable', 'The daemon did not respond before the timeout.', { timed_out: true });
    } finally {
      clearTimeout(timer);
    }
  }
}
