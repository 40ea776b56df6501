import { TokenBucketPolicy } from '../../core/token-bucket.ts';

/** The long-term fraction of one core that an agent's change-triggered checks may use. */
const CPU_SHARE = 0.5;
const BURST_MS = 2000;

/** CPU time is charged after it is used, so the debt is unbounded. */
const CPU_BUCKET = new TokenBucketPolicy(BURST_MS / CPU_SHARE, Infinity);

/** Throttles the change-triggered checks of an agent that exceeds `CPU_SHARE`. Other agents are unaffected. */
export class CpuShares {
  /** The time at which each agent's token bucket is full again. */
  readonly #fullAtByAgent = new Map<string, number>();

  recordUsage(agentId: string, cpuMs: number): void {
    this.#fullAtByAgent.set(
      agentId,
      CPU_BUCKET.spend(this.#fullAtByAgent.get(agentId) ?? 0, performance.now(), cpuMs / CPU_SHARE),
    );
  }

  getDelayMs(agentId: string): number {
    return CPU_BUCKET.getDelay(this.#fullAtByAgent.get(agentId) ?? 0, performance.now(), 0);
  }
}
