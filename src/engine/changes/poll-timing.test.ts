import { expect, it } from 'vitest';
import { getPollTiming } from './poll-timing.ts';

it('sends a server at most 450 requests in the first minute, and one a second after 100 s', () => {
  let requestCount = 0;
  for (let ageMs = 0; ageMs < 60_000; ageMs += getPollTiming('get', ageMs, 0).minGapMs) requestCount++;
  expect(requestCount).toBeLessThanOrEqual(450);
  expect(getPollTiming('get', 100_000, 0)).toEqual({ minGapMs: 1000, maxGapMs: 1000 });
  expect(getPollTiming('get', 86_400_000, 0)).toEqual({ minGapMs: 1000, maxGapMs: 1000 });
});

it.for(['refused', 'connect', 'get'])('limits the total rate of %s probes, whatever their number', (pollClass) => {
  for (const pollCount of [1, 100, 10_000])
    expect((pollCount * 1000) / getPollTiming(pollClass, 0, pollCount).minGapMs).toBeLessThanOrEqual(10);
});
