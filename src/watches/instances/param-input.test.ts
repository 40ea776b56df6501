import { expect, it } from 'vitest';
import { normalizeParamInput } from './param-input.ts';

it("passes a wildcard on for a bundled template's path, and refuses it for a custom template's", () => {
  const normalizeWildcard = (under) => normalizeParamInput('path', { type: 'path', under }, '*.log', '/project', 0);
  expect(normalizeWildcard([])).toBe('/project/*.log');
  expect(() => normalizeWildcard(['/project'])).toThrow('looks like a pattern');
});

it('converts a number to a string only if it cannot have been rounded', () => {
  const normalize = (value) => normalizeParamInput('text', { type: 'string', max_bytes: 64 }, value, undefined, 0);
  expect([2 ** 53 - 1, 1.5, 2 ** 53].map(normalize)).toEqual(['9007199254740991', '1.5', 2 ** 53]);
});
