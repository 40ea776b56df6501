import type { Observation } from '../../../contract/journal.ts';
import type { Log } from '../../../core/log.ts';
import { DebouncedWatcher } from '../../../fs/debounced-watcher.ts';
import { DirectoryWatcher } from '../../../fs/directory-watcher.ts';

/** A commit or a push emits several file events. */
const DEBOUNCE_MS = 20;

/** Watches the git refs of each run's worktree. A lost event only delays the refresh until the next poll. */
export class HeadMonitor {
  readonly #directoryWatcher: DirectoryWatcher;
  readonly #onRefsChanged: (runId: string) => void;
  readonly #watchers = new Map<string, DebouncedWatcher>();

  constructor(log: Log, onRefsChanged: (runId: string) => void) {
    this.#directoryWatcher = new DirectoryWatcher((err) => log.warn({ err }, "a run's worktree cannot be watched"));
    this.#onRefsChanged = onRefsChanged;
  }

  get runIds(): string[] {
    return [...this.#watchers.keys()];
  }

  has(runId: string): boolean {
    return this.#watchers.has(runId);
  }

  subscribe(runId: string, observations: Observation[]): void {
    const watcher = new DebouncedWatcher(this.#directoryWatcher, DEBOUNCE_MS, () => this.#onRefsChanged(runId));
    for (const observation of observations)
      if ('path' in observation) watcher.watchPath(observation.path, observation.top, observation.kind === 'refs');
    this.unsubscribe(runId);
    this.#watchers.set(runId, watcher);
    // HEAD may have moved between the snapshot and this subscription.
    watcher.recordChange();
  }

  unsubscribe(runId: string): void {
    this.#watchers.get(runId)?.[Symbol.dispose]();
    this.#watchers.delete(runId);
  }
}
