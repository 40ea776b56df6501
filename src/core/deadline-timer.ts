import type { Clock } from './clock.ts';

/** A single timer for the earliest of many deadlines. `callback` must schedule the next deadline. */
export class DeadlineTimer implements Disposable {
  readonly #clock: Clock;
  readonly #callback: () => void;
  #timeMs = Infinity;
  #cancel: (() => void) | undefined;

  constructor(clock: Clock, callback: () => void) {
    this.#clock = clock;
    this.#callback = callback;
  }

  /** Sets the deadline to `timeMs`, unless an earlier deadline is pending. */
  scheduleNoLaterThan(timeMs: number): void {
    if (timeMs >= this.#timeMs) return;
    this.#cancel?.();
    this.#timeMs = timeMs;
    this.#cancel = this.#clock.setTimer(timeMs, () => {
      this.#timeMs = Infinity;
      this.#callback();
    });
  }

  /** Cancels the timer and ignores later calls to `scheduleNoLaterThan`. */
  [Symbol.dispose](): void {
    this.#cancel?.();
    this.#timeMs = -Infinity;
  }
}
