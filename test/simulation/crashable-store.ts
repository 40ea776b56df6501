export class SimulatedCrashError extends Error {}

/** A store that can crash at a commit. After the crash, no write commits or succeeds. */
export class CrashableStore {
  /** The store is idle when these counts are equal. */
  startedWriteCount = 0;
  finishedWriteCount = 0;
  hasCrashed = false;
  #crashResolvers = Promise.withResolvers();
  crashPromise = this.#crashResolvers.promise;
  #scheduledCrash;
  #finishedCountAtLastWrite;

  constructor(realStore) {
    this.store = new Proxy(realStore, {
      get: (_, name) => {
        if (name === 'write')
          return (callback, ...args) =>
            this.#write(callback, (wrappedCallback) => realStore.write(wrappedCallback, ...args));
        return typeof realStore[name] === 'function' ? realStore[name].bind(realStore) : realStore[name];
      },
    });
  }

  /**
   * Crashes at the `crash.commit`th commit from now, before or after it. Without `crash`, cancels the scheduled crash.
   */
  scheduleCrash(crash) {
    this.#scheduledCrash = crash && { ...crash };
    this.#finishedCountAtLastWrite = undefined;
  }

  async #write(callback, write) {
    // Concurrent writes count as one commit, so a seed crashes at about the same point alone as in a batch.
    if (this.#scheduledCrash && this.#finishedCountAtLastWrite !== this.finishedWriteCount)
      this.#scheduledCrash.commit--;
    this.#finishedCountAtLastWrite = this.finishedWriteCount;
    if (this.hasCrashed || this.#scheduledCrash?.commit < 0) throw this.#crash();
    const crash = this.#scheduledCrash?.commit === 0 ? this.#scheduledCrash : undefined;
    this.startedWriteCount++;
    try {
      const result = await write(async (...args) => {
        const value = await callback(...args);
        if (crash && !crash.isAfterCommit) throw this.#crash();
        return value;
      });
      if (crash || this.hasCrashed) throw this.#crash();
      return result;
    } finally {
      this.finishedWriteCount++;
    }
  }

  #crash() {
    this.hasCrashed = true;
    this.#crashResolvers.resolve();
    return new SimulatedCrashError('simulated crash');
  }
}
