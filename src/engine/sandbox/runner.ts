import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { CallError } from '../../host/call-error.ts';
import { Execution, type WorkerContext } from './execution.ts';
import { Guest, createImageCache } from './guest.ts';
import { FAILURES } from './limits.ts';
import {
  WATCHDOG_REQUEST_ID_INDEX,
  WATCHDOG_SLICE_COUNT_INDEX,
  type SandboxRequest,
  type MessageFromWorker,
  type MainThreadResponse,
  type MainThreadRequest,
  type MainThreadResult,
  type CheckReport,
  type MessageToWorker,
  type WorkerSettings,
} from './protocol.ts';

const MAX_GUESTS = 4;

/** A new worker compiles QuickJS lazily, so its first checks get extra CPU budget. */
const WARM_UP_CHECK_COUNT = 3;
const WARM_UP_BUDGET_MS = 150;

/** Maximum time that a report is buffered before its batch is posted to the main thread. */
const REPORT_INTERVAL_MS = 4;

type QueuedRequest = { request: SandboxRequest; script: string };

/** Runs checks on a worker thread, with a pool of at most `MAX_GUESTS` guests. */
export class CheckRunner implements WorkerContext {
  readonly forbidden: readonly string[];
  readonly #settings: WorkerSettings;
  readonly #send: (message: MessageFromWorker) => void;
  readonly #images = createImageCache();
  readonly #executions = new Map<number, Execution>();
  readonly #pendingCalls = new Map<number, (response: MainThreadResponse) => void>();
  readonly #idleGuests: Guest[] = [];
  /** Waiting executions that still hold a guest, oldest first. */
  readonly #waitingGuests = new Map<Execution, Guest>();
  readonly #resumedExecutions = new Set<Execution>();
  /** Requests that have not started, oldest first. Creating each execution only at its start reduces GC work. */
  readonly #urgentQueue = new Map<number, QueuedRequest>();
  readonly #normalQueue = new Map<number, QueuedRequest>();
  #progress = { startedCount: 0, reports: [] as CheckReport[], demotedIds: [] as number[] };
  #lastCallId = 0;
  #finishedCheckCount = 0;
  #clockOffsetMs = 0;
  #isDraining = false;

  constructor(settings: WorkerSettings, send: (message: MessageFromWorker) => void) {
    this.forbidden = settings.forbidden;
    this.#settings = settings;
    this.#send = send;
  }

  get budgetMs(): number {
    return this.#settings.budgetMs + (this.#finishedCheckCount < WARM_UP_CHECK_COUNT ? WARM_UP_BUDGET_MS : 0);
  }

