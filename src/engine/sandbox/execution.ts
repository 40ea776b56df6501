import { LRUCache } from 'lru-cache';
import type { AgentReading } from '../../contract/agent-state.ts';
import type { CheckError } from '../../contract/check.ts';
import type { DirectoryBounds } from '../../contract/directory-bounds.ts';
import { getObservationKey, type Cancellation, type JournalEntry, type Observation } from '../../contract/journal.ts';
import type { LocalReading } from '../../contract/local-probe.ts';
import type { Plan } from '../../contract/plan.ts';
import type { WebReply } from '../../contract/web.ts';
import { getErrorMessage } from '../../core/errors.ts';
import { fromJson, toJson, type Json, type JsonText } from '../../core/json.ts';
import { truncateText } from '../../core/text.ts';
import type { GitOutput } from '../../git/output.ts';
import { toCallError, CallError } from '../../host/call-error.ts';
import { createCancelledCallError, HOST_CALLS } from '../../host/calls.ts';
import { DirectoryPolicy } from '../../host/directory-policy.ts';
import { KvState } from '../../host/kv.ts';
import type { CheckScope } from '../../host/scope.ts';
import { takeEffects } from './effects.ts';
import type { Guest, GuestHost, Script } from './guest.ts';
import { HISTORY_LIMITS, LOG_CALL, parseCallArgs, DRY_RUN_LIMITS, buildCheckTrace } from './trace.ts';
import { FAILURES, MAX_JOURNAL_LENGTH, MAX_RESULT_LENGTH, MAX_HOST_CALLS } from './limits.ts';
import type { SandboxRequest, MainThreadRequest, MainThreadResult, CheckReport } from './protocol.ts';
import { simulateHostCall } from './dry-run-calls.ts';
import { CpuStopwatch } from './stopwatch.ts';

const MAX_OBSERVATIONS = 256;

/** Avoids parsing a plan for every check. Plans are immutable, so checks can share them. */
const planCache = new LRUCache<JsonText<Plan>, Plan>({
  maxSize: 1024 * 1024,
  sizeCalculation: (_plan, text) => text.length,
  memoMethod: (text) => fromJson(text),
});

const policyCache = new LRUCache<JsonText<DirectoryBounds>, DirectoryPolicy>({
  maxSize: 4 * 1024 * 1024,
  sizeCalculation: (_policy, text) => text.length,
  memoMethod: (text) => new DirectoryPolicy(fromJson(text)),
});

/** The worker's services that an execution uses. */
export interface WorkerContext {
  budgetMs: number;
  forbidden: readonly string[];
  now(): number;
  /** Runs `work` so that the watchdog attributes a hang to `requestId`. */
  runUnderWatchdog<T>(requestId: number, work: () => T): T;
  callMainThread(requestId: number, request: MainThreadRequest): Promise<MainThreadResult>;
  /** Schedules `execution` to continue, after a reply or a failure. */
  resume(execution: Execution): void;
}

/**
 * One check and its journal. A waiting execution may lose its guest, and then replays the script on another guest with
 * the replies from the journal. Replay is deterministic because deferred replies are always delivered in call order.
 */
export class Execution implements GuestHost {
  readonly request: SandboxRequest;
  readonly script: Script;
  readonly #isBatched: boolean;
  readonly #context: WorkerContext;
  readonly #scope: CheckScope;
  readonly #journal: JournalEntry[];
  readonly #pendingCalls = new Set<JournalEntry>();
  readonly #observations = new Map<string, Observation>();
  #journalLength = 0;
  /** CPU time in deferred host calls. It counts toward the agent's CPU share, but not toward the script's limit. */
  #hostCpuMs = 0;
  #cancellation: Cancellation | null;
  #deadlineTimer: NodeJS.Timeout | undefined;

  // State of the current run of the script, which a replay resets.
  #journalIndex = 0;
  #undeliveredCalls: JournalEntry[] = [];
  #scriptCpuMs = 0;
  #timeSliceStopwatch: CpuStopwatch | undefined;
  #outcome: { result: Json } | { error: CheckError } | undefined;

  /** Set when Heed terminates the check. The script cannot catch this failure. */
  failure: CheckError | undefined;

