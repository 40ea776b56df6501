import { watch, type FSWatcher } from 'node:fs';
import { basename } from 'node:path';
import type { Home } from '../../client/home.ts';
import { ReportQueue, type CallFactory, type Report } from '../../client/report-queue.ts';
import { SECOND } from '../../core/duration.ts';
import type { Log } from '../../core/log.ts';

/** Used only while the directory cannot be watched. */
const POLL_INTERVAL_MS = 100;
const RETRY_DELAY_MS = SECOND;

/** Applies the reports that hooks queue in the home. */
export class ReportReader implements AsyncDisposable {
  readonly #log: Log;
  readonly #onApplied: (report: Report) => void;
  readonly #queue: ReportQueue;
  /** Resolves to undefined if the daemon stops before it has started. */
  readonly #callFactory = Promise.withResolvers<CallFactory | undefined>();
  #isDisposed = false;
  #watcher: FSWatcher | undefined;
  #pollTimer: NodeJS.Timeout | undefined;
  #retryTimer: NodeJS.Timeout | undefined;
  #drainResult: Promise<void> | undefined;

  constructor(home: Home, log: Log, onApplied: (report: Report) => void) {
    this.#log = log;
    this.#onApplied = onApplied;
    this.#queue = new ReportQueue(home);
  }

  /** `createCall` authenticates a report's token. */
  start(createCall: CallFactory): void {
    this.#callFactory.resolve(createCall);
    this.#queue.createDirectory();
    this.#watchDirectory();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#isDisposed = true;
    this.#callFactory.resolve(undefined);
    this.#watcher?.close();
    clearTimeout(this.#pollTimer);
    clearTimeout(this.#retryTimer);
    await this.#drainResult?.catch(() => undefined);
  }

  /** Resolves once the queue is empty, and rejects if a report cannot be applied now. */
  async flush(): Promise<void> {
    this.#queue.markReceived();
    while (this.#queue.list().length > 0)
      await (this.#drainResult ??= this.#drain().finally(() => (this.#drainResult = undefined)));
  }

  async #drain(): Promise<void> {
    const createCall = await this.#callFactory.promise;
    await this.#queue.drain((token, session) => {
      if (!createCall || this.#isDisposed) throw new Error('The daemon is stopping.');
      return createCall(token, session);
    }, this.#onApplied);
  }

  #scan(): void {
    this.flush().catch((err: unknown) => {
      if (this.#isDisposed || this.#retryTimer) return;
      this.#log.warn({ err }, 'a report of a hook could not be applied; retrying');
      this.#retryTimer = setTimeout(() => {
        this.#retryTimer = undefined;
        this.#scan();
      }, RETRY_DELAY_MS);
    });
  }

  #watchDirectory(): void {
    const { directory } = this.#queue;
    const scheduleRestart = (): void => {
      this.#watcher?.close();
      clearTimeout(this.#pollTimer);
      this.#pollTimer = setTimeout(() => this.#watchDirectory(), POLL_INTERVAL_MS);
    };
    try {
      this.#watcher = watch(directory, (_event, fileName) => {
        // The directory itself has been deleted or moved. The next hook creates another.
        if (fileName === basename(directory)) scheduleRestart();
        else if (fileName?.endsWith('.new') ?? true) this.#scan();
      }).on('error', scheduleRestart);
    } catch {
      scheduleRestart();
    }
    this.#scan();
  }
}
