import type { FinishedCheck } from './checks/commit.ts';
import type { InFlightChecks, PendingCheckpoint } from './checks/in-flight-checks.ts';
import type { PendingEvent } from './events/publish.ts';
import type { CheckRequest, CheckRequestQueue } from './scheduler/check-requests.ts';

const MAX_CHECK_REQUESTS_PER_TICK = 1000;
const MAX_IN_FLIGHT_CHECKS = 10_000;

/** Events that wait for a tick to store them, and the resolvers of their publisher's promise. */
export interface Publication {
  events: PendingEvent[];
  resolve: () => void;
  reject: (error: unknown) => void;
}

/** The in-memory queues that a tick drains. */
export interface TickQueues {
  inFlightChecks: InFlightChecks;
  checkRequests: CheckRequestQueue;
  publications: Publication[];
}

/** The work that one tick has removed from the queues. If the tick's transaction fails, it must be restored. */
export class TickBatch {
  readonly finishedChecks: FinishedCheck[];
  readonly checkpoints: PendingCheckpoint[];
  readonly publications: Publication[];
  readonly checkRequests: Map<string, CheckRequest>;
  /** How many more checks may be in flight once `finishedChecks` are committed. */
  readonly capacity: number;
  readonly #queues: TickQueues;
  readonly #finishedWatchIds: Set<string>;

  /** With `defersResults`, finished checks stay queued for a later, larger commit. */
  static take(queues: TickQueues, defersResults: boolean): TickBatch {
    return new TickBatch(queues, defersResults);
  }

  private constructor(queues: TickQueues, defersResults: boolean) {
    const { inFlightChecks, checkRequests, publications } = queues;
    this.#queues = queues;
    this.finishedChecks = defersResults ? [] : inFlightChecks.finished.splice(0);
    this.checkpoints = inFlightChecks.pendingCheckpoints.splice(0);
    this.publications = publications.splice(0);
    this.#finishedWatchIds = new Set(
      this.finishedChecks.filter((entry) => !entry.isRetryable).map(({ check }) => check.lease.flow_id),
    );
    this.capacity = MAX_IN_FLIGHT_CHECKS - inFlightChecks.size + this.#finishedWatchIds.size;
    const requestLimit = Math.min(this.capacity, MAX_CHECK_REQUESTS_PER_TICK);
    this.checkRequests = checkRequests.take(requestLimit, (watchId) => this.isWatchIdle(watchId));
  }

  /** Whether the batch has no result and no event to store. */
  get isOnlyAdmission(): boolean {
    return this.finishedChecks.length + this.checkpoints.length + this.publications.length === 0;
  }

  get isEmpty(): boolean {
    return this.isOnlyAdmission && this.checkRequests.size === 0;
  }

  /** Whether the watch has no check in flight, other than one that this batch commits. */
  isWatchIdle(watchId: string): boolean {
    return !this.#queues.inFlightChecks.has(watchId) || this.#finishedWatchIds.has(watchId);
  }

  /** Returns the work to the queues. With `failure`, work that a caller awaits is rejected with its error instead. */
  restore(failure?: { error: unknown }): void {
    const { inFlightChecks, checkRequests, publications } = this.#queues;
    inFlightChecks.finished.unshift(...this.finishedChecks);
    inFlightChecks.pendingCheckpoints.unshift(...this.checkpoints);
    if (failure) for (const { reject } of this.publications) reject(failure.error);
    else publications.unshift(...this.publications);
    for (const [watchId, request] of this.checkRequests) {
      if (failure && request.resolvers) request.resolvers.reject(failure.error);
      else checkRequests.add(watchId, request);
    }
  }
}