  /** A batched check has no lease of its own, so it fails if it makes a deferred host call. */
  constructor(request: SandboxRequest, script: Script, context: WorkerContext, isBatched = false) {
    this.#isBatched = isBatched;
    const checkpoint = request.checkpoint ? fromJson(request.checkpoint) : undefined;
    this.request = request;
    this.script = script;
    this.#context = context;
    this.#cancellation = request.cancellation;
    this.#journal = checkpoint?.journal ?? [];
    this.#scope = {
      plan: planCache.memo(request.plan),
      forbidden: context.forbidden,
      policy: request.directoryBounds && policyCache.memo(request.directoryBounds),
      kv: new KvState(request.kv),
      requests: checkpoint?.requests ?? {},
      items: [],
      now: () => context.now(),
      observe: (observation) => this.#observe(observation),
      runStep: (work) => this.#runStep(work),
      io: {
        git: (gitDir, args) => context.callMainThread(request.id, { kind: 'git', gitDir, args }) as Promise<GitOutput>,
        fetch: (webRequest) =>
          context.callMainThread(request.id, { kind: 'fetch', request: webRequest }) as Promise<WebReply>,
        probe: (probe) => context.callMainThread(request.id, { kind: 'probe', probe }) as Promise<LocalReading>,
        queryAgent: (query) => context.callMainThread(request.id, { kind: 'agent', query }) as Promise<AgentReading>,
        checkpoint: () => this.#saveCheckpoint(),
      },
    };
    checkpoint?.observations.forEach((observation) => this.#observe(observation));
  }

