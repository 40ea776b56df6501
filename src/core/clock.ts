export interface Clock {
  /** Wall time in Unix milliseconds. */
  now(): number;
  /**
   * Calls `callback` once, when the wall clock reaches `timeMs` or moves backwards. Returns a function that cancels the
   * timer.
   */
  setTimer(timeMs: number, callback: () => void): () => void;
}

/** Timers pause during system suspend and overflow after 24 days, so a long delay is split into short timeouts. */
const MAX_SLEEP_MS = 2000;

export const systemClock: Clock = {
  now: () => Date.now(),
  setTimer(timeMs, callback) {
    let timer: NodeJS.Timeout;
    const scheduleTimeout = (startMs: number): void => {
      const onTimeout = (): void => {
        const now = Date.now();
        if (now >= timeMs || now < startMs) callback();
        else scheduleTimeout(now);
      };
      timer = setTimeout(onTimeout, Math.min(Math.max(timeMs - startMs, 0), MAX_SLEEP_MS));
    };
    scheduleTimeout(Date.now());
    return () => clearTimeout(timer);
  },
};

/** Returns a clock that is `getOffsetMs()` ahead of `baseClock`. The offset may change between calls. */
export function createOffsetClock(baseClock: Clock, getOffsetMs: () => number): Clock {
  return {
    now: () => baseClock.now() + getOffsetMs(),
    setTimer: (timeMs, callback) => baseClock.setTimer(timeMs - getOffsetMs(), callback),
  };
}
