import { expect, it } from 'vitest';
import { advanceSchedule } from './due-times.ts';

const createCronSchedule = (pattern, catchUp) => ({ kind: 'cron', pattern, timeZone: 'UTC', catchUp });
const parseTime = Date.parse;

it.each([
  ['0 9 * 6 *', '2027-06-01T09:00Z', '2027-06-01T09:00Z', '2027-06-01T09:00Z', '2027-06-02T09:00Z'],
  ['0 9 * 6 *', '2027-06-01T09:00Z', '2028-01-05T00:00Z', '2027-06-30T09:00Z', '2028-06-01T09:00Z'],
  ['0 0 29 2 *', '2028-02-29T00:00Z', '2033-01-01T00:00Z', '2032-02-29T00:00Z', '2036-02-29T00:00Z'],
  ['* * * * *', '2027-01-01T00:00Z', '2030-01-01T00:00:30Z', '2030-01-01T00:00Z', '2030-01-01T00:01Z'],
])('%s, due at %s and advanced at %s, fires for its newest due time', (pattern, stored, now, due, next) => {
  expect(advanceSchedule(createCronSchedule(pattern, 1), parseTime(stored), parseTime(now))).toMatchObject({
    fire: { due: parseTime(due) },
    nextDueAt: parseTime(next),
  });
});
