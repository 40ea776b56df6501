import type { Component } from '../../core/component.ts';
import { SerialTask } from '../../core/serial-task.ts';
import { endOutOfBoundsWatches } from '../../watches/bounds/end-out-of-bounds.ts';
import type { WatchDependencies } from '../../watches/dependencies.ts';
import { assignStoredRoots } from './assign-stored-roots.ts';

/** Applies the directory bounds to this daemon's watches at start-up, and when another daemon changes them. */
export class BoundsEnforcer implements Component {
  readonly #dependencies: WatchDependencies;
  readonly #task: SerialTask;

  constructor(dependencies: WatchDependencies) {
    const { store, log } = dependencies;
    this.#dependencies = dependencies;
    this.#task = new SerialTask(
      async () => {
        await store.write((tx) => endOutOfBoundsWatches(tx, dependencies));
      },
      (err) => log.error({ err }, 'out-of-bounds watches could not be ended; retrying'),
    );
  }

  /** Must finish before the engine starts, so that no check runs with bounds that are not migrated. */
  async start(): Promise<void> {
    const { store, policies } = this.#dependencies;
    await store.write(async (tx) => {
      await assignStoredRoots(tx, policies);
      await endOutOfBoundsWatches(tx, this.#dependencies);
    });
    store.on('boundsChanged', () => this.#task.request());
    store.on('resync', () => this.#task.request());
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#task[Symbol.asyncDispose]();
  }
}
