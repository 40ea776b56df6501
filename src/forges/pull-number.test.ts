import { expect, it } from 'vitest';
import { parsePullNumber } from './pull-number.ts';

it.each([
  ['12', '12'],
  ['#12', '12'],
  ['!12', '12'],
  ['123456', '123456'],
  ['#1234567', '1234567'],
])('parses %s as pull request %s', (ref, expected) => {
  expect(parsePullNumber(ref)).toBe(expected);
});

it.each(['1234567', 'main', '12a', '#', ''])('does not parse "%s" as a pull request number', (ref) => {
  expect(parsePullNumber(ref)).toBeUndefined();
});
