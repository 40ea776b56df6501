import type { Worker } from 'node:worker_threads';
import type { Cancellation } from '../../contract/journal.ts';
import { getErrorMessage } from '../../core/errors.ts';
import {
  WATCHDOG_REQUEST_ID_INDEX,
  WATCHDOG_SLICE_COUNT_INDEX,
  type SandboxRequest,
  type MessageFromWorker,
  type MainThreadResponse,
  type MainThreadRequest,
  type CheckReport,
  type MessageToWorker,
  type WorkerSettings,
} from './protocol.ts';
import { CpuStopwatch } from './stopwatch.ts';
import { saveWorkerBytecode, startSandboxThread } from './worker-code.ts';

const WATCHDOG_INTERVAL_MS = 50;
/** A time slice that is blocked in a system call, as on a dead network drive, uses no CPU and needs its own limit. */
const MAX_BLOCKED_INTERVALS = 200;
const IDLE_TIMEOUT_MS = 10_000;

/** A hung worker cannot report its own thread's CPU usage. */
const getProcessCpuUsage = () => process.cpuUsage();

/** Deep recursion in a built-in uses far more of the thread's stack than of the guest's. */
const WORKER_LIMITS = { stackSizeMb: 32, maxYoungGenerationSizeMb: 6 };

export interface SandboxWorkerSettings extends Omit<WorkerSettings, 'watchdogState'> {
  /** The interrupt handler misses long built-in calls, so the worker is terminated when a time slice exceeds this. */
  hangTimeoutMs: number;
  /** Called after `IDLE_TIMEOUT_MS` without requests. If it returns false, the worker is terminated. */
  shouldKeepWarm(): boolean;
}

export interface SandboxWorkerListener {
  onProgress(reports: CheckReport[], demotedIds: number[]): void;
  onRequest(id: number, request: MainThreadRequest): Promise<MainThreadResponse>;
  /** The worker exited with the requests `ids` unfinished. `hungId` is the request that the watchdog detected. */
  onWorkerLost(ids: number[], hungId: number | undefined, cause: string): void;
}

/** One worker thread, started on demand and replaced when it hangs or dies. */
export class SandboxWorker {
  readonly #settings: SandboxWorkerSettings;
  readonly #listener: SandboxWorkerListener;
  readonly #requestIds = new Set<number>();
  #thread: { worker: Worker; watchdogState: Int32Array } | undefined;
  #watchdog: NodeJS.Timeout | undefined;
  #idleTimer: NodeJS.Timeout | undefined;

  /** The number of requests that were sent and have not started. */
  backlog = 0;

  constructor(settings: SandboxWorkerSettings, listener: SandboxWorkerListener) {
    this.#settings = settings;
    this.#listener = listener;
  }

  run(requests: SandboxRequest[], scripts: Map<string, string>, clockOffsetMs: number): void {
    if (requests.length === 0) return;
    for (const { id } of requests) this.#requestIds.add(id);
    try {
      this.#thread ??= this.#spawnWorker();
    } catch (error) {
      // Reported asynchronously like any other worker failure, because the caller has yet to record these requests.
      return queueMicrotask(() => this.#handleWorkerLoss(undefined, getErrorMessage(error)));
    }
    this.backlog += requests.length;
    this.#postMessage({ kind: 'run', requests, scripts, clockOffsetMs });
    this.#watchdog ??= this.#startWatchdog(this.#thread.watchdogState);
  }

  cancel(id: number, cancellation: Cancellation): void {
    if (this.#requestIds.has(id)) this.#postMessage({ kind: 'cancel', id, cancellation });
  }

  /** Terminates the worker and discards its requests. */
  async terminateWorker(): Promise<void> {
    const worker = this.#thread?.worker;
    clearInterval(this.#watchdog);
    clearTimeout(this.#idleTimer);
    this.#thread = this.#watchdog = undefined;
    this.#requestIds.clear();
    this.backlog = 0;
    await worker?.terminate();
  }

  #postMessage(message: MessageToWorker): void {
    this.#thread?.worker.postMessage(message);
  }

  #spawnWorker() {
    const { budgetMs, shouldDemoteOverBudget, forbidden } = this.#settings;
    const watchdogState = new Int32Array(new SharedArrayBuffer(8));
    const workerData: WorkerSettings = { budgetMs, shouldDemoteOverBudget, forbidden, watchdogState };
    const worker = startSandboxThread({ workerData, resourceLimits: WORKER_LIMITS, execArgv: [] });
    const isCurrent = () => this.#thread?.worker === worker;
    worker.on('message', (message: MessageFromWorker) => isCurrent() && this.#handleMessage(message, worker));
    worker.on('error', (error) => isCurrent() && this.#handleWorkerLoss(undefined, getErrorMessage(error)));
    worker.on(
      'exit',
      (status) => isCurrent() && this.#handleWorkerLoss(undefined, `the worker exited with status ${status}`),
    );
    return { worker, watchdogState };
  }

  #handleMessage(message: MessageFromWorker, worker: Worker): void {
    if (message.kind === 'bytecode') return saveWorkerBytecode(message.bytecode);
    if (message.kind === 'request') {
      const { callId, id, request } = message;
      void this.#listener
        .onRequest(id, request)
        .then((response) => worker.postMessage({ kind: 'response', callId, response } satisfies MessageToWorker));
      return;
    }
    this.backlog -= message.startedCount;
    for (const { id } of message.reports) this.#requestIds.delete(id);
    for (const id of message.demotedIds) this.#requestIds.delete(id);
    this.#listener.onProgress(message.reports, message.demotedIds);
  }

  #startWatchdog(watchdogState: Int32Array): NodeJS.Timeout {
    clearTimeout(this.#idleTimer);
    let lastSliceCount = -1;
    let blockedIntervals = 0;
    let sliceStopwatch = new CpuStopwatch(getProcessCpuUsage);
    return setInterval(() => {
      if (this.#requestIds.size === 0) return this.#startIdleTimer();
      const requestId = Atomics.load(watchdogState, WATCHDOG_REQUEST_ID_INDEX);
      const sliceCount = Atomics.load(watchdogState, WATCHDOG_SLICE_COUNT_INDEX);
      blockedIntervals = requestId !== 0 && sliceCount === lastSliceCount ? blockedIntervals + 1 : 0;
      lastSliceCount = sliceCount;
      if (blockedIntervals === 0) sliceStopwatch = new CpuStopwatch(getProcessCpuUsage);
      else if (blockedIntervals > MAX_BLOCKED_INTERVALS || sliceStopwatch.exceeds(this.#settings.hangTimeoutMs))
        this.#handleWorkerLoss(requestId, 'the worker hung');
    }, WATCHDOG_INTERVAL_MS);
  }

  #startIdleTimer(): void {
    clearInterval(this.#watchdog);
    this.#watchdog = undefined;
    this.#idleTimer = setTimeout(() => this.#settings.shouldKeepWarm() || void this.terminateWorker(), IDLE_TIMEOUT_MS);
  }

  #handleWorkerLoss(hungId: number | undefined, cause: string): void {
    const ids = [...this.#requestIds];
    void this.terminateWorker();
    this.#listener.onWorkerLost(ids, hungId, cause);
  }
}
