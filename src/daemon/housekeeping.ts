import type { Clock } from '../core/clock.ts';
import type { Component } from '../core/component.ts';
import { HOUR, MINUTE } from '../core/duration.ts';
import { ScheduledTask } from '../core/scheduled-task.ts';
import type { Runtime } from '../store/runtime.ts';
import type { Tx } from '../store/store.ts';

type Pruner = (tx: Tx, now: number) => Promise<void>;

/** Runs `pruners` five minutes after startup, and then hourly. */
export class Housekeeping implements Component {
  readonly #clock: Clock;
  readonly #task: ScheduledTask;

  constructor({ store, clock, log }: Runtime, pruners: Pruner[]) {
    this.#clock = clock;
    this.#task = new ScheduledTask(
      clock,
      async () => {
        for (const prune of pruners) await store.write((tx) => prune(tx, clock.now()));
        this.#task.scheduleNoLaterThan(clock.now() + HOUR);
      },
      (err) => log.error({ err }, 'old records could not be pruned; retrying'),
    );
  }

  start(): void {
    this.#task.scheduleNoLaterThan(this.#clock.now() + 5 * MINUTE);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#task[Symbol.asyncDispose]();
  }
}
