import { lstatSync } from 'node:fs';

const POLL_INTERVAL_MS = 250;
/** Bounds the CPU cost per tick. With more paths, each path is polled less often. */
const MAX_PATHS_PER_TICK = 500;

interface PathSnapshot {
  identity: string;
  state: string;
}

interface PollSubscription {
  path: string;
  snapshot: PathSnapshot;
  listener: (wasReplaced: boolean) => void;
}

function takeSnapshot(path: string): PathSnapshot {
  try {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    // Include the birth time, because a file system may reuse the inode number of a deleted directory.
    if (stats) return { identity: `${stats.ino} ${stats.birthtimeMs}`, state: `${stats.size} ${stats.ctimeMs}` };
  } catch {
    // The check that this change triggers reports the error.
  }
  return { identity: '', state: '' };
}

/** Polls paths round-robin, as a fallback for OS change notifications. */
export class PathPoller {
  /** Ordered from least to most recently polled. */
  readonly #subscriptions = new Set<PollSubscription>();
  #timer: NodeJS.Timeout | undefined;

  /** Returns a function that unsubscribes. */
  subscribe(path: string, listener: PollSubscription['listener']): () => void {
    const subscription = { path, snapshot: takeSnapshot(path), listener };
    this.#subscriptions.add(subscription);
    this.#timer ??= setInterval(() => this.#pollPaths(), POLL_INTERVAL_MS);
    return () => {
      this.#subscriptions.delete(subscription);
      if (this.#subscriptions.size > 0) return;
      clearInterval(this.#timer);
      this.#timer = undefined;
    };
  }

  #pollPaths(): void {
    let remainingCount = Math.min(this.#subscriptions.size, MAX_PATHS_PER_TICK);
    for (const subscription of this.#subscriptions) {
      if (remainingCount-- === 0) return;
      this.#subscriptions.delete(subscription);
      this.#subscriptions.add(subscription);
      const previous = subscription.snapshot;
      const current = takeSnapshot(subscription.path);
      subscription.snapshot = current;
      const wasReplaced = current.identity !== previous.identity;
      if (wasReplaced || current.state !== previous.state) subscription.listener(wasReplaced);
    }
  }
}
