import type { Handlers } from '../contract/operations/index.ts';
import { generateId } from '../core/digest.ts';
import { Waiters } from '../core/waiters.ts';
import type { Store } from '../store/store.ts';

/** Lets the Hub long-poll for the next commit. Marks from different daemon processes are never equal. */
export class ChangeFeed {
  readonly #store: Store;
  readonly #waiters = new Waiters();
  readonly #instanceId = generateId('mark', 8);
  #commitCount = 0;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Subscribes to the store signals that advance the mark. */
  start(): void {
    for (const signalName of ['changed', 'resync'] as const) {
      this.#store.on(signalName, () => {
        this.#commitCount++;
        this.#waiters.wake('');
      });
    }
  }

  createHandlers(): Pick<Handlers, 'changes.wait'> {
    return {
      'changes.wait': async ({ after, timeout_ms }, { signal }) => {
        if (after === this.#mark) await this.#waiters.start('', timeout_ms, signal()).done;
        return { mark: this.#mark };
      },
    };
  }

  get #mark(): string {
    return `${this.#instanceId}.${this.#commitCount}`;
  }
}
