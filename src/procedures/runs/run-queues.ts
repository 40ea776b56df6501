import pLimit, { type LimitFunction } from 'p-limit';

/** Serializes tasks per run. A queue exists only while it has a task. */
export class RunQueues {
  readonly #queuesByRunId = new Map<string, { limiter: LimitFunction; busySince: number }>();

  async enqueue<T>(runId: string, task: () => Promise<T>): Promise<T> {
    const { limiter } = this.#queuesByRunId.getOrInsertComputed(runId, () => ({
      limiter: pLimit(1),
      busySince: performance.now(),
    }));
    try {
      return await limiter(task);
    } finally {
      if (limiter.activeCount + limiter.pendingCount === 0) this.#queuesByRunId.delete(runId);
    }
  }

  /** `busyMs` is the time since the queue was last empty, and `pendingCount` excludes the running task. */
  getBacklog(runId: string): { busyMs: number; pendingCount: number } {
    const queue = this.#queuesByRunId.get(runId);
    return { busyMs: queue ? performance.now() - queue.busySince : 0, pendingCount: queue?.limiter.pendingCount ?? 0 };
  }
}