  /** Runs the script until it finishes or waits for a reply. Returns whether the check has finished. */
  advance(guest: Guest, shouldRestart: boolean): boolean {
    if (shouldRestart) this.#resetRun();
    this.#timeSliceStopwatch = new CpuStopwatch();
    try {
      this.#context.runUnderWatchdog(this.request.id, () => {
        if (shouldRestart) guest.start(this.script, this);
        while (!this.failure) {
          const reply = this.#undeliveredCalls[0]?.reply;
          if (!reply) break;
          this.#undeliveredCalls.shift();
          guest.deliverReply(reply);
        }
      });
    } catch (error) {
      if (!guest.isOutOfMemory)
        this.failure ??= { code: 'script_error', message: truncateText(getErrorMessage(error), 1000) };
    }
    if (guest.isOutOfMemory) this.failure ??= FAILURES.memory;
    this.#scriptCpuMs += this.#timeSliceStopwatch.elapsedMs;
    if (this.failure || this.#undeliveredCalls.length === 0) return true;
    this.#deadlineTimer ??= setTimeout(() => this.#abort(FAILURES.deadline), this.#scope.plan.deadlineMs);
    return false;
  }

  getGlobalJson(name: string): string {
    if (name === 'self') return toJson({ agent_id: this.#scope.plan.agentId });
    return name === 'params' ? this.request.params : this.request.trigger;
  }

  shouldInterrupt(): boolean {
    if (this.#timeSliceStopwatch?.exceeds(this.#context.budgetMs - this.#scriptCpuMs)) this.failure ??= FAILURES.cpu;
    return this.failure !== undefined;
  }

  handleCall(kind: string, argsJson: string): string | undefined {
    const args = this.shouldInterrupt() ? undefined : parseCallArgs(argsJson);
    if (!args) return this.#fail(FAILURES.call);
    if (kind === 'return' || kind === 'fail') return this.#recordOutcome(kind, args, argsJson);
    const isDeferred = HOST_CALLS.get(kind)?.isDeferred;
    if (isDeferred && this.#isBatched) return this.#fail(FAILURES.stalled);
    if (this.#journalIndex >= MAX_HOST_CALLS) return this.#fail(FAILURES.calls);

    const entry = (this.#journal[this.#journalIndex++] ??= { kind, args: argsJson });
    if (entry.kind !== kind || entry.args !== argsJson) return this.#fail(FAILURES.nondeterminism);
    if (entry.reply === undefined && !this.#pendingCalls.has(entry)) this.#startCall(entry, args);
    if (!isDeferred) return entry.reply;
    this.#undeliveredCalls.push(entry);
    return undefined;
  }

  /** Rejects the pending host calls, and later calls that lack `runsAfterCancel`. */
  cancel(cancellation: Cancellation): void {
    this.#cancellation = cancellation;
    for (const entry of this.#pendingCalls) this.#rejectCall(entry, createCancelledCallError(entry.kind, cancellation));
  }

  /** Ends the check and builds its report. */
  finish(): CheckReport {
    clearTimeout(this.#deadlineTimer);
    this.#pendingCalls.clear();
    if (this.#journalIndex < this.#journal.length) this.failure ??= FAILURES.nondeterminism;
    const outcome = this.failure ? { error: this.failure } : (this.#outcome ?? { error: FAILURES.stalled });
    const { kv, items } = takeEffects(this.#scope, true);
    return {
      id: this.request.id,
      result: toJson('result' in outcome ? outcome.result : null),
      error: 'error' in outcome ? outcome.error : null,
      trace: buildCheckTrace(this.#journal, this.request.dryRun ? DRY_RUN_LIMITS : HISTORY_LIMITS),
      kv,
      items,
      requests: this.#scope.requests,
      observations: [...this.#observations.values()],
      cpuMs: this.#scriptCpuMs + this.#hostCpuMs,
      isInternalFailure: this.failure?.code === 'internal',
    };
  }

  #resetRun(): void {
    this.#journalIndex = this.#scriptCpuMs = 0;
    this.#undeliveredCalls = [];
    this.#outcome = undefined;
  }

  #recordOutcome(kind: string, [firstArgument = null, message]: Json[], argsJson: string): undefined {
    if (kind === 'return') {
      if (argsJson.length > MAX_RESULT_LENGTH) return this.#fail(FAILURES.result);
      this.#outcome = { result: firstArgument };
    } else {
      const code =
        typeof firstArgument === 'string' && /^\w{1,64}$/.test(firstArgument) ? firstArgument : 'script_error';
      this.#outcome = { error: { code, message: truncateText(typeof message === 'string' ? message : '', 1000) } };
    }
    return undefined;
  }

  #startCall(entry: JournalEntry, args: Json[]): void {
    this.#pendingCalls.add(entry);
    try {
      const value = this.#executeCall(entry.kind, args);
      if (!(value instanceof Promise)) return this.#recordReply(entry, toJson(value));
      value.then(
        (deferredValue) => this.#recordReply(entry, toJson(deferredValue)),
        (error: unknown) => this.#rejectCall(entry, error),
      );
    } catch (error) {
      this.#rejectCall(entry, error);
    }
  }

  #executeCall(kind: string, args: Json[]): Json | Promise<Json> {
    if (kind === LOG_CALL) return null;
    const hostCall = HOST_CALLS.get(kind);
    if (!hostCall) throw new CallError('invalid_arguments', 'unknown host call');
    if (this.#cancellation && !hostCall.runsAfterCancel) throw createCancelledCallError(kind, this.#cancellation);
    const execute = hostCall.prepare(this.#scope, args);
    return this.request.dryRun ? simulateHostCall(this.request.dryRun, kind, execute) : execute();
  }

  #rejectCall(entry: JournalEntry, thrown: unknown): void {
    try {
      const { code, message, detail } = toCallError(thrown);
      this.#recordReply(entry, `!${toJson({ code, message: `${entry.kind}: ${message}`, detail })}`);
    } catch (error) {
      this.#abort({ code: 'internal', message: `${entry.kind}: ${getErrorMessage(error)}` });
    }
  }

  #recordReply(entry: JournalEntry, reply: string): void {
    if (!this.#pendingCalls.delete(entry)) return;
    entry.reply = reply;
    this.#journalLength += entry.args.length + reply.length;
    if (this.#journalLength > MAX_JOURNAL_LENGTH) this.#abort(FAILURES.journal);
    else if (entry === this.#undeliveredCalls[0]) this.#context.resume(this);
  }

  #fail(failure: CheckError): undefined {
    this.failure ??= failure;
    return undefined;
  }

  #abort(failure: CheckError): void {
    this.#fail(failure);
    this.#context.resume(this);
  }

  #observe(observation: Observation): void {
    if (!this.#scope.plan.onChange) return;
    const key = getObservationKey(observation);
    if (this.#observations.size < MAX_OBSERVATIONS || this.#observations.has(key))
      this.#observations.set(key, observation);
  }

  #runStep<T>(work: () => T): T {
    if (this.#pendingCalls.size === 0) throw new CallError('cancelled', 'the check has finished');
    const stopwatch = new CpuStopwatch();
    const result = this.#context.runUnderWatchdog(this.request.id, work);
    this.#hostCpuMs += stopwatch.elapsedMs;
    return result;
  }

  async #saveCheckpoint(): Promise<void> {
    const effects = takeEffects(this.#scope, false);
    const { requests } = this.#scope;
    await this.#context.callMainThread(this.request.id, {
      kind: 'checkpoint',
      ...effects,
      checkpoint: toJson({ journal: this.#journal, requests, observations: [...this.#observations.values()] }),
    });
    this.#runStep(() => undefined);
  }
}
