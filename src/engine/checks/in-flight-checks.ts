import type { AgentQuery, AgentReading } from '../../contract/agent-state.ts';
import type { Cancellation } from '../../contract/journal.ts';
import { fromJson } from '../../core/json.ts';
import { createCancelledCallError } from '../../host/calls.ts';
import type { Freshness, WebClient } from '../../host/net/web-client.ts';
import type { AdmittedCheck } from './admission.ts';
import type { CommittedCheck, FinishedCheck } from './commit.ts';
import { formatCheckId } from './history.ts';
import { createLostLeaseCancellation, getLeaseCancellation } from './leases.ts';
import type { SandboxRequest, CheckpointData } from '../sandbox/protocol.ts';
import type { Sandbox, SandboxTask } from '../sandbox/sandbox.ts';
import type { CheckResolvers } from '../scheduler/check-requests.ts';

const FIRST_RETRY_DELAY_MS = 250;
const MAX_RETRY_DELAY_MS = 30_000;

export type AgentQueryHandler = (watchId: string, query: AgentQuery) => Promise<AgentReading>;

export interface CheckLaunch {
  check: AdmittedCheck;
  script: string;
  directoryBounds: SandboxRequest['directoryBounds'];
  /** The check came from the request queue, so it runs before scheduled checks. */
  isUrgent: boolean;
  resolvers: CheckResolvers | undefined;
  freshness: Freshness | undefined;
}

export interface PendingCheckpoint {
  check: AdmittedCheck;
  data: CheckpointData;
  complete: (cancellation: Cancellation | undefined) => void;
}

interface InFlightCheck {
  task: SandboxTask;
  check: AdmittedCheck;
  isUrgent: boolean;
  resolvers: CheckResolvers | undefined;
  retryCount: number;
  retryTimer?: NodeJS.Timeout | undefined;
}

/** Tracks the checks that are admitted but not committed, and queues their reports and checkpoints. */
export class InFlightChecks {
  finished: FinishedCheck[] = [];
  pendingCheckpoints: PendingCheckpoint[] = [];
  readonly #sandbox: Sandbox;
  readonly #web: WebClient;
  readonly #answerAgentQuery: AgentQueryHandler;
  readonly #onCheckpointQueued: () => void;
  readonly #checksByWatchId = new Map<string, InFlightCheck>();
  #unconfirmedChecks: InFlightCheck[] = [];

  constructor(sandbox: Sandbox, web: WebClient, answerAgentQuery: AgentQueryHandler, onCheckpointQueued: () => void) {
    this.#answerAgentQuery = answerAgentQuery;
    this.#web = web;
    this.#sandbox = sandbox;
    this.#onCheckpointQueued = onCheckpointQueued;
  }

  get size(): number {
    return this.#checksByWatchId.size;
  }

  get hasUrgentResults(): boolean {
    return (
      this.pendingCheckpoints.length > 0 ||
      this.finished.some(({ check }) => this.#checksByWatchId.get(check.lease.flow_id)?.isUrgent)
    );
  }

  has(watchId: string): boolean {
    return this.#checksByWatchId.has(watchId);
  }

  /**
   * Starts checks whose leases are not committed yet, so that they run during that commit. A check has no effect until
   * a later tick finds its lease. The caller must call `confirmLaunches` or `discardLaunches` before that tick.
   */
  launch(launches: CheckLaunch[]): void {
    this.#unconfirmedChecks = launches.map((launch) => {
      const { check, isUrgent, resolvers } = launch;
      return { task: this.#createTask(launch), check, isUrgent, resolvers, retryCount: 0 };
    });
    this.#sandbox.run(this.#unconfirmedChecks.map(({ task }) => task));
  }

