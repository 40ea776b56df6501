import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { CancelReason } from '../contract/journal.ts';
import type { Reply } from '../contract/operations/index.ts';
import type { Plan } from '../contract/plan.ts';
import type { Component } from '../core/component.ts';
import { getErrorCode } from '../core/errors.ts';
import { SerialTask } from '../core/serial-task.ts';
import { Waiters } from '../core/waiters.ts';
import type { LocalProber } from '../host/local/prober.ts';
import type { WebClient } from '../host/net/web-client.ts';
import type { Inbox } from '../inbox/inbox.ts';
import type { Runtime } from '../store/runtime.ts';
import type { Tx } from '../store/store.ts';
import { ChangeMonitor } from './changes/change-monitor.ts';
import { InFlightChecks } from './checks/in-flight-checks.ts';
import { hasAbandonedLeases, cancelCheckLeases } from './checks/leases.ts';
import { waitForPeerCheck } from './checks/peer-checks.ts';
import { storeEvents, type PendingEvent } from './events/publish.ts';
import type { EngineRegistry } from './registry.ts';
import { startSchedule, stopSchedules } from './scheduler/schedules.ts';
import { Sandbox } from './sandbox/sandbox.ts';
import { Scheduler } from './scheduler/scheduler.ts';
import { CheckRequestQueue, type CheckRequest } from './scheduler/check-requests.ts';
import { TickBatch, type Publication } from './tick-batch.ts';
import { TickProcessor } from './tick-processor.ts';

/** Scheduled checks are admitted only until the sandbox's backlog reaches this size. */
const MAX_SANDBOX_BACKLOG = 1000;
/** Above this sandbox backlog, results that have no waiter are deferred to form a larger commit. */
const COMMIT_DEFERRAL_BACKLOG = 400;
const MAX_COMMIT_DEFERRAL_MS = 100;
/** Exceeds the delay with which a script confirms a change. */
const CATCH_UP_TIMEOUT_MS = 2000;
const POSTGRES_DEADLOCK_CODE = '40P01';

/**
 * Runs checks in ticks. A tick is one transaction that commits the finished checks, stores new events and admits the
 * next checks. A single check therefore starts immediately, and batches form under load.
 */
export class Engine implements Component {
  readonly sandbox: Sandbox;
  readonly localProber: LocalProber;
  readonly startedAt: number;
  readonly #runtime: Runtime;
  readonly #inFlightChecks: InFlightChecks;
  readonly #changeMonitor: ChangeMonitor;
  readonly #scheduler: Scheduler;
  readonly #tickTask: SerialTask;
  readonly #tickProcessor: TickProcessor;
  readonly #checkRequests = new CheckRequestQueue();
  readonly #checkWaiters = new Waiters();
  readonly #publications: Publication[] = [];
  #requestsInAdmission = new Map<string, CheckRequest>();
  /**
   * Incremented on resync, on a failed tick, and when abandoned leases are found. While it exceeds
   * `completedRecoveryCount`, the next tick recovers orphaned leases.
   */
  #recoveryRequestCount = 1;
  #lastFullTickAt = 0;
  #completedRecoveryCount = 0;

