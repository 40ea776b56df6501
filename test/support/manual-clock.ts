import type { Clock } from '../../src/core/clock.ts';

/** A clock that changes only through `advance`. */
export class ManualClock implements Clock {
  #now: number;
  readonly #timers = new Set<{ timeMs: number; callback: () => void }>();

  constructor(now: number) {
    this.#now = now;
  }

  now(): number {
    return this.#now;
  }

  setTimer(timeMs: number, callback: () => void): () => void {
    const timer = { timeMs, callback };
    this.#timers.add(timer);
    if (timeMs <= this.#now) setImmediate(() => this.advance(0));
    return () => void this.#timers.delete(timer);
  }

  advance(ms: number): void {
    this.#now += ms;
    for (const timer of Array.from(this.#timers)) {
      if ((ms < 0 || timer.timeMs <= this.#now) && this.#timers.delete(timer)) timer.callback();
    }
  }
}
