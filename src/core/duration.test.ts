import { describe, expect, it } from 'vitest';
import { DAY, describeDuration, HOUR, parseDuration } from './duration.ts';

describe('durations', () => {
  it.each([
    ['90s', 90_000],
    ['15m', 900_000],
    ['2h', 7_200_000],
    ['7d', 604_800_000],
  ])('parses %s', (text, ms) => {
    expect(parseDuration(text)).toBe(ms);
  });

  it.each(['', '0s', '-1s', '1.5h', '5', '5M', ' 5m', '5m\n', '1h30m', '1e3s', '99999999999999999999d'])(
    'rejects %j',
    (text) => {
      expect(parseDuration(text)).toBeUndefined();
    },
  );

  it('formats a duration in its two largest units', () => {
    expect([0, 59_000, 2 * HOUR + 305_000, DAY - 100].map(describeDuration)).toEqual(['0s', '59s', '2h 5m', '1d']);
  });
});