  receive(message: MessageToWorker): void {
    if (message.kind === 'cancel') {
      const queued = this.#urgentQueue.get(message.id) ?? this.#normalQueue.get(message.id);
      if (queued) queued.request.cancellation = message.cancellation;
      return this.#executions.get(message.id)?.cancel(message.cancellation);
    }
    if (message.kind === 'response') return this.#pendingCalls.get(message.callId)?.(message.response);
    this.#clockOffsetMs = message.clockOffsetMs;
    for (const request of message.requests)
      (request.isUrgent ? this.#urgentQueue : this.#normalQueue).set(request.id, {
        request,
        script: message.scripts.get(request.scriptKey) ?? '',
      });
    void this.#drainQueues();
  }

  now(): number {
    return Date.now() + this.#clockOffsetMs;
  }

  runUnderWatchdog<T>(requestId: number, work: () => T): T {
    const { watchdogState } = this.#settings;
    if (Atomics.load(watchdogState, WATCHDOG_REQUEST_ID_INDEX) !== 0) return work();
    Atomics.add(watchdogState, WATCHDOG_SLICE_COUNT_INDEX, 1);
    Atomics.store(watchdogState, WATCHDOG_REQUEST_ID_INDEX, requestId);
    try {
      return work();
    } finally {
      Atomics.store(watchdogState, WATCHDOG_REQUEST_ID_INDEX, 0);
    }
  }

  callMainThread(id: number, request: MainThreadRequest): Promise<MainThreadResult> {
    const callId = ++this.#lastCallId;
    this.#send({ kind: 'request', callId, id, request });
    return new Promise((resolve, reject) => {
      this.#pendingCalls.set(callId, (response) => {
        this.#pendingCalls.delete(callId);
        if ('value' in response) resolve(response.value);
        else reject(new CallError(response.error.code, response.error.message));
      });
    });
  }

  resume(execution: Execution): void {
    if (!this.#executions.has(execution.request.id)) return;
    this.#resumedExecutions.add(execution);
    void this.#drainQueues();
  }

  async #drainQueues(): Promise<void> {
    if (this.#isDraining) return;
    this.#isDraining = true;
    let reportedAt = performance.now();
    while (this.#resumedExecutions.size + this.#urgentQueue.size + this.#normalQueue.size > 0) {
      // Most waits end within one event-loop iteration, and reusing a guest is cheaper than creating or evicting one.
      if (this.#resumedExecutions.size === 0 && this.#idleGuests.length === 0 && this.#waitingGuests.size > 0)
        await yieldToEventLoop();
      const execution = this.#takeNextExecution();
      if (execution) await this.#advanceExecution(execution);
      if (performance.now() - reportedAt < REPORT_INTERVAL_MS) continue;
      this.#sendProgress();
      await yieldToEventLoop();
      reportedAt = performance.now();
    }
    this.#isDraining = false;
    this.#sendProgress();
  }

  #takeNextExecution(): Execution | undefined {
    const [resumed] = this.#resumedExecutions;
    if (resumed) return resumed;
    const queue = this.#urgentQueue.size > 0 ? this.#urgentQueue : this.#normalQueue;
    const [next] = queue.values();
    if (!next) return undefined;
    const { request, script } = next;
    const execution = new Execution(request, { key: request.scriptKey, text: script }, this);
    queue.delete(request.id);
    this.#executions.set(request.id, execution);
    this.#progress.startedCount++;
    return execution;
  }

  async #advanceExecution(execution: Execution): Promise<void> {
    const retainedGuest = this.#waitingGuests.get(execution);
    this.#waitingGuests.delete(execution);
    const guest = retainedGuest ?? this.#idleGuests.pop() ?? (await this.#createOrEvictGuest());
    const isFinished = execution.failure !== undefined || execution.advance(guest, !retainedGuest);
    this.#resumedExecutions.delete(execution);
    if (!isFinished) return void this.#waitingGuests.set(execution, guest);

    this.#executions.delete(execution.request.id);
    this.#finishedCheckCount++;
    const report = execution.finish();
    if (execution.request.batchedTriggers && !execution.request.checkpoint && !retainedGuest)
      report.batchedReports = this.#runBatchedChecks(execution, report, guest);
    if (guest.isReusable) this.#idleGuests.push(guest);
    if (report.error === FAILURES.cpu && this.#settings.shouldDemoteOverBudget) this.#demoteCostGroup(execution);
    else this.#progress.reports.push(report);
  }

  /** Each batched check starts from a pristine heap, with the `kv` entries of the previous check. */
  #runBatchedChecks({ request, script }: Execution, firstReport: CheckReport, guest: Guest): CheckReport[] {
    const reports: CheckReport[] = [];
    let lastReport = firstReport;
    let cpuMs = 0;
    for (const trigger of request.batchedTriggers ?? []) {
      const hasEndedOrResolved = lastReport.requests.end ?? lastReport.requests.resolution;
      if (lastReport.error || hasEndedOrResolved || !guest.isReusable) break;
      cpuMs += lastReport.cpuMs;
      if (cpuMs > REPORT_INTERVAL_MS) break;
      Object.assign(request, { trigger, kv: lastReport.kv ?? request.kv });
      const execution = new Execution(request, script, this, true);
      execution.advance(guest, true);
      lastReport = execution.finish();
      if (!lastReport.error) reports.push(lastReport);
    }
    return reports;
  }

  async #createOrEvictGuest(): Promise<Guest> {
    const [oldest] = this.#waitingGuests;
    if (!oldest || this.#waitingGuests.size < MAX_GUESTS) return Guest.create(this.#images);
    this.#waitingGuests.delete(oldest[0]);
    return oldest[1];
  }

  /** Also demotes the queued requests of the same cost group, which would each exhaust the budget and delay others. */
  #demoteCostGroup({ request }: Execution): void {
    const sameGroupIds: number[] = [];
    for (const queue of [this.#urgentQueue, this.#normalQueue]) {
      for (const [id, queued] of queue) {
        if (queued.request.costGroup !== request.costGroup) continue;
        queue.delete(id);
        sameGroupIds.push(id);
      }
    }
    this.#progress.startedCount += sameGroupIds.length;
    this.#progress.demotedIds.push(request.id, ...sameGroupIds);
  }

  #sendProgress(): void {
    const { startedCount, reports, demotedIds } = this.#progress;
    if (startedCount + reports.length + demotedIds.length === 0) return;
    this.#send({ kind: 'progress', startedCount, reports, demotedIds });
    this.#progress = { startedCount: 0, reports: [], demotedIds: [] };
  }
}
