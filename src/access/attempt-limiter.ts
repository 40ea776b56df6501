import { Refusal } from '../contract/refusal.ts';
import type { Clock } from '../core/clock.ts';
import { describeDuration, MINUTE, SECOND } from '../core/duration.ts';

const MAX_ATTEMPTS_PER_MINUTE = 5;

/** Rate-limits passphrase attempts. An attempt counts from its start, so parallel attempts cannot exceed the limit. */
export class AttemptLimiter {
  readonly #clock: Clock;
  readonly #attempts = new Set<{ startedAt: number }>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Runs `authenticate`, which counts against the limit unless it resolves. */
  async runAttempt<T>(authenticate: () => Promise<T>): Promise<T> {
    const now = this.#clock.now();
    for (const previous of this.#attempts)
      if (Math.abs(now - previous.startedAt) >= MINUTE) this.#attempts.delete(previous);
    const [oldest] = this.#attempts;
    if (oldest && this.#attempts.size >= MAX_ATTEMPTS_PER_MINUTE) {
      const retryAfterMs = Math.max(oldest.startedAt + MINUTE - now, SECOND);
      const message = `Too many wrong passphrases. Try again in ${describeDuration(retryAfterMs)}.`;
      throw new Refusal('rate_limited', message, { retry_after_ms: retryAfterMs });
    }
    const entry = { startedAt: now };
    this.#attempts.add(entry);
    const result = await authenticate();
    this.#attempts.delete(entry);
    return result;
  }
}
