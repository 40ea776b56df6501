const INITIAL_RETRY_DELAY_MS = 100;
const MAX_RETRY_DELAY_MS = 15_000;

/**
 * Runs background work one pass at a time. Requests made during a pass are coalesced into one more pass. A pass that
 * throws is reported to `onError` and retried with exponential backoff.
 */
export class SerialTask implements AsyncDisposable {
  readonly #runPass: () => Promise<void>;
  readonly #onError: (error: unknown) => void;
  #runPromise: Promise<void> | undefined;
  #retryTimer: NodeJS.Timeout | undefined;
  #failureCount = 0;
  #isRequested = false;
  #isStopped = false;

  constructor(runPass: () => Promise<void>, onError: (error: unknown) => void) {
    this.#runPass = runPass;
    this.#onError = onError;
  }

  request(): void {
    if (this.#isStopped) return;
    this.#isRequested = true;
    if (!this.#retryTimer) this.#runPromise ??= this.#runRequestedPasses();
  }

  /** Waits for the current pass, and ignores later requests. */
  async [Symbol.asyncDispose](): Promise<void> {
    this.#isStopped = true;
    await this.#runPromise;
    clearTimeout(this.#retryTimer);
  }

  async #runRequestedPasses(): Promise<void> {
    // Yield first, so that `#runPromise` is set before `runPass` can call `request`.
    await Promise.resolve();
    try {
      while (this.#isRequested && !this.#isStopped) {
        this.#isRequested = false;
        await this.#runPass();
        this.#failureCount = 0;
      }
    } catch (error) {
      this.#onError(error);
      const delayMs = Math.min(INITIAL_RETRY_DELAY_MS * 2 ** this.#failureCount, MAX_RETRY_DELAY_MS);
      this.#failureCount++;
      this.#retryTimer = setTimeout(() => {
        this.#retryTimer = undefined;
        this.request();
      }, delayMs);
    }
    this.#runPromise = undefined;
  }
}
