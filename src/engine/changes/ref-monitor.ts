import { setTimeout as sleep } from 'node:timers/promises';
import type { CommitObservation } from '../../contract/journal.ts';
import { toJson } from '../../core/json.ts';
import type { DirectoryWatcher } from '../../fs/directory-watcher.ts';
import { buildCommitLookupArgs, getLookupFingerprint } from '../../git/commit-lookups.ts';
import { GitRunner } from '../../git/runner.ts';

/** Limits the rate of git processes while a fetch or a rebase writes many refs. */
const MIN_LOOKUP_INTERVAL_MS = 50;

interface MonitoredRepo {
  /** The observation of each listener's last check. */
  observations: Map<() => void, CommitObservation>;
  /** The listeners whose ref must be resolved again. */
  pendingListeners: Set<() => void>;
  isResolving: boolean;
  /** On the clock of `performance.now()`. */
  nextLookupAt: number;
  pathSubscriptions: DisposableStack;
}

/**
 * When a repository's refs change on disk, resolves every observed ref in one git process, and notifies only the
 * listeners whose commit has changed.
 */
export class RefMonitor {
  readonly #directoryWatcher: DirectoryWatcher;
  readonly #git = new GitRunner();
  readonly #repos = new Map<string, MonitoredRepo>();

  constructor(directoryWatcher: DirectoryWatcher) {
    this.#directoryWatcher = directoryWatcher;
  }

  /** Returns the unsubscribe function. */
  subscribe(observation: CommitObservation, listener: () => void): () => void {
    const key = toJson(observation.paths);
    const repo = this.#repos.getOrInsertComputed(key, () => this.#watchRepo(observation));
    repo.observations.set(listener, observation);
    // The ref may have moved between the check's lookup and this subscription.
    if (observation.fingerprint !== null) void this.#resolveRefs(repo, [listener]);

    return () => {
      repo.observations.delete(listener);
      if (repo.observations.size > 0) return;
      this.#repos.delete(key);
      repo.pathSubscriptions.dispose();
    };
  }

  #watchRepo({ paths }: CommitObservation): MonitoredRepo {
    const repo: MonitoredRepo = {
      observations: new Map(),
      pendingListeners: new Set(),
      isResolving: false,
      nextLookupAt: 0,
      pathSubscriptions: new DisposableStack(),
    };
    for (const { kind, path, top } of paths) {
      const onChange = (changedPath?: string): void => this.#handleChange(repo, changedPath);
      repo.pathSubscriptions.defer(this.#directoryWatcher.subscribe(path, top, kind === 'refs', onChange));
    }
    return repo;
  }

  #handleChange(repo: MonitoredRepo, changedPath = ''): void {
    // A ref that has the changed file's name is checked first, because resolving 1,000 refs takes longer than a check.
    for (const [listener, { ref }] of repo.observations) {
      if (!changedPath.endsWith(`/${ref}`)) continue;
      repo.nextLookupAt = performance.now() + MIN_LOOKUP_INTERVAL_MS;
      listener();
    }
    void this.#resolveRefs(repo, repo.observations.keys());
  }

  async #resolveRefs(repo: MonitoredRepo, listeners: Iterable<() => void>): Promise<void> {
    for (const listener of listeners) repo.pendingListeners.add(listener);
    if (repo.isResolving) return;
    repo.isResolving = true;
    while (repo.pendingListeners.size > 0) {
      await sleep(Math.max(repo.nextLookupAt - performance.now(), 0), undefined, { ref: false });
      repo.nextLookupAt = performance.now() + MIN_LOOKUP_INTERVAL_MS;
      const lookups = Array.from(repo.pendingListeners, (listener) => this.#notifyIfChanged(repo, listener));
      repo.pendingListeners.clear();
      await Promise.all(lookups);
    }
    repo.isResolving = false;
  }

  async #notifyIfChanged({ observations }: MonitoredRepo, listener: () => void): Promise<void> {
    const observation = observations.get(listener);
    if (!observation) return;
    // If git fails, the check that this triggers reports the error.
    const fingerprint = await this.#git
      .run(observation.gitDir, buildCommitLookupArgs(observation.ref), new AbortController().signal)
      .then(getLookupFingerprint, () => null);
    if (fingerprint !== observation.fingerprint && observations.has(listener)) listener();
  }
}
