import type { Waiters } from '../core/waiters.ts';
import type { Inbox } from '../inbox/inbox.ts';
import type { Runtime } from '../store/runtime.ts';
import type { Tx } from '../store/store.ts';
import type { ChangeMonitor } from './changes/change-monitor.ts';
import { admitChecks, type AdmissionResult, type AdmittedCheck, type CheckReason } from './checks/admission.ts';
import { commitChecks, saveCheckpoint } from './checks/commit.ts';
import type { CheckLaunch, InFlightChecks, PendingCheckpoint } from './checks/in-flight-checks.ts';
import { adoptWatches, recoverCheckLeases } from './checks/leases.ts';
import { createNotRunningError, pollPeerCheckResult } from './checks/peer-checks.ts';
import { findFirstEvents, queueEvents, storeEvents, type NewEvent } from './events/publish.ts';
import type { EngineRegistry } from './registry.ts';
import type { CheckRequest, CheckRequestQueue } from './scheduler/check-requests.ts';
import type { Scheduler } from './scheduler/scheduler.ts';
import type { TickBatch } from './tick-batch.ts';

export interface TickDependencies {
  runtime: Runtime;
  inbox: Inbox;
  registry: EngineRegistry;
  scheduler: Scheduler;
  changeMonitor: ChangeMonitor;
  inFlightChecks: InFlightChecks;
  checkRequests: CheckRequestQueue;
  checkWaiters: Waiters;
  requestCheck: (watchId: string, request: CheckRequest) => void;
}

/** The transaction of a tick. */
export class TickProcessor {
  readonly #dependencies: TickDependencies;

  constructor(dependencies: TickDependencies) {
    this.#dependencies = dependencies;
  }

  /** Processes `batch`, and also admits up to `scheduledCapacity` checks that were not requested. */
  async processBatch(tx: Tx, batch: TickBatch, scheduledCapacity: number, shouldRecover: boolean): Promise<void> {
    const { finishedChecks, checkpoints, publications, checkRequests } = batch;
    const now = this.#dependencies.runtime.clock.now();
    const events = publications.flatMap((publication) => publication.events);
    const newEvents = await storeEvents(tx, events, now);
    const firstEvents = findFirstEvents(newEvents);
    await tx.lockWatches([
      ...finishedChecks.map(({ check }) => check.lease.flow_id),
      ...checkpoints.map(({ check }) => check.lease.flow_id),
      ...checkRequests.keys(),
      ...firstEvents.keys(),
    ]);
    for (const checkpoint of checkpoints) await this.#saveCheckpoint(tx, checkpoint, now);
    if (finishedChecks.length > 0) await this.#commitChecks(tx, batch, now);

    const recoveredChecks = shouldRecover ? await this.#recoverChecks(tx, batch) : [];
    const reasons = await this.#selectWatches(tx, batch, firstEvents, scheduledCapacity, now);
    for (const { lease } of recoveredChecks) reasons.delete(lease.flow_id);
    const admission = await admitChecks(tx, reasons, firstEvents, now);
    await this.#launchChecks(tx, [...recoveredChecks, ...admission.admitted], checkRequests);
    this.#completeAdmission(tx, admission, reasons, checkRequests);
    await this.queueEvents(tx, newEvents, now);
  }

  async queueEvents(tx: Tx, newEvents: NewEvent[], now: number): Promise<void> {
    if (newEvents.length === 0) return;
    const { registry, scheduler, requestCheck } = this.#dependencies;
    const { hintedWatchIds, overflowingWatchIds, hasQueuedEvents } = await queueEvents(tx, newEvents, now);
    if (overflowingWatchIds.length > 0) await registry.handleQueueOverflow(tx, overflowingWatchIds);
    if (hasQueuedEvents) {
      scheduler.registerDueTime(now);
      tx.signalPeers('checkDue', now);
    }
    const freshness = { requestedAfter: performance.now(), isHint: true };
    tx.afterCommit(() => hintedWatchIds.forEach((watchId) => requestCheck(watchId, { reason: 'change', freshness })));
  }

