import { FAILED_PROBE_FINGERPRINT, type LocalProbe, type LocalReading } from '../../contract/local-probe.ts';
import { toJson } from '../../core/json.ts';
import { isProcessRunning } from '../../core/processes.ts';
import { SocketCounter } from '../../core/socket-counter.ts';
import { isPortRefused } from '../../host/local/connect.ts';
import type { LocalProber } from '../../host/local/prober.ts';
import { getPollTiming, getTickMs, PRIORITY_POLL_COUNT, type PollClass } from './poll-timing.ts';

/** A probe would repeat the work of the check that a change has triggered. That check's subscription ends the pause. */
const PAUSE_AFTER_CHANGE_MS = 100;

const REFUSED_READINGS: LocalReading[] = ['refused', { status: null, error: 'refused' }];
const REFUSED_FINGERPRINTS = new Set<string>(REFUSED_READINGS.map((reading) => toJson(reading)));

interface Poll {
  probe: LocalProbe;
  pollClass: PollClass;
  /** The fingerprint that each listener's last check observed. */
  listeners: Map<() => void, string>;
  /** The start of the backoff: when the newest watch was set, or when the port began to accept connections. */
  startedAt: number;
  /** The value of the hint before the last probe. */
  hint: string | boolean | undefined;
  earliestProbeAt: number;
  latestProbeAt: number;
  isProbing: boolean;
  /** Starts the next probe of a poll that has no hint. */
  timer?: NodeJS.Timeout;
}

function classifyPoll({ kind }: LocalProbe, fingerprint: string): PollClass {
  if (kind === 'process') return kind;
  if (REFUSED_FINGERPRINTS.has(fingerprint)) return 'refused';
  return kind === 'get' ? kind : 'connect';
}

const hasHint = ({ pollClass }: Poll): boolean => pollClass === 'process' || pollClass === 'refused';

/**
 * Ports and processes have no change notification. One timer reads a cheap hint for each closed port and process: the
 * host's socket count, or whether a pid exists. A probe runs when its hint changes and at an interval, once for all of
 * its listeners.
 */
export class LocalPoller {
  readonly #prober: LocalProber;
  readonly #polls = new Map<string, Poll>();
  #socketCounter: SocketCounter | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(prober: LocalProber) {
    this.#prober = prober;
  }

  /** `watchStartedAt` is on the clock of `performance.now()`. Returns the unsubscribe function. */
  subscribe(probe: LocalProbe, fingerprint: string, watchStartedAt: number, listener: () => void): () => void {
    const key = toJson(probe);
    const pollClass = classifyPoll(probe, fingerprint);
    const poll = this.#polls.getOrInsertComputed(key, () => ({
      probe,
      pollClass,
      listeners: new Map(),
      startedAt: watchStartedAt,
      hint: undefined,
      earliestProbeAt: 0,
      latestProbeAt: 0,
      isProbing: false,
    }));
    const hasOpened = poll.pollClass === 'refused' && pollClass !== 'refused';
    poll.startedAt = hasOpened ? performance.now() : Math.max(poll.startedAt, watchStartedAt);
    poll.pollClass = pollClass;
    poll.listeners.set(listener, fingerprint);
    // The state may have changed between the check's read and this subscription.
    poll.hint = undefined;
    this.#scheduleProbe(poll);
    this.#socketCounter ??= new SocketCounter();
    this.#scheduleTick(0);

    return () => {
      poll.listeners.delete(listener);
      if (poll.listeners.size > 0) return;
      clearTimeout(poll.timer);
      this.#polls.delete(key);
      if (this.#polls.size > 0) return;
      clearTimeout(this.#timer);
      this.#socketCounter?.[Symbol.dispose]();
      this.#socketCounter = undefined;
    };
  }

  #scheduleTick(delayMs: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#runTick(), delayMs);
  }

  #runTick(): void {
    const now = performance.now();
    let socketCounts: string | undefined;
    let newestStartedAt = 0;
    let pollCount = 0;
    for (const poll of this.#polls.values()) {
      if (!hasHint(poll)) continue;
      const { probe } = poll;
      newestStartedAt = Math.max(newestStartedAt, poll.startedAt);
      pollCount++;
      if (poll.isProbing || now < poll.earliestProbeAt) continue;
      const hint =
        probe.kind === 'process'
          ? isProcessRunning(probe.pid)
          : (socketCounts ??= this.#socketCounter?.readCounts()?.join());
      if (hint !== undefined && hint === poll.hint && now < poll.latestProbeAt) continue;
      poll.hint = hint;
      void this.#runProbe(poll);
    }
    if (pollCount > 0) this.#scheduleTick(Math.round(getTickMs(now - newestStartedAt, pollCount)));
  }

  async #runProbe(poll: Poll): Promise<void> {
    if (poll.isProbing) return;
    poll.isProbing = true;
    const hasChanged = await this.#readChange(poll.probe, poll.pollClass).catch(
      () => (fingerprint: string) => fingerprint !== FAILED_PROBE_FINGERPRINT,
    );
    poll.isProbing = false;
    if (poll.listeners.size === 0) return;
    const outdatedListeners = [...poll.listeners].filter(([, fingerprint]) => hasChanged(fingerprint));
    this.#scheduleProbe(poll, outdatedListeners.length > 0 ? PAUSE_AFTER_CHANGE_MS : 0);
    for (const [listener] of outdatedListeners) listener();
  }

  /** Returns a function that tells whether a fingerprint is out of date. */
  async #readChange(probe: LocalProbe, pollClass: PollClass): Promise<(fingerprint: string) => boolean> {
    if (probe.kind !== 'process' && pollClass === 'refused') {
      // The check makes the full probe of a port that has opened, so making it here would only delay the notice.
      const isRefused = await isPortRefused(probe.port);
      return (fingerprint) => REFUSED_FINGERPRINTS.has(fingerprint) !== isRefused;
    }
    const currentFingerprint = toJson(await this.#prober.read(probe));
    return (fingerprint) => fingerprint !== currentFingerprint;
  }

  #scheduleProbe(poll: Poll, pauseMs = 0): void {
    const now = performance.now();
    const peers = [...this.#polls.values()].filter(({ pollClass }) => pollClass === poll.pollClass);
    const newerCount = peers.filter(({ startedAt }) => startedAt > poll.startedAt).length;
    const sharingCount = newerCount < PRIORITY_POLL_COUNT ? 0 : peers.length - PRIORITY_POLL_COUNT;
    const { minGapMs, maxGapMs } = getPollTiming(poll.pollClass, now - poll.startedAt, sharingCount);
    const delayMs = Math.round(Math.max(minGapMs, pauseMs));
    poll.earliestProbeAt = now + delayMs;
    poll.latestProbeAt = now + maxGapMs;
    clearTimeout(poll.timer);
    if (!hasHint(poll)) poll.timer = setTimeout(() => void this.#runProbe(poll), delayMs);
  }
}
