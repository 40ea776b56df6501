import type { Clock } from './clock.ts';
import { DeadlineTimer } from './deadline-timer.ts';
import { SerialTask } from './serial-task.ts';

/** A `SerialTask` whose next pass can also be requested for a later time. */
export class ScheduledTask extends SerialTask {
  readonly #timer: DeadlineTimer;

  constructor(clock: Clock, runPass: () => Promise<void>, onError: (error: unknown) => void) {
    super(runPass, onError);
    this.#timer = new DeadlineTimer(clock, () => this.request());
  }

  /** Requests a pass at `timeMs`. Only the earliest pending time is kept, so each pass must schedule the next. */
  scheduleNoLaterThan(timeMs: number): void {
    this.#timer.scheduleNoLaterThan(timeMs);
  }

  override [Symbol.asyncDispose](): Promise<void> {
    this.#timer[Symbol.dispose]();
    return super[Symbol.asyncDispose]();
  }
}
