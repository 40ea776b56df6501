import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import type { AgentQuery, AgentReading } from '../../contract/agent-state.ts';
import type { CheckError } from '../../contract/check.ts';
import type { Cancellation } from '../../contract/journal.ts';
import type { LocalQuery, LocalReading } from '../../contract/local-probe.ts';
import type { WebReply, WebRequest } from '../../contract/web.ts';
import type { Clock } from '../../core/clock.ts';
import { getErrorMessage } from '../../core/errors.ts';
import { IoError } from '../../core/io-error.ts';
import { toJson } from '../../core/json.ts';
import { CallError } from '../../host/call-error.ts';
import { GitRunner } from '../../git/runner.ts';
import { SandboxWorker, type SandboxWorkerListener } from './sandbox-worker.ts';
import { CPU_LIMIT_MS, FAILURES } from './limits.ts';
import type { SandboxRequest, MainThreadResponse, MainThreadRequest, CheckReport, CheckpointData } from './protocol.ts';

const QUICK_BUDGET_MS = 50;
const MAX_WORKER_CRASHES = 3;
const MAX_CONCURRENT_IO_CALLS = 4;

/** A request, its script and its callbacks. */
export interface SandboxTask {
  request: SandboxRequest;
  script: string;
  /** Commits the check's journal and pending effects, or rejects with a `CallError`. */
  saveCheckpoint(data: CheckpointData): Promise<void>;
  onDone(report: CheckReport): void;
  /** Absent in a dry run. */
  fetch?(request: WebRequest): Promise<WebReply>;
  queryAgent?(query: AgentQuery): Promise<AgentReading>;
}

/** Limits one attempt's concurrent git, web and probe calls, so that a check with thousands cannot fill the shared queues. */
class IoQueue extends AbortController {
  readonly #limit = pLimit(MAX_CONCURRENT_IO_CALLS);

  run<T>(call: (signal: AbortSignal) => Promise<T>): Promise<T> {
    return this.#limit(() =>
      this.signal.aborted ? Promise.reject(new CallError('cancelled', 'the check has finished')) : call(this.signal),
    );
  }
}

interface RunningTask {
  task: SandboxTask;
  request: SandboxRequest;
  isSlow: boolean;
  workerCrashCount: number;
  ioQueue?: IoQueue | undefined;
}

export interface SandboxOptions {
  clock: Clock;
  forbidden: readonly string[];
  /** Whether a check may be requested at any time, so that the idle quick worker should keep running. */
  shouldKeepWarm(): boolean;
  /** Absent in a template test. */
  probe?(probe: LocalQuery): Promise<LocalReading>;
  /** Called when the backlog has decreased. */
  onProgress(): void;
}

/**
 * Runs checks on two workers. A check starts on the quick worker. If it exceeds `QUICK_BUDGET_MS`, it restarts on the
 * slow worker with its full budget, so that CPU-heavy scripts do not delay other watches' notices.
 */
export class Sandbox implements AsyncDisposable {
  readonly #options: SandboxOptions;
  readonly #quickWorker: SandboxWorker;
  readonly #slowWorker: SandboxWorker;
  readonly #git = new GitRunner();
  readonly #runningTasks = new Map<number, RunningTask>();
  readonly #slowCostGroups = new LRUCache<string, true>({ maxSize: 10_000, sizeCalculation: () => 1 });
  #lastId = 0;

