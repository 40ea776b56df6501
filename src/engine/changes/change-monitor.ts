import { getObservationKey, type Observation } from '../../contract/journal.ts';
import type { Clock } from '../../core/clock.ts';
import type { Log } from '../../core/log.ts';
import type { LocalProber } from '../../host/local/prober.ts';
import type { WebClient } from '../../host/net/web-client.ts';
import type { CheckReport } from '../sandbox/protocol.ts';
import { CpuShares } from './cpu-shares.ts';
import { DirectoryWatcher } from '../../fs/directory-watcher.ts';
import { LocalPoller } from './local-poller.ts';
import { RefMonitor } from './ref-monitor.ts';
import { UrlProber } from './url-prober.ts';

const MIN_INTERVAL_MS = 50;
const MIN_FETCH_INTERVAL_MS = 5000;
const MAX_SUBSCRIPTIONS_PER_WATCH = 512;

interface MonitoredWatch {
  agentId: string;
  /** The unsubscribe function of each observation, by observation key. */
  subscriptions: Map<string, () => void>;
  startedAt: number;
  lastNotifiedAt: number;
  intervalMs: number;
  throttleTimer?: NodeJS.Timeout | undefined;
  cancelAgainTimer?: (() => void) | undefined;
}

/** Monitors the paths, refs, ports, processes and URLs that each watch's last check read, and requests a check when one changes. */
export class ChangeMonitor implements Disposable {
  readonly #clock: Clock;
  readonly #requestCheck: (watchId: string) => void;
  readonly #directoryWatcher: DirectoryWatcher;
  readonly #localPoller: LocalPoller;
  readonly #refMonitor: RefMonitor;
  readonly #urlProber: UrlProber;
  readonly #cpuShares = new CpuShares();
  readonly #watches = new Map<string, MonitoredWatch>();
  #hasWarned = false;

  constructor(
    clock: Clock,
    log: Log,
    web: WebClient,
    localProber: LocalProber,
    requestCheck: (watchId: string) => void,
  ) {
    this.#urlProber = new UrlProber(clock, web);
    this.#localPoller = new LocalPoller(localProber);
    this.#clock = clock;
    this.#requestCheck = requestCheck;
    this.#directoryWatcher = new DirectoryWatcher((err) => {
      if (!this.#hasWarned)
        log.warn({ err }, 'cannot watch a directory; falling back to polling, which detects changes later');
      this.#hasWarned = true;
    });
    this.#refMonitor = new RefMonitor(this.#directoryWatcher);
  }

  get hasSubscriptions(): boolean {
    return this.#watches.size > 0;
  }

  has(watchId: string): boolean {
    return this.#watches.has(watchId);
  }

  /** Whether the watch's last check called `again()`, as a script does while it waits for a change to settle. */
  hasAgainTimer(watchId: string): boolean {
    return this.#watches.get(watchId)?.cancelAgainTimer !== undefined;
  }

  subscribe(watchId: string, agentId: string, { observations, requests, error, cpuMs }: CheckReport): void {
    const watch = this.#watches.getOrInsertComputed(watchId, (): MonitoredWatch => ({
      agentId,
      subscriptions: new Map(),
      startedAt: performance.now(),
      lastNotifiedAt: -Infinity,
      intervalMs: MIN_INTERVAL_MS,
    }));
    const { subscriptions } = watch;
    // A checkpoint that 0.1.0 stored may hold an observation with a `port`, which has no probe to repeat.
    const observationsByKey = new Map(
      observations
        .filter((observation) => (observation.kind === 'url' ? observation.request.probeMs : !('port' in observation)))
        .map((observation) => [getObservationKey(observation), observation]),
    );
    const hasFetched = observations.some((observation) => observation.kind === 'url');
    const onChange = (): void => this.#handleChange(watchId, watch, watch.intervalMs);
    // URL probes and `again()` timers are already rate-limited, so the minimum interval applies.
    const onTimer = (): void => this.#handleChange(watchId, watch, MIN_INTERVAL_MS);
    watch.intervalMs = hasFetched ? MIN_FETCH_INTERVAL_MS : MIN_INTERVAL_MS;
    this.#cpuShares.recordUsage(agentId, cpuMs);

    let hasNewPath = false;
    for (const [key, observation] of observationsByKey) {
      const isPath = 'path' in observation;
      const unsubscribePrevious = subscriptions.get(key);
      if (unsubscribePrevious && isPath) continue;
      // A ref, port, process or URL is resubscribed, so that the baseline is the value that this check observed.
      subscriptions.set(
        key,
        this.#subscribeToObservation(observation, watch, observation.kind === 'url' ? onTimer : onChange),
      );
      unsubscribePrevious?.();
      hasNewPath ||= isPath;
    }
    // A failed check may have stopped before it read every relevant path or URL.
    const keepsPrevious = error !== null && subscriptions.size <= MAX_SUBSCRIPTIONS_PER_WATCH;
    for (const [key, unsubscribe] of subscriptions) {
      if (observationsByKey.has(key) || (keepsPrevious && !key.startsWith('local'))) continue;
      unsubscribe();
      subscriptions.delete(key);
    }

    watch.cancelAgainTimer?.();
    const againMs = Math.max(requests.againMs ?? Infinity, hasFetched ? watch.intervalMs : 0);
    watch.cancelAgainTimer =
      againMs === Infinity ? undefined : this.#clock.setTimer(this.#clock.now() + againMs, onTimer);
    // A path may have changed between the check's read and this subscription.
    if (hasNewPath) onChange();
  }

  unsubscribe(watchId: string): void {
    const watch = this.#watches.get(watchId);
    if (!watch) return;
    this.#watches.delete(watchId);
    for (const unsubscribe of watch.subscriptions.values()) unsubscribe();
    watch.cancelAgainTimer?.();
    clearTimeout(watch.throttleTimer);
  }

  [Symbol.dispose](): void {
    for (const watchId of this.#watches.keys()) this.unsubscribe(watchId);
  }

  #subscribeToObservation(observation: Observation, watch: MonitoredWatch, onChange: () => void): () => void {
    // Listeners are keyed by identity, so each observation needs a distinct function to unsubscribe separately.
    const listener = (): void => onChange();
    if (observation.kind === 'url')
      return this.#urlProber.subscribe(observation.request, observation.fingerprint, listener);
    if (observation.kind === 'commit') return this.#refMonitor.subscribe(observation, listener);
    return observation.kind === 'local'
      ? this.#localPoller.subscribe(observation.probe, observation.fingerprint, watch.startedAt, listener)
      : this.#directoryWatcher.subscribe(observation.path, observation.top, observation.kind === 'refs', listener);
  }

  /** Reports the first change immediately, and coalesces the changes within the next `intervalMs` into one report. */
  #handleChange(watchId: string, watch: MonitoredWatch, intervalMs: number): void {
    if (watch.throttleTimer) return;
    const notify = (): void => {
      watch.throttleTimer = undefined;
      watch.lastNotifiedAt = performance.now();
      this.#requestCheck(watchId);
    };
    const delayMs = Math.max(
      watch.lastNotifiedAt + intervalMs - performance.now(),
      this.#cpuShares.getDelayMs(watch.agentId),
    );
    if (delayMs > 0) watch.throttleTimer = setTimeout(notify, Math.ceil(delayMs));
    else notify();
  }
}