  constructor(
    runtime: Runtime,
    inbox: Inbox,
    registry: EngineRegistry,
    web: WebClient,
    localProber: LocalProber,
    forbidden: readonly string[],
  ) {
    const { clock, log } = runtime;
    const requestTick = (): void => this.#tickTask.request();
    this.#runtime = runtime;
    this.localProber = localProber;
    this.startedAt = clock.now();
    this.#tickTask = new SerialTask(
      () => this.#runTick(),
      (err) => log.error({ err }, 'the engine tick failed; retrying'),
    );
    this.#scheduler = new Scheduler(clock, requestTick);
    this.#changeMonitor = new ChangeMonitor(clock, log, web, localProber, (watchId) =>
      this.#requestCheck(watchId, { reason: 'change' }),
    );
    this.sandbox = new Sandbox({
      clock,
      forbidden,
      shouldKeepWarm: () => this.#changeMonitor.hasSubscriptions,
      probe: (probe) => localProber.read(probe),
      onProgress: requestTick,
    });
    this.#inFlightChecks = new InFlightChecks(this.sandbox, web, registry.answerAgentQuery, requestTick);
    this.#tickProcessor = new TickProcessor({
      runtime,
      inbox,
      registry,
      scheduler: this.#scheduler,
      changeMonitor: this.#changeMonitor,
      inFlightChecks: this.#inFlightChecks,
      checkRequests: this.#checkRequests,
      checkWaiters: this.#checkWaiters,
      requestCheck: (watchId, request) => this.#requestCheck(watchId, request),
    });
  }

  /** Call before any start-up work that precedes `start`: a peer whose check request is lost would never return. */
  subscribeToSignals(): void {
    const { store } = this.#runtime;
    store.on('checkDue', (timeMs) => this.#scheduler.registerDueTime(timeMs));
    store.on('monitoringStopped', (watchId) => this.#changeMonitor.unsubscribe(watchId));
    store.on('checkCancelled', (checkNumber, cancellation) => this.#inFlightChecks.cancel(checkNumber, cancellation));
    store.on('checkRequested', (daemonId, watchId, reason, isHint) => {
      if (daemonId !== store.cluster.daemonId) return;
      this.#requestCheck(watchId, {
        reason,
        ...((isHint || reason === 'manual') && { freshness: { requestedAfter: performance.now(), isHint } }),
      });
    });
    store.on('resync', () => this.#requestRecovery());
    store.on('heartbeat', () => {
      this.#scheduler.registerDueTime(0);
      void store.read(hasAbandonedLeases).then(
        (hasAbandoned) => hasAbandoned && this.#requestRecovery(),
        () => undefined,
      );
    });
  }

  start(): void {
    this.#tickTask.request();
  }

  /** Checks in flight keep their leases, and run again at the next start. */
  async [Symbol.asyncDispose](): Promise<void> {
    this.#scheduler[Symbol.dispose]();
    await this.#tickTask[Symbol.asyncDispose]();
    this.#changeMonitor[Symbol.dispose]();
    this.#inFlightChecks.cancelRetries();
    await this.sandbox[Symbol.asyncDispose]();
    this.localProber[Symbol.dispose]();
  }

  /** Starts a watch's schedule or event subscriptions at the current time. */
  async schedule(tx: Tx, watchId: string, plan: Plan, isNewIncarnation: boolean): Promise<void> {
    const now = this.#runtime.clock.now();
    const { due, assigned_daemon_id } = await startSchedule(tx, watchId, plan, now, isNewIncarnation);
    tx.signal('monitoringStopped', watchId);
    if (due !== null && due <= now)
      return tx.signal('checkRequested', assigned_daemon_id ?? tx.daemonId, watchId, 'due', false);
    if (due !== null) tx.signal('checkDue', due);
    if (assigned_daemon_id && plan.onChange && !isNewIncarnation)
      tx.signal('checkRequested', assigned_daemon_id, watchId, 'change', false);
  }

  /** Stops admitting checks. A check in flight still finishes. Queued events are kept unless `isFinished`. */
  async pause(tx: Tx, watchIds: string[], isFinished = false): Promise<void> {
    await stopSchedules(tx, watchIds, isFinished);
    for (const watchId of watchIds) tx.signal('monitoringStopped', watchId);
  }

  /** Cancels the watches' checks in flight, and discards their effects. */
  async cancel(tx: Tx, watchIds: string[], cancelReason: CancelReason): Promise<void> {
    for (const { flow_id, number, watch_expires_at } of await cancelCheckLeases(tx, watchIds, cancelReason))
      tx.signal('checkCancelled', number, { reason: cancelReason, watchId: flow_id, expiresAt: watch_expires_at });
  }

  /** Resolves when a check that began after this call has been committed. */
  runManualCheck(watchId: string): Promise<Reply<'flow.check'>> {
    return new Promise((resolve, reject) =>
      this.#requestCheck(watchId, {
        reason: 'manual',
        resolvers: { resolve, reject },
        freshness: { requestedAfter: performance.now() },
      }),
    );
  }

  /** Stores `events` in the next tick, which can admit their checks under the same fsync. */
  publish(events: PendingEvent[]): Promise<void> {
    this.#tickTask.request();
    return new Promise((resolve, reject) => this.#publications.push({ events, resolve, reject }));
  }

  /** Stores `events` in the caller's transaction. */
  async publishInTransaction(tx: Tx, events: PendingEvent[]): Promise<void> {
    const now = this.#runtime.clock.now();
    await this.#tickProcessor.queueEvents(tx, await storeEvents(tx, events, now), now);
  }

  /** Waits for the watch's requested or in-flight check, if there is one. */
  async waitForCheck(watchId: string, timeoutMs: number, signal: AbortSignal): Promise<void> {
    const deadline = performance.now() + timeoutMs;
    if ([this.#checkRequests, this.#requestsInAdmission, this.#inFlightChecks].some((stage) => stage.has(watchId)))
      await this.#checkWaiters.start(watchId, timeoutMs, signal).done;
    await waitForPeerCheck(this.#runtime, watchId, deadline, signal);
  }

  /** Checks an `on_change` watch of this daemon, and waits for the checks that its script then asks for. */
  async catchUp(watchId: string, signal: AbortSignal): Promise<void> {
    const deadline = performance.now() + CATCH_UP_TIMEOUT_MS;
    this.#requestCheck(watchId, { reason: 'change' });
    do await this.#checkWaiters.start(watchId, deadline - performance.now(), signal).done;
    while (this.#changeMonitor.hasAgainTimer(watchId) && performance.now() < deadline && !signal.aborted);
  }

  #requestCheck(watchId: string, request: CheckRequest): void {
    this.#checkRequests.add(watchId, request);
    this.#tickTask.request();
  }

  #requestRecovery(): void {
    this.#recoveryRequestCount++;
    this.#scheduler.registerDueTime(0);
  }

  /** A deferred commit needs no timer: a sandbox with a backlog requests a tick every few milliseconds. */
  #canDeferResults(): boolean {
    return (
      this.sandbox.backlog > COMMIT_DEFERRAL_BACKLOG &&
      !this.#inFlightChecks.hasUrgentResults &&
      !this.#checkRequests.hasNewRequests &&
      performance.now() - this.#lastFullTickAt < MAX_COMMIT_DEFERRAL_MS
    );
  }

  async #runTick(): Promise<void> {
    // The first request read from a socket triggers the tick. Yield so that concurrent requests join this tick.
    await yieldToEventLoop();
    const { store, clock } = this.#runtime;
    const defersResults = this.#canDeferResults();
    if (!defersResults) this.#lastFullTickAt = performance.now();
    const queues = {
      inFlightChecks: this.#inFlightChecks,
      checkRequests: this.#checkRequests,
      publications: this.#publications,
    };
    const batch = TickBatch.take(queues, defersResults);
    this.#requestsInAdmission = batch.checkRequests;
    const scheduledCapacity = defersResults
      ? 0
      : Math.min(batch.capacity, MAX_SANDBOX_BACKLOG - this.sandbox.backlog) - batch.checkRequests.size;
    const recoveryRequestCount = this.#recoveryRequestCount;
    const shouldRecover = recoveryRequestCount > this.#completedRecoveryCount;
    if (batch.isEmpty && !shouldRecover && !(scheduledCapacity > 0 && this.#scheduler.hasPendingWork)) return;

    try {
      await store.write((tx) => this.#tickProcessor.processBatch(tx, batch, scheduledCapacity, shouldRecover), {
        concurrent: !shouldRecover && !this.#scheduler.hasClockMovedBack(clock.now()),
        // A lease that a power failure loses is admitted again, and the check's own commit makes it durable.
        skipsSync: batch.isOnlyAdmission && !shouldRecover,
      });
    } catch (error) {
      // PostgreSQL rolled this tick back in favour of another daemon's. It is retried, and no caller sees the error.
      const isDeadlock = getErrorCode(error) === POSTGRES_DEADLOCK_CODE;
      this.#inFlightChecks.discardLaunches();
      batch.restore(isDeadlock ? undefined : { error });
      this.#requestRecovery();
      if (isDeadlock) return;
      throw error;
    } finally {
      this.#requestsInAdmission = new Map();
    }
    this.#completedRecoveryCount = recoveryRequestCount;
    for (const { resolve } of batch.publications) resolve();
    this.#tickTask.request();
  }
}
