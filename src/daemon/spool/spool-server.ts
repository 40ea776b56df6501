import { lstatSync, mkdirSync, readdirSync, rmSync, watch, type FSWatcher } from 'node:fs';
import { join } from 'node:path';
import type { Home } from '../../client/home.ts';
import {
  findRequestDirectory,
  HEARTBEAT_INTERVAL_MS,
  isRequestId,
  POINTER_FILE,
  RESPONSE_DIRECTORY,
} from '../../client/spool/protocol.ts';
import type { Log } from '../../core/log.ts';
import { replaceFile } from '../../core/write-file.ts';
import { forwardRequest } from './forward-request.ts';
import { createRequestDirectory, tryDeleteRequestDirectory, tryDeleteRequestFile } from './request-directory.ts';

/** Counted rather than timed, so that suspending the machine cancels no request. */
const MAX_MISSED_HEARTBEATS = 10;
/** Each request holds two sockets. Further requests wait in the directory. */
const MAX_ACTIVE_REQUESTS = 256;
/** File events start a scan at once. The interval covers lost events, and a directory that cannot be watched. */
const IDLE_SCAN_INTERVAL_MS = 2000;

interface ActiveRequest {
  controller: AbortController;
  modifiedAt: number | undefined;
  missedHeartbeatCount: number;
}

/** Serves the request files of sandboxed clients. A request is active until its file is deleted. */
export class SpoolServer implements Disposable {
  readonly #home: Home;
  readonly #log: Log;
  readonly #activeRequests = new Map<string, ActiveRequest>();
  #url = '';
  #directory: string | undefined;
  #watcher: FSWatcher | undefined;
  #timer: NodeJS.Timeout | undefined;
  #hasLastScanFailed = false;

  constructor(home: Home, log: Log) {
    this.#home = home;
    this.#log = log;
  }

  /** `url` is the address of the daemon's HTTP server. */
  start(url: string): void {
    this.#url = url;
    const crashedDaemonDirectory = findRequestDirectory(this.#home);
    if (crashedDaemonDirectory) tryDeleteRequestDirectory(crashedDaemonDirectory);
    rmSync(this.#home.getPath(RESPONSE_DIRECTORY), { recursive: true, force: true });
    mkdirSync(this.#home.getPath(RESPONSE_DIRECTORY), { mode: 0o700 });
    this.#scan();
  }

  /** Responses remain until the next start, because their clients may not have read them yet. */
  [Symbol.dispose](): void {
    clearTimeout(this.#timer);
    for (const { controller } of this.#activeRequests.values()) controller.abort();
    this.#closeDirectory();
  }

  #closeDirectory(): void {
    this.#watcher?.close();
    if (this.#directory) tryDeleteRequestDirectory(this.#directory);
    this.#directory = undefined;
  }

  /** Replaces a directory that was deleted or is no longer private. A new name cannot be taken by another user first. */
  #ensureDirectory(): string {
    if (this.#directory && findRequestDirectory(this.#home) === this.#directory) return this.#directory;
    this.#closeDirectory();
    const directory = createRequestDirectory();
    this.#directory = directory;
    replaceFile(this.#home.getPath(POINTER_FILE), directory, { mode: 0o600 });
    this.#watcher = watch(directory, (event) => event === 'rename' && this.#scan());
    this.#watcher.on('error', (err) => this.#log.warn({ err }, 'the request directory cannot be watched'));
    return directory;
  }

  #scan(isTimerScan = false): void {
    const wasIdle = this.#activeRequests.size === 0;
    try {
      const directory = this.#ensureDirectory();
      if (isTimerScan) this.#deleteAbandonedRequests(directory);
      const ids = new Set(readdirSync(directory).filter(isRequestId));
      for (const id of this.#activeRequests.keys()) if (!ids.has(id)) this.#endRequest(id);
      for (const id of ids)
        if (!this.#activeRequests.has(id) && this.#activeRequests.size < MAX_ACTIVE_REQUESTS)
          void this.#serveRequest(directory, id);
      this.#hasLastScanFailed = false;
    } catch (err) {
      if (!this.#hasLastScanFailed) this.#log.warn({ err }, 'the request directory is unusable; retrying');
      this.#hasLastScanFailed = true;
    }
    // Restarting the timer at every file event would postpone the heartbeat checks indefinitely.
    if (!isTimerScan && !wasIdle) return;
    clearTimeout(this.#timer);
    const intervalMs = this.#activeRequests.size === 0 ? IDLE_SCAN_INTERVAL_MS : HEARTBEAT_INTERVAL_MS;
    this.#timer = setTimeout(() => this.#scan(true), intervalMs);
  }

  #deleteAbandonedRequests(directory: string): void {
    for (const [id, request] of this.#activeRequests) {
      const modifiedAt = lstatSync(join(directory, id), { throwIfNoEntry: false })?.mtimeMs;
      request.missedHeartbeatCount = modifiedAt === request.modifiedAt ? request.missedHeartbeatCount + 1 : 0;
      request.modifiedAt = modifiedAt;
      if (request.missedHeartbeatCount >= MAX_MISSED_HEARTBEATS) tryDeleteRequestFile(directory, id);
    }
  }

  async #serveRequest(directory: string, id: string): Promise<void> {
    const controller = new AbortController();
    this.#activeRequests.set(id, { controller, modifiedAt: undefined, missedHeartbeatCount: 0 });
    try {
      const response = await forwardRequest(this.#home, join(directory, id), this.#url, controller.signal);
      controller.signal.throwIfAborted();
      replaceFile(this.#home.getPath(RESPONSE_DIRECTORY, id), JSON.stringify(response), { mode: 0o600 });
    } catch {
      // The equivalent of closing a connection. The client reports it.
      tryDeleteRequestFile(directory, id);
    }
  }

  #endRequest(id: string): void {
    this.#activeRequests.get(id)?.controller.abort();
    this.#activeRequests.delete(id);
    rmSync(this.#home.getPath(RESPONSE_DIRECTORY, id), { force: true });
  }
}