  confirmLaunches(): void {
    for (const entry of this.#unconfirmedChecks.splice(0)) this.#checksByWatchId.set(entry.check.lease.flow_id, entry);
  }

  /** A later lease can have the same number, so no result of these checks may reach a tick. */
  discardLaunches(): void {
    const discardedChecks = new Set<AdmittedCheck>();
    for (const { task, check } of this.#unconfirmedChecks.splice(0)) {
      this.#sandbox.discard(task.request.id, createLostLeaseCancellation(check.lease));
      discardedChecks.add(check);
    }
    this.finished = this.finished.filter(({ check }) => !discardedChecks.has(check));
    this.pendingCheckpoints = this.pendingCheckpoints.filter(({ check }) => !discardedChecks.has(check));
  }

  cancel(checkNumber: number, cancellation: Cancellation): void {
    const inFlightCheck = this.#checksByWatchId.get(cancellation.watchId);
    if (inFlightCheck?.check.lease.number !== checkNumber) return;
    inFlightCheck.task.request.cancellation = cancellation;
    if (inFlightCheck.retryTimer) this.#retryCheck(inFlightCheck);
    else this.#sandbox.cancel(inFlightCheck.task.request.id, cancellation);
  }

  /** `committed` is undefined if this daemon no longer held the check's lease. */
  completeCheck({ check: { lease }, report }: FinishedCheck, committed: CommittedCheck | undefined): void {
    const inFlightCheck = this.#checksByWatchId.get(lease.flow_id);
    if (inFlightCheck && committed?.willRetry) {
      const delayMs = Math.min(FIRST_RETRY_DELAY_MS * 2 ** inFlightCheck.retryCount++, MAX_RETRY_DELAY_MS);
      inFlightCheck.retryTimer = setTimeout(() => this.#retryCheck(inFlightCheck), delayMs);
      return;
    }
    const resolvers = inFlightCheck?.resolvers;
    this.#checksByWatchId.delete(lease.flow_id);
    if (!committed)
      return resolvers?.reject(
        new Error("the check's lease was lost before its commit was confirmed; see the watch's check history"),
      );
    const { state, error } = committed;
    resolvers?.resolve({
      run_id: formatCheckId(lease.flow_id, lease.number),
      state,
      result: fromJson(report.result),
      error,
    });
  }

  cancelRetries(): void {
    for (const { retryTimer } of this.#checksByWatchId.values()) clearTimeout(retryTimer);
  }

  #retryCheck(inFlightCheck: InFlightCheck): void {
    clearTimeout(inFlightCheck.retryTimer);
    inFlightCheck.retryTimer = undefined;
    this.#sandbox.run([inFlightCheck.task]);
  }

  #createTask({ check, script, directoryBounds, isUrgent, resolvers, freshness }: CheckLaunch): SandboxTask {
    const { params, kv, agentId } = check;
    const { version, plan, trigger, checkpoint } = check.lease;
    const scriptKey = `${check.template}@${version}`;
    return {
      request: {
        id: 0,
        isUrgent,
        scriptKey,
        costGroup: `${agentId} ${scriptKey}`,
        params,
        kv,
        plan,
        directoryBounds,
        trigger,
        checkpoint,
        cancellation: getLeaseCancellation(check.lease),
        batchedTriggers: check.batchedEvents?.map((event) => event.trigger),
      },
      script,
      fetch: (request) => this.#web.read(request, freshness),
      queryAgent: (query) => this.#answerAgentQuery(check.lease.flow_id, query),
      onDone: (report) => {
        // A manual check reports the failure to its caller instead.
        if (!report.isInternalFailure || resolvers) return void this.finished.push({ check, report });
        // The retry repeats the attempt's effects, so none of them may be committed now.
        const failure = { ...report, kv: undefined, items: [], requests: {}, batchedReports: [] };
        this.finished.push({ check, report: failure, isRetryable: true });
      },
      saveCheckpoint: (data) =>
        new Promise((resolve, reject) => {
          this.pendingCheckpoints.push({
            check,
            data,
            complete: (cancellation) =>
              cancellation ? reject(createCancelledCallError('checkpoint', cancellation)) : resolve(),
          });
          this.#onCheckpointQueued();
        }),
    };
  }
}
