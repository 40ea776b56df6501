/**
 * A background service of the daemon. The constructor starts no work and creates no subscriptions. Disposal stops the
 * work, and is safe even if `start` failed or was never called.
 */
export interface Component extends AsyncDisposable {
  /** Subscribes to store signals and starts timers and tasks. Called once. */
  start(): void | Promise<void>;
}
