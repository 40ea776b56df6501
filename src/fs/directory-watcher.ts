import { lstatSync, readdirSync, watch, type FSWatcher } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { isFileNotFoundError } from '../core/errors.ts';
import { PathPoller } from './path-poller.ts';

/** `changedPath` is set if the OS named the entry of a directory that changed. */
type Listener = (changedPath?: string) => void;
type WatchFunction = (path: string, onEvent: (event: string, name: string | null) => void) => FSWatcher;

/** A subscribed path, or one of its ancestor directories. */
interface WatchNode {
  path: string;
  children: Map<string, WatchNode>;
  listeners: Set<Listener>;
  /** Set for a tree of git refs, whose subdirectories are discovered by listing. */
  isRecursive: boolean;
  /** `polling` if the OS could not provide a watcher. The directory and its children are then polled. */
  watcher: FSWatcher | 'polling' | undefined;
  stopPolling?: (() => void) | undefined;
}

const createNode = (path: string, isRecursive = false, listeners = new Set<Listener>()): WatchNode => ({
  path,
  children: new Map(),
  listeners,
  isRecursive,
  watcher: undefined,
});

/**
 * Reports changes to paths, with one OS watcher per ancestor directory. Watching the ancestors detects a file that is
 * replaced, and directories that are created later.
 */
export class DirectoryWatcher {
  readonly #roots = new Map<string, WatchNode>();
  readonly #onWatchError: (error: unknown) => void;
  readonly #watch: WatchFunction;
  readonly #isLossy: boolean;
  readonly #poller = new PathPoller();

  /**
   * `isLossy` is for macOS, which drops events for all directories while any watcher opens or closes, reports file
   * names in their on-disk form, and reports an append to a directory's watcher only when the writer closes the file.
   */
  constructor(
    onWatchError: (error: unknown) => void,
    systemWatch: WatchFunction = watch,
    isLossy = process.platform === 'darwin',
  ) {
    this.#isLossy = isLossy;
    this.#onWatchError = onWatchError;
    this.#watch = systemWatch;
  }

  /** Returns a function that unsubscribes. */
  subscribe(path: string, watchRoot: string, isRecursive: boolean, listener: Listener): () => void {
    const segments = relative(watchRoot, path).split('/').filter(Boolean);
    // The trailing slash gives a recursive subscription a different node from a non-recursive one on the same path.
    const keys = segments.map((segment, index) =>
      isRecursive && index === segments.length - 1 ? `${segment}/` : segment,
    );
    let node = this.#roots.getOrInsertComputed(watchRoot, () => createNode(watchRoot));
    const nodeChain = [node];
    for (const key of keys) {
      const childPath = join(node.path, key).replace(/\/$/, '');
      node = node.children.getOrInsertComputed(key, () => createNode(childPath, key.endsWith('/')));
      nodeChain.push(node);
    }
    for (const [index, chainNode] of nodeChain.entries()) {
      if (nodeChain[index - 1]?.watcher === 'polling') this.#startPolling(chainNode);
      if (!chainNode.watcher) this.#startWatching(chainNode);
    }
    node.listeners.add(listener);

    return () => {
      node.listeners.delete(listener);
      for (let index = nodeChain.length - 1; index >= 0; index--) {
        const chainNode = nodeChain[index];
        if (!chainNode || chainNode.listeners.size > 0 || (chainNode.children.size > 0 && !chainNode.isRecursive))
          return;
        this.#stopWatching(chainNode);
        (nodeChain[index - 1]?.children ?? this.#roots).delete(keys[index - 1] ?? watchRoot);
      }
    };
  }

  #startWatching(node: WatchNode): void {
    try {
      const stats = lstatSync(node.path, { throwIfNoEntry: false });
      // The parent of a root is not watched, so only polling can detect that the root is recreated.
      if (!stats && this.#roots.get(node.path) === node) this.#startPolling(node);
      const shouldWatch = stats?.isDirectory() === true || (this.#isLossy && !node.isRecursive);
      if (shouldWatch && this.#isLossy) this.#startPolling(node);
      if (!shouldWatch || !(stats?.isDirectory() || stats?.isFile())) return;
      node.watcher = this.#createWatcher(node);
      if (!node.isRecursive) return;
      for (const directoryEntry of readdirSync(node.path, { withFileTypes: true }))
        if (directoryEntry.isDirectory()) this.#watchSubdirectory(node, directoryEntry.name);
    } catch (error) {
      if (!isFileNotFoundError(error)) this.#onWatchError(error);
    }
  }

  #createWatcher(node: WatchNode): WatchNode['watcher'] {
    try {
      return this.#watch(node.path, (event, name) => this.#handleEvent(node, event, name)).on('error', (error) => {
        // macOS reports a failure to watch asynchronously, after `watch` has returned.
        node.watcher = this.#fallBackToPolling(node, error);
        for (const affectedNode of [node, ...node.children.values()])
          affectedNode.listeners.forEach((listener) => listener());
      });
    } catch (error) {
      if (isFileNotFoundError(error)) throw error;
      return this.#fallBackToPolling(node, error);
    }
  }

  #fallBackToPolling(node: WatchNode, error: unknown): 'polling' {
    this.#onWatchError(error);
    for (const affectedNode of [node, ...node.children.values()]) this.#startPolling(affectedNode);
    return 'polling';
  }

  #startPolling(node: WatchNode): void {
    node.stopPolling ??= this.#poller.subscribe(node.path, (wasReplaced) => {
      if (wasReplaced || node.isRecursive) this.#handleReplacement(node);
      else for (const listener of node.listeners) listener();
    });
  }

  #watchSubdirectory(parent: WatchNode, name: string): void {
    const childNode = createNode(join(parent.path, name), true, parent.listeners);
    this.#startWatching(childNode);
    if (childNode.watcher) parent.children.set(name, childNode);
    else this.#stopWatching(childNode);
  }

  #stopWatching(node: WatchNode): void {
    if (node.watcher !== 'polling') node.watcher?.close();
    node.stopPolling?.();
    node.watcher = node.stopPolling = undefined;
    for (const child of node.children.values()) this.#stopWatching(child);
    if (node.isRecursive) node.children.clear();
  }

  #handleEvent(directory: WatchNode, event: string, name: string | null): void {
    if (name === null) return this.#handleReplacement(directory);
    if (directory.isRecursive) {
      if (name.endsWith('.lock')) return;
      const childNode = directory.children.get(name);
      if (childNode) this.#stopWatching(childNode);
      directory.children.delete(name);
      this.#watchSubdirectory(directory, name);
    } else {
      for (const child of [directory.children.get(name), directory.children.get(`${name}/`)]) {
        if (child && event === 'rename') this.#handleReplacement(child);
        else child?.listeners.forEach((listener) => listener());
      }
      // The parent of a root is not watched, but a deleted directory emits an event on its own watcher.
      if (this.#roots.get(directory.path) === directory && join(dirname(directory.path), name) === directory.path)
        this.#handleReplacement(directory);
    }
    for (const listener of directory.listeners) listener(join(directory.path, name));
  }

  /** Recreates the watchers, because an OS watcher is bound to an inode and not to a path. */
  #handleReplacement(node: WatchNode): void {
    const wasPolled = node.stopPolling !== undefined;
    this.#stopWatching(node);
    // The parent directory may have no watcher.
    if (wasPolled) this.#startPolling(node);
    const restartWatching = (affectedNode: WatchNode): void => {
      this.#startWatching(affectedNode);
      if (!affectedNode.isRecursive) affectedNode.children.forEach(restartWatching);
      for (const listener of affectedNode.listeners) listener();
    };
    restartWatching(node);
  }
}
