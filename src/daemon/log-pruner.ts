import type { Component } from '../core/component.ts';
import { HOUR, SECOND } from '../core/duration.ts';
import { pruneLogs } from '../core/prune-logs.ts';
import { ScheduledTask } from '../core/scheduled-task.ts';
import type { Runtime } from '../store/runtime.ts';
import { pruneCommands } from '../watches/commands/executions.ts';
import { listRunningCommandLogs } from '../watches/commands/running-commands.ts';

/** Commands that finish within this time share one scan of the directory. */
const SCAN_DELAY_MS = 10 * SECOND;

/** Deletes old `heed exec` records, and old logs under `directory`: at start, hourly, and after a command ends. */
export class LogPruner implements Component {
  readonly #runtime: Runtime;
  readonly #task: ScheduledTask;

  constructor(runtime: Runtime, directory: string) {
    const { store, clock, log } = runtime;
    this.#runtime = runtime;
    this.#task = new ScheduledTask(
      clock,
      async () => {
        await pruneLogs(directory, {
          now: clock.now(),
          listRunningLogs: () => store.read(listRunningCommandLogs),
          onError: (err, path) => log.warn({ err, path }, 'a command log could not be deleted'),
        });
        await store.write((tx) => pruneCommands(tx, clock.now()));
        this.#task.scheduleNoLaterThan(clock.now() + HOUR);
      },
      (err) => log.error({ err }, 'command logs could not be pruned; retrying'),
    );
  }

  start(): void {
    const { store, clock } = this.#runtime;
    store.on('commandFinished', () => this.#task.scheduleNoLaterThan(clock.now() + SCAN_DELAY_MS));
    this.#task.request();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#task[Symbol.asyncDispose]();
  }
}
