import { sql } from 'kysely';
import { DeadlineTimer } from '../../core/deadline-timer.ts';
import { MINUTE } from '../../core/duration.ts';
import { fromJson } from '../../core/json.ts';
import type { Runtime } from '../../store/runtime.ts';
import type { Run } from './run.ts';
import { HeadMonitor } from './worktree/head-monitor.ts';
import type { Worktrees } from './worktree/worktrees.ts';

/** Refreshes this daemon's runs in the background: when a followed branch moves, and when a peer requests it. */
export class RunMonitor implements AsyncDisposable {
  readonly #dependencies: Runtime & { worktrees: Worktrees };
  readonly #refreshRun: (runId: string) => Promise<void>;
  readonly #headMonitor: HeadMonitor;
  readonly #backgroundTasks = new Set<Promise<unknown>>();
  readonly #pollTimer: DeadlineTimer;
  #isStopped = false;

  constructor(dependencies: Runtime & { worktrees: Worktrees }, refreshRun: (runId: string) => Promise<void>) {
    this.#dependencies = dependencies;
    this.#refreshRun = refreshRun;
    this.#headMonitor = new HeadMonitor(dependencies.log, (runId) => this.#scheduleRefresh(runId));
    this.#pollTimer = new DeadlineTimer(dependencies.clock, () =>
      this.#headMonitor.runIds.forEach((runId) => this.#scheduleRefresh(runId)),
    );
  }

  start(): Promise<void> {
    const { store } = this.#dependencies;
    store.on(
      'worktreeReadRequested',
      (daemonId, runId) => daemonId === store.cluster.daemonId && this.#scheduleRefresh(runId),
    );
    store.on('resync', () => this.#runInBackground(() => this.#refreshOpenRuns()));
    store.on('projectMoved', () => {
      for (const runId of this.#headMonitor.runIds) this.unsubscribe(runId);
      this.#runInBackground(() => this.#refreshOpenRuns());
    });
    return this.#refreshOpenRuns();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#isStopped = true;
    this.#pollTimer[Symbol.dispose]();
    await Promise.all(this.#backgroundTasks);
    for (const runId of this.#headMonitor.runIds) this.unsubscribe(runId);
  }

  /** Monitors the run's HEAD only while the run is open and follows a branch. */
  updateSubscription({ row: { run_id, is_open, worktree, runner_id }, context }: Run): void {
    if (!is_open || !context.followed || !worktree) return this.unsubscribe(run_id);
    this.#pollTimer.scheduleNoLaterThan(this.#dependencies.clock.now() + MINUTE);
    if (!this.#headMonitor.has(run_id))
      this.#runInBackground(async () => {
        const reader = await this.#dependencies.worktrees.createReader(runner_id);
        this.#headMonitor.subscribe(run_id, (await reader.openRepository(worktree))?.observations ?? []);
      });
  }

  unsubscribe(runId: string): void {
    this.#headMonitor.unsubscribe(runId);
  }

  async #refreshOpenRuns(): Promise<void> {
    const { store } = this.#dependencies;
    const openRuns = await store.read((db) =>
      db.selectFrom('runs').select(['run_id', 'context']).where('is_open', '=', sql.lit(1)).execute(),
    );
    for (const { run_id, context } of openRuns) {
      const { followed, daemon } = fromJson(context);
      if (followed && daemon === store.cluster.daemonId) this.#scheduleRefresh(run_id);
    }
  }

  #scheduleRefresh(runId: string): void {
    this.#runInBackground(() => this.#refreshRun(runId));
  }

  #runInBackground(callback: () => Promise<unknown>): void {
    if (this.#isStopped) return;
    const task = callback()
      .catch((err: unknown) => this.#dependencies.log.warn({ err }, "a run's worktree could not be read"))
      .finally(() => this.#backgroundTasks.delete(task));
    this.#backgroundTasks.add(task);
  }
}
