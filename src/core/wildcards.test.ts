import { expect, it } from 'vitest';
import { compileWildcard } from './wildcards.ts';

it.each([
  ['*.tgz', 'app.tgz', true],
  ['*.tgz', 'app.tgz.part', false],
  ['*.tgz', 'apptgz', false],
  ['*.tgz', '.app.tgz', false],
  ['.*', '.env', true],
  ['a*b*b', 'abab', true],
  ['a*b*b', 'ab', false],
  ['a*1*2', 'a12', true],
  ['?.log', '😀.log', true],
  ['?.log', '10.log', false],
  ['c++ (*)', 'c++ (1)', true],
  ['café*', 'cafe\u0301.txt', true],
  [`${'*a'.repeat(40)}*b`, 'a'.repeat(255), false],
])('%s against %s is %s', (pattern, name, expected) => {
  expect(compileWildcard(pattern)(name)).toBe(expected);
});
