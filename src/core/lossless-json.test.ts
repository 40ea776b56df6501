import { expect, it } from 'vitest';
import { parseLosslessJson } from './lossless-json.ts';

it.each([
  ['9007199254740993', '9007199254740993'],
  ['{"id":\n -9007199254740993}', { id: '-9007199254740993' }],
  ['[18446744073709551615,9007199254740991,-0]', ['18446744073709551615', 9007199254740991, -0]],
  ['[100000000000000000000,1e21,1234567890123456.5]', [1e20, 1e21, 1234567890123456.5]],
  ['["a:9007199254740993"]', ['a:9007199254740993']],
])('parses %s without changing the digits of an integer', (text, expected) => {
  expect(parseLosslessJson(text)).toEqual(expected);
});