  constructor(options: SandboxOptions) {
    const { forbidden } = options;
    const listener: SandboxWorkerListener = {
      onProgress: (reports, demotedIds) => this.#handleProgress(reports, demotedIds),
      onRequest: (id, request) => this.#handleRequest(id, request),
      onWorkerLost: (ids, hungId, cause) => this.#handleWorkerLoss(ids, hungId, cause),
    };
    this.#options = options;
    this.#quickWorker = new SandboxWorker(
      {
        budgetMs: QUICK_BUDGET_MS,
        shouldDemoteOverBudget: true,
        hangTimeoutMs: 200,
        forbidden,
        shouldKeepWarm: () => options.shouldKeepWarm(),
      },
      listener,
    );
    this.#slowWorker = new SandboxWorker(
      {
        budgetMs: CPU_LIMIT_MS,
        shouldDemoteOverBudget: false,
        hangTimeoutMs: CPU_LIMIT_MS + 500,
        forbidden,
        shouldKeepWarm: () => false,
      },
      listener,
    );
  }

  /** The number of checks queued on the quick worker. */
  get backlog(): number {
    return this.#quickWorker.backlog;
  }

  /** Returns the id of each task's request. */
  run(tasks: SandboxTask[]): number[] {
    const started = tasks.map((task): RunningTask => {
      const { request } = task;
      request.id = this.#lastId = (this.#lastId % 0x7fffffff) + 1;
      const running = {
        task,
        request,
        isSlow: this.#slowCostGroups.has(request.costGroup),
        workerCrashCount: 0,
        ioQueue: undefined,
      };
      this.#runningTasks.set(this.#lastId, running);
      return running;
    });
    this.#dispatch(started);
    return started.map(({ request }) => request.id);
  }

  cancel(id: number, cancellation: Cancellation): void {
    const running = this.#runningTasks.get(id);
    if (!running) return;
    running.request.cancellation = cancellation;
    (running.isSlow ? this.#slowWorker : this.#quickWorker).cancel(id, cancellation);
  }

  /** Cancels a check, and drops its report. */
  discard(id: number, cancellation: Cancellation): void {
    this.cancel(id, cancellation);
    this.#runningTasks.get(id)?.ioQueue?.abort();
    this.#runningTasks.delete(id);
  }

  /** Drops every check in flight without a report. */
  async [Symbol.asyncDispose](): Promise<void> {
    for (const { ioQueue } of this.#runningTasks.values()) ioQueue?.abort();
    this.#runningTasks.clear();
    await Promise.all([this.#quickWorker.terminateWorker(), this.#slowWorker.terminateWorker()]);
  }

  #dispatch(runningTasks: RunningTask[]): void {
    for (const running of runningTasks) {
      // The calls of a previous attempt no longer have a receiver.
      running.ioQueue?.abort();
      running.ioQueue = undefined;
    }
    const clockOffsetMs = -Date.now() + this.#options.clock.now();
    for (const [isSlow, batch] of Map.groupBy(runningTasks, (running) => running.isSlow)) {
      const scripts = new Map(batch.map(({ request, task }) => [request.scriptKey, task.script]));
      (isSlow ? this.#slowWorker : this.#quickWorker).run(
        batch.map(({ request }) => request),
        scripts,
        clockOffsetMs,
      );
    }
  }

  #handleProgress(reports: CheckReport[], demotedIds: number[]): void {
    for (const report of reports) this.#finishTask(report);
    const demotedTasks = demotedIds.flatMap((id) => this.#runningTasks.get(id) ?? []);
    for (const running of demotedTasks) this.#demote(running);
    this.#dispatch(demotedTasks);
    this.#options.onProgress();
  }

  #demote(running: RunningTask): void {
    running.isSlow = true;
    this.#slowCostGroups.set(running.request.costGroup, true);
  }

  #finishTask(report: CheckReport): void {
    const running = this.#runningTasks.get(report.id);
    if (!running) return;
    this.#runningTasks.delete(report.id);
    running.ioQueue?.abort();
    if (running.isSlow && report.cpuMs < QUICK_BUDGET_MS) this.#slowCostGroups.delete(running.request.costGroup);
    running.task.onDone(report);
  }

  #handleWorkerLoss(ids: number[], hungId: number | undefined, cause: string): void {
    for (const running of ids.flatMap((id) => this.#runningTasks.get(id) ?? [])) {
      const { id } = running.request;
      const hadBatchedTriggers = running.request.batchedTriggers?.length;
      running.request.batchedTriggers = undefined;
      // The hang may have been in a batched check, so retry the request without its batch.
      if (id === hungId && hadBatchedTriggers) continue;
      if (id === hungId && running.isSlow) this.#finishTask(createFailureReport(id, FAILURES.cpu));
      else if (id === hungId) this.#demote(running);
      else if (hungId === undefined && ++running.workerCrashCount >= MAX_WORKER_CRASHES) {
        // The engine retries the check, which may be the cause of the crashes.
        this.#demote(running);
        this.#finishTask(
          createFailureReport(id, {
            code: 'internal',
            message: `the sandbox worker crashed ${MAX_WORKER_CRASHES} times: ${cause}`,
          }),
        );
      }
    }
    const unfinishedTasks = ids.flatMap((id) => this.#runningTasks.get(id) ?? []);
    for (const running of unfinishedTasks) running.isSlow ||= this.#slowCostGroups.has(running.request.costGroup);
    this.#dispatch(unfinishedTasks);
    this.#options.onProgress();
  }

  async #handleRequest(id: number, request: MainThreadRequest): Promise<MainThreadResponse> {
    const running = this.#runningTasks.get(id);
    try {
      if (!running) throw new CallError('cancelled', 'the check has finished');
      const ioQueue = (running.ioQueue ??= new IoQueue());
      if (request.kind === 'git')
        return { value: await ioQueue.run((signal) => this.#git.run(request.gitDir, request.args, signal)) };
      if (request.kind === 'fetch')
        return { value: await ioQueue.run(async () => running.task.fetch?.(request.request)) };
      if (request.kind === 'probe')
        return { value: await ioQueue.run(async () => this.#options.probe?.(request.probe)) };
      if (request.kind === 'agent')
        return { value: await ioQueue.run(async () => running.task.queryAgent?.(request.query)) };
      // A restarted check resumes from this checkpoint.
      running.request.checkpoint = request.checkpoint;
      running.request.kv = request.kv ?? running.request.kv;
      await running.task.saveCheckpoint(request);
      return { value: undefined };
    } catch (error) {
      const code = error instanceof CallError || error instanceof IoError ? error.code : 'io_error';
      return { error: { code, message: getErrorMessage(error) } };
    }
  }
}

/** Builds the report of a check whose effects were lost with its worker. */
function createFailureReport(id: number, error: CheckError): CheckReport {
  const trace = toJson({ calls: [], calls_omitted: 0, logs: [] });
  return {
    id,
    result: toJson(null),
    error,
    trace,
    kv: undefined,
    items: [],
    requests: {},
    observations: [],
    cpuMs: CPU_LIMIT_MS,
    isInternalFailure: error.code === 'internal',
  };
}
