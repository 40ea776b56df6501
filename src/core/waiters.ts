/** Disposal ends the wait. */
export interface PendingWait extends Disposable {
  /** Resolves on a wake-up, at the timeout, or when the signal aborts. */
  done: Promise<void>;
}

/** Lets callers wait until `wake` is called with their key. */
export class Waiters {
  readonly #callbacksByKey = new Map<string, Set<() => void>>();

  /** Call before reading the state, so that a wake-up between the read and the wait is not lost. */
  start(key: string, timeoutMs: number, signal: AbortSignal): PendingWait {
    const callbacks = this.#callbacksByKey.getOrInsertComputed(key, () => new Set());
    const { promise: done, resolve } = Promise.withResolvers<void>();
    const endWait = (): void => {
      clearTimeout(timer);
      signal.removeEventListener('abort', endWait);
      if (callbacks.delete(endWait) && callbacks.size === 0) this.#callbacksByKey.delete(key);
      resolve();
    };
    const timer = setTimeout(endWait, signal.aborted ? 0 : timeoutMs);
    signal.addEventListener('abort', endWait);
    callbacks.add(endWait);
    return { done, [Symbol.dispose]: endWait };
  }

  has(key: string): boolean {
    return this.#callbacksByKey.has(key);
  }

  wakeAll(): void {
    for (const key of this.#callbacksByKey.keys()) this.wake(key);
  }

  wake(key: string): void {
    for (const endWait of this.#callbacksByKey.get(key) ?? []) endWait();
  }
}
