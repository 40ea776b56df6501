import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { systemClock } from './clock.ts';
import { DAY, HOUR } from './duration.ts';

describe('the system clock', () => {
  function setFakeTimer(ms) {
    vi.useFakeTimers();
    const callback = vi.fn<() => void>();
    systemClock.setTimer(Date.now() + ms, callback);
    onTestFinished(() => void vi.useRealTimers());
    return callback;
  }

  it('fires a timer after 30 days, and not before', () => {
    const callback = setFakeTimer(30 * DAY);
    vi.advanceTimersByTime(10_000);
    vi.setSystemTime(Date.now() + 30 * DAY - 20_000);
    vi.advanceTimersByTime(9_999);
    expect(callback).not.toHaveBeenCalled();
    vi.advanceTimersByTime(1);
    expect(callback).toHaveBeenCalledOnce();
  });

  it.each([
    ['forward', 8 * HOUR],
    ['back', -8 * HOUR],
  ])('fires a timer within 2 seconds after the wall clock jumps %s with timers frozen', (_direction, offsetMs) => {
    const callback = setFakeTimer(HOUR);
    vi.setSystemTime(Date.now() + offsetMs);
    vi.advanceTimersByTime(2000);
    expect(callback).toHaveBeenCalledOnce();
  });
});