  async #saveCheckpoint(tx: Tx, { check, data, complete }: PendingCheckpoint, now: number): Promise<void> {
    const outcome = await saveCheckpoint(tx, check, data, now);
    if (Array.isArray(outcome)) await this.#dependencies.inbox.deliver(tx, outcome);
    tx.afterCommit(() => complete(Array.isArray(outcome) ? undefined : outcome));
  }

  async #commitChecks(tx: Tx, batch: TickBatch, now: number): Promise<void> {
    const { inbox, registry, scheduler, inFlightChecks, changeMonitor, checkRequests, checkWaiters } =
      this.#dependencies;
    const { committed, items } = await commitChecks(tx, batch.finishedChecks, now);
    await inbox.deliver(tx, items);
    await registry.handleCommittedChecks(tx, committed);
    // The scheduler skips a watch while its check is in flight, so `nextDueAt` may have passed.
    for (const { nextDueAt, assignedPeerId, check } of committed) {
      scheduler.registerDueTime(nextDueAt);
      if (assignedPeerId) tx.signalPeers('checkRequested', assignedPeerId, check.lease.flow_id, 'change', false);
    }
    if (committed.length < batch.finishedChecks.length) scheduler.registerDueTime(now);
    tx.afterCommit(() => {
      const committedByReport = new Map(committed.map((entry) => [entry.report, entry]));
      for (const finishedCheck of batch.finishedChecks) {
        const entry = committedByReport.get(finishedCheck.report);
        const { agentId, lease } = finishedCheck.check;
        inFlightChecks.completeCheck(finishedCheck, entry);
        if (entry?.shouldMonitorChanges) changeMonitor.subscribe(lease.flow_id, agentId, finishedCheck.report);
        // After a cancelled check, waiters wait for the check of the new incarnation.
        const hasPendingRequest = checkRequests.has(lease.flow_id) || batch.checkRequests.has(lease.flow_id);
        if (entry?.state !== 'cancelled' || !hasPendingRequest) checkWaiters.wake(lease.flow_id);
      }
    });
  }

  /** Takes over orphaned leases and watches. A request for a recovered check's watch waits for a later tick. */
  async #recoverChecks(tx: Tx, batch: TickBatch): Promise<AdmittedCheck[]> {
    const { scheduler, checkRequests } = this.#dependencies;
    const recoveredChecks = await recoverCheckLeases(tx, (watchId) => !batch.isWatchIdle(watchId));
    for (const { lease } of recoveredChecks) {
      const request = batch.checkRequests.get(lease.flow_id);
      if (request && batch.checkRequests.delete(lease.flow_id)) checkRequests.add(lease.flow_id, request);
    }
    scheduler.queueChangeChecks(await adoptWatches(tx));
    return recoveredChecks;
  }

  /** Selects the requested watches, and up to `capacity` others: due ones, and then those that have a new event. */
  async #selectWatches(
    tx: Tx,
    batch: TickBatch,
    firstEvents: Map<string, NewEvent>,
    capacity: number,
    now: number,
  ): Promise<Map<string, CheckReason>> {
    const { scheduler, changeMonitor } = this.#dependencies;
    const needsMonitoring = (watchId: string): boolean => batch.isWatchIdle(watchId) && !changeMonitor.has(watchId);
    const reasons = await scheduler.takeWatchesToCheck(tx, now, capacity, needsMonitoring);
    // A check whose lease was taken over by a peer may still be running on this daemon.
    for (const watchId of reasons.keys()) if (!batch.isWatchIdle(watchId)) reasons.delete(watchId);
    for (const watchId of firstEvents.keys())
      if (reasons.size < capacity && batch.isWatchIdle(watchId)) reasons.getOrInsert(watchId, 'due');
    for (const [watchId, { reason }] of batch.checkRequests)
      if (reason !== 'due' || !reasons.has(watchId)) reasons.set(watchId, reason);
    return reasons;
  }

  async #launchChecks(tx: Tx, checks: AdmittedCheck[], requests: Map<string, CheckRequest>): Promise<void> {
    const { registry, inFlightChecks } = this.#dependencies;
    const launches: CheckLaunch[] = [];
    const scripts = new Map<string, string>();
    const ownerIds = checks.filter((check) => check.hasPathGrants).map((check) => check.agentId);
    const boundsByOwner = await registry.loadDirectoryBounds(tx, ownerIds);
    for (const check of checks) {
      const key = `${check.template} ${check.lease.version}`;
      const script = scripts.get(key) ?? (await registry.loadScript(tx, check.template, check.lease.version));
      scripts.set(key, script);
      const request = requests.get(check.lease.flow_id);
      launches.push({
        check,
        script,
        directoryBounds: check.hasPathGrants ? boundsByOwner.get(check.agentId) : undefined,
        isUrgent: request !== undefined,
        resolvers: request?.resolvers,
        freshness: check.isFirst ? { requestedAfter: performance.now() } : request?.freshness,
      });
    }
    inFlightChecks.launch(launches);
    tx.afterCommit(() => inFlightChecks.confirmLaunches());
  }

  /** Forwards or rejects the requests for which this daemon admitted no check. */
  #completeAdmission(
    tx: Tx,
    { ineligibleIds, onPeers, earliestDueAt }: AdmissionResult,
    reasons: Map<string, CheckReason>,
    requests: Map<string, CheckRequest>,
  ): void {
    const { runtime, scheduler, changeMonitor, inFlightChecks, checkWaiters } = this.#dependencies;
    // A new event is not forwarded, because the peer takes it from the watch's queue.
    const peerChecks = onPeers.filter(({ watchId }) => requests.has(watchId) || reasons.get(watchId) !== 'due');
    for (const { watchId, daemonId } of peerChecks) {
      const isHint = requests.get(watchId)?.freshness?.isHint ?? false;
      tx.signalPeers('checkRequested', daemonId, watchId, reasons.get(watchId) ?? 'due', isHint);
    }
    tx.afterCommit(() => {
      scheduler.registerDueTime(earliestDueAt);
      for (const watchId of ineligibleIds) requests.get(watchId)?.resolvers?.reject(createNotRunningError(watchId));
      for (const peerCheck of peerChecks) {
        const resolvers = requests.get(peerCheck.watchId)?.resolvers;
        changeMonitor.unsubscribe(peerCheck.watchId);
        if (resolvers) pollPeerCheckResult(runtime, peerCheck).then(resolvers.resolve, resolvers.reject);
      }
      for (const watchId of requests.keys()) if (!inFlightChecks.has(watchId)) checkWaiters.wake(watchId);
    });
  }
}
