/** Below this duration, use wall time: `threadCpuUsage()` costs more than a typical check. */
const WALL_TIME_THRESHOLD_MS = 2;

/** Measures CPU time, by default the current thread's, so that load on the host does not fail a check. */
export class CpuStopwatch {
  readonly #startedAt = performance.now();
  readonly #getCpuUsage: () => NodeJS.CpuUsage;
  #cpuAtStart: number | undefined;

  constructor(getCpuUsage = () => process.threadCpuUsage()) {
    this.#getCpuUsage = getCpuUsage;
  }

  get elapsedMs(): number {
    const wallMs = performance.now() - this.#startedAt;
    if (wallMs < WALL_TIME_THRESHOLD_MS) return wallMs;
    const { user, system } = this.#getCpuUsage();
    const cpuMs = (user + system) / 1000;
    this.#cpuAtStart ??= cpuMs - wallMs;
    return Math.min(wallMs, cpuMs - this.#cpuAtStart);
  }

  exceeds(limitMs: number): boolean {
    const shouldMeasure = this.#cpuAtStart === undefined || performance.now() - this.#startedAt > limitMs;
    return shouldMeasure && this.elapsedMs > limitMs;
  }
}
