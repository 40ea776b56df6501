import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { formatTimestamp, parseTimestamp } from './timestamp.ts';

describe('timestamps', () => {
  it('parses every timestamp that it formats', async () => {
    await fc.assert(
      fc.property(fc.integer({ min: 0, max: 2 ** 45 }), (ms) => parseTimestamp(formatTimestamp(ms)) === ms),
      { seed: 1 },
    );
  });

  it.each([
    ['2026-11-01T09:00:00.000+00:00', '2026-11-01T09:00:00Z'],
    ['2026-11-01t09:00:00.5z', '2026-11-01T09:00:00.500Z'],
  ])('normalises %s', (text, expected) => {
    expect(formatTimestamp(parseTimestamp(text))).toBe(expected);
  });

  it.each([
    '2026-11-01T09:00:00-00:00',
    '2026-11-01T09:00:00+01:00',
    '2026-11-01T09:00:00.0001Z',
    '2027-02-30T09:00:00Z',
    '2026-11-01T24:00:00Z',
    '2026-11-01T01:30',
  ])('rejects %s', (text) => expect(parseTimestamp(text)).toBeUndefined());
});
