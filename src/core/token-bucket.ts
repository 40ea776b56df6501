/**
 * The arithmetic of a token bucket. The caller stores the bucket's only state, `fullAt`: the time at which it will be
 * full again. Capacity and cost are expressed as refill time, in the same unit as `fullAt` and `now`.
 */
export class TokenBucketPolicy {
  readonly #capacity: number;
  readonly #maxRefillTime: number;

  /** By default a bucket refills within `capacity` even if the clock is set back. A larger `maxRefillTime` allows debt. */
  constructor(capacity: number, maxRefillTime = capacity) {
    this.#capacity = capacity;
    this.#maxRefillTime = maxRefillTime;
  }

  /** The amount that can be spent at `now`. Negative while the bucket is in debt. */
  getBalance(fullAt: number, now: number): number {
    return this.#capacity - this.#getRefillTime(fullAt, now);
  }

  /** The time until the balance reaches `cost`, or 0 if it already has. */
  getDelay(fullAt: number, now: number, cost: number): number {
    return Math.max(cost - this.getBalance(fullAt, now), 0);
  }

  /** Returns the new `fullAt`. Does not check the balance. */
  spend(fullAt: number, now: number, cost: number): number {
    return now + this.#getRefillTime(fullAt, now) + cost;
  }

  #getRefillTime(fullAt: number, now: number): number {
    return Math.min(Math.max(fullAt - now, 0), this.#maxRefillTime);
  }
}
