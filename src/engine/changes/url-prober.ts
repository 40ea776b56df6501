import type { WebRequest } from '../../contract/web.ts';
import type { Clock } from '../../core/clock.ts';
import { MINUTE, SECOND } from '../../core/duration.ts';
import { toJson } from '../../core/json.ts';
import type { RateLimitQuota } from '../../forges/quota.ts';
import type { WebClient } from '../../host/net/web-client.ts';

interface Probe {
  /** The last response fingerprint of each listener. */
  listeners: Map<() => void, string>;
  quota?: RateLimitQuota | undefined;
  cancel?: () => void;
}

/** Revalidates each URL once per probe period, regardless of the number of listeners. */
export class UrlProber {
  readonly #clock: Clock;
  readonly #web: WebClient;
  readonly #probes = new Map<string, Probe>();

  constructor(clock: Clock, web: WebClient) {
    this.#clock = clock;
    this.#web = web;
  }

  /** Returns the unsubscribe function. */
  subscribe(request: WebRequest, fingerprint: string, listener: () => void): () => void {
    const key = toJson(request);
    const probe = this.#probes.getOrInsertComputed(key, (): Probe => ({ listeners: new Map() }));
    probe.listeners.set(listener, fingerprint);
    if (probe.listeners.size === 1) void this.#runProbe(request, probe);
    return () => {
      probe.listeners.delete(listener);
      if (probe.listeners.size > 0) return;
      this.#probes.delete(key);
      probe.cancel?.();
      assignQuota(probe, undefined);
    };
  }

  async #runProbe(request: WebRequest, probe: Probe): Promise<void> {
    for (let earliestAt = 0; probe.listeners.size > 0; earliestAt = this.#clock.now() + SECOND) {
      const schedule = await this.#web.getProbeSchedule(request).catch(() => undefined);
      if (probe.listeners.size === 0) return;
      assignQuota(probe, schedule?.quota);
      await new Promise<void>((resolve) => {
        const cancelTimer = this.#clock.setTimer(
          Math.max(schedule?.dueAt ?? this.#clock.now() + MINUTE, earliestAt),
          resolve,
        );
        probe.cancel = () => {
          cancelTimer();
          resolve();
        };
      });
      const reply = probe.listeners.size > 0 ? await this.#web.read(request).catch(() => undefined) : undefined;
      // A failed request is not a change. Scheduled checks report a persistent failure.
      if (!reply || reply.status >= 500) continue;
      for (const [listener, lastFingerprint] of probe.listeners) {
        if (lastFingerprint === reply.fingerprint) continue;
        probe.listeners.set(listener, reply.fingerprint);
        listener();
      }
    }
  }
}

function assignQuota(probe: Probe, quota: RateLimitQuota | undefined): void {
  if (probe.quota) probe.quota.probedUrlCount--;
  if (quota) quota.probedUrlCount++;
  probe.quota = quota;
}
