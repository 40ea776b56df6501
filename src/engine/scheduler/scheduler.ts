import { DeadlineTimer } from '../../core/deadline-timer.ts';
import type { Clock } from '../../core/clock.ts';
import type { Tx } from '../../store/store.ts';
import type { CheckReason } from '../checks/admission.ts';
import { lockDueWatches, selectNextDueTime, resetDueTimesBeyondInterval, listOnChangeWatchIds } from './schedules.ts';

/** Tracks the work that is not in the request queue: due times, and watches to monitor again after a restart. */
export class Scheduler implements Disposable {
  readonly #clock: Clock;
  readonly #timer: DeadlineTimer;
  readonly #onWorkAvailable: () => void;
  /** `on_change` watches that need a check before this daemon can monitor their observations. */
  #unmonitoredWatchIds: string[] | undefined;
  #hasDueWatches = true;
  #lastTickTime = Infinity;

  constructor(clock: Clock, onWorkAvailable: () => void) {
    this.#clock = clock;
    this.#onWorkAvailable = onWorkAvailable;
    this.#timer = new DeadlineTimer(clock, () => this.registerDueTime(0));
  }

  get hasPendingWork(): boolean {
    return this.#hasDueWatches || this.#unmonitoredWatchIds?.length !== 0;
  }

  hasClockMovedBack(now: number): boolean {
    return now < this.#lastTickTime;
  }

  /** Records that a watch in the store is due at `timeMs`. */
  registerDueTime(timeMs: number | null): void {
    if (timeMs === null || timeMs > this.#clock.now()) return this.#timer.scheduleNoLaterThan(timeMs ?? Infinity);
    this.#hasDueWatches = true;
    this.#onWorkAvailable();
  }

  /** Queues a check of each of these `on_change` watches, which this daemon does not monitor yet. */
  queueChangeChecks(watchIds: string[]): void {
    for (const watchId of watchIds) this.#unmonitoredWatchIds?.push(watchId);
  }

  [Symbol.dispose](): void {
    this.#timer[Symbol.dispose]();
  }

  /** Returns up to `capacity` watches to check, due ones first. Every tick calls this, to detect a clock rollback. */
  async takeWatchesToCheck(
    tx: Tx,
    now: number,
    capacity: number,
    needsMonitoring: (watchId: string) => boolean,
  ): Promise<Map<string, CheckReason>> {
    const reasons = new Map<string, CheckReason>();
    if (this.hasClockMovedBack(now)) await resetDueTimesBeyondInterval(tx, now);
    tx.afterCommit(() => (this.#lastTickTime = now));
    if (capacity <= 0) return reasons;

    if (this.#hasDueWatches) {
      this.#hasDueWatches = false;
      for (const { flow_id } of await lockDueWatches(tx, { now, limit: capacity })) reasons.set(flow_id, 'due');
      if (reasons.size < capacity)
        this.#timer.scheduleNoLaterThan((await selectNextDueTime(tx, { after: now }))[0]?.next_due_at ?? Infinity);
      else {
        this.#hasDueWatches = true;
        tx.signalPeers('checkDue', now);
      }
    }
    const unmonitoredIds = (this.#unmonitoredWatchIds ??= await listOnChangeWatchIds(tx));
    const takenIds = unmonitoredIds.slice(0, capacity - reasons.size);
    await tx.lockWatches(takenIds);
    for (const watchId of takenIds) if (needsMonitoring(watchId)) reasons.set(watchId, 'change');
    tx.afterCommit(() => unmonitoredIds.splice(0, takenIds.length));
    return reasons;
  }
}
