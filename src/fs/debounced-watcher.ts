import type { DirectoryWatcher } from './directory-watcher.ts';

/** Calls `onChange` once the watched paths have had no event for `delayMs`. */
export class DebouncedWatcher implements Disposable {
  readonly #directoryWatcher: DirectoryWatcher;
  readonly #delayMs: number;
  readonly #onChange: () => void;
  readonly #subscriptions = new DisposableStack();
  #timer: NodeJS.Timeout | undefined;

  constructor(directoryWatcher: DirectoryWatcher, delayMs: number, onChange: () => void) {
    this.#directoryWatcher = directoryWatcher;
    this.#delayMs = delayMs;
    this.#onChange = onChange;
  }

  watchPath(path: string, watchRoot: string, isRecursive: boolean): void {
    this.#subscriptions.defer(
      this.#directoryWatcher.subscribe(path, watchRoot, isRecursive, () => this.recordChange()),
    );
  }

  /** Restarts the delay, as a file event does. */
  recordChange(): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(this.#onChange, this.#delayMs);
  }

  [Symbol.dispose](): void {
    clearTimeout(this.#timer);
    this.#subscriptions.dispose();
  }
}
