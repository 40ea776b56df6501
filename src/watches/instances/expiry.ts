import { ScheduledTask } from '../../core/scheduled-task.ts';
import type { Runtime } from '../../store/runtime.ts';
import type { WatchLifecycle } from './lifecycle.ts';
import { getWatchIds, lockAndLoadWatches } from './rows.ts';
import { findUncheckedPeriods } from './unchecked-period.ts';

const SWEEP_BATCH_SIZE = 1000;

/** Closes expired watches and notifies their owners. Admission and commit enforce expiry independently. */
export class ExpirySweeper implements AsyncDisposable {
  readonly #runtime: Runtime;
  readonly #lifecycle: WatchLifecycle;
  readonly #sweepTask: ScheduledTask;
  readonly #startedAt: number;

  constructor(runtime: Runtime, lifecycle: WatchLifecycle) {
    this.#runtime = runtime;
    this.#lifecycle = lifecycle;
    this.#startedAt = runtime.clock.now();
    this.#sweepTask = new ScheduledTask(
      runtime.clock,
      () => this.#sweepExpiredWatches(),
      (err) => runtime.log.error({ err }, 'failed to close expired watches; retrying'),
    );
  }

  start(): void {
    this.#runtime.store.on('resync', () => this.#sweepTask.request());
    this.#sweepTask.request();
  }

  scheduleSweep(timeMs: number): void {
    this.#sweepTask.scheduleNoLaterThan(timeMs);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#sweepTask[Symbol.asyncDispose]();
  }

  #sweepExpiredWatches(): Promise<void> {
    return this.#runtime.store.write(async (tx) => {
      const now = this.#runtime.clock.now();
      const openWatchesQuery = tx
        .selectFrom('watches')
        .select(['flow_id', 'expires_at'])
        .where('phase', '=', 'open')
        .orderBy('expires_at');
      const dueWatches = await lockAndLoadWatches(
        tx,
        getWatchIds(await openWatchesQuery.where('expires_at', '<=', now).limit(SWEEP_BATCH_SIZE).execute()),
      );
      const expiredWatches = dueWatches.filter((watch) => watch.phase === 'open' && watch.expires_at <= now);
      const daemon = { now, startedAt: this.#startedAt, liveDaemonIds: this.#runtime.store.cluster.liveDaemonIds };
      await this.#lifecycle.expire(tx, expiredWatches, await findUncheckedPeriods(tx, expiredWatches, daemon));
      const nextWatch = await openWatchesQuery.limit(1).executeTakeFirst();
      tx.afterCommit(() => this.scheduleSweep(nextWatch?.expires_at ?? Infinity));
    });
  }
}
