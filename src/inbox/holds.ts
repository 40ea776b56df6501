import { SECOND } from '../core/duration.ts';

/** Covers the time between the reply to a wait and the reservation that follows it. */
const RESERVATION_GRACE_MS = SECOND;

interface Hold {
  /** Undefined holds every item of the session. */
  watchId: string | undefined;
  timer?: NodeJS.Timeout;
}

/**
 * A command or tool that will print a notice as its result holds that notice back from its session's hooks. Holds are
 * in memory only, because losing one can at worst repeat a notice.
 */
export class Holds {
  readonly #holdsBySession = new Map<string, Map<string | symbol, Hold>>();
  readonly #onReleased: (agentId: string) => void;

  constructor(onReleased: (agentId: string) => void) {
    this.#onReleased = onReleased;
  }

  /** Sets or replaces the hold `holdId`. A `durationMs` of 0 releases it. */
  set(
    agentId: string,
    session: string,
    holdId: string | symbol,
    watchId: string | undefined,
    durationMs: number,
  ): void {
    const key = `${agentId} ${session}`;
    const holds = this.#holdsBySession.getOrInsertComputed(key, () => new Map());
    const release = (): void => {
      holds.delete(holdId);
      if (holds.size === 0) this.#holdsBySession.delete(key);
      this.#onReleased(agentId);
    };
    clearTimeout(holds.get(holdId)?.timer);
    if (durationMs === 0) release();
    else holds.set(holdId, { watchId, timer: setTimeout(release, durationMs).unref() });
  }

  /** Holds the items of `watchId` while `wait` runs, and then briefly if it returned any. */
  async holdDuring<Item>(
    agentId: string,
    session: string,
    { flow_id: watchId, timeout_ms }: { flow_id?: string | undefined; timeout_ms: number },
    wait: () => Promise<Item[]>,
  ): Promise<Item[]> {
    const holdId = Symbol();
    this.set(agentId, session, holdId, watchId, timeout_ms + RESERVATION_GRACE_MS);
    let items: Item[] = [];
    try {
      return (items = await wait());
    } finally {
      this.set(agentId, session, holdId, watchId, items.length > 0 ? RESERVATION_GRACE_MS : 0);
    }
  }

  /** Returns the ids of the watches that are held, or 'all'. */
  listHeldWatchIds(agentId: string, session: string): string[] | 'all' {
    const holds = [...(this.#holdsBySession.get(`${agentId} ${session}`)?.values() ?? [])];
    return holds.some(({ watchId }) => watchId === undefined) ? 'all' : holds.flatMap(({ watchId }) => watchId ?? []);
  }
}
