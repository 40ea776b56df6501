import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { createTempDirectory, writeTestFile } from '../../../../test/support/files.ts';
import { parseInvocation } from './invocation.ts';

const EMPTY_PATH = { PATH: '/nonexistent' };

it.each([
  [['A=1', 'B=x y', 'make', 'C=2'], { program: 'make', args: ['C=2'], env: { A: '1', B: 'x y' } }],
  [['a && b'], { program: '/bin/sh', args: ['-c', 'a && b'] }],
  [['A=1 make'], { program: '/bin/sh', args: ['-c', 'A=1 make'] }],
  [['A=1', 'a | b'], { program: '/bin/sh', args: ['-c', 'a | b'], env: { A: '1' } }],
  [['echo', '$(x)', '&&'], { program: 'echo', args: ['$(x)', '&&'] }],
])('parses %j', (argv, expected) => {
  expect(parseInvocation(argv, EMPTY_PATH)).toMatchObject(expected);
});

it.each([
  ['npm test | tail', false, true],
  ['npm test | tail', true, true],
  ["npm test | grep -E 'passed|failed'", false, true],
  ['make || grep -q error log | tail', false, true],
  ['npm test | grep -v warning | tail', true, true],
  ['tail -f log | grep -q ready', false, false],
  ["tail -f log | grep -E 'a|b' -m1 && make", false, false],
  ['kubectl get pod web 2>&1 | grep NotFound', true, false],
])('for %j (repeated: %s), sets pipefail: %s', (script, isRepeated, expected) => {
  expect(parseInvocation([script], process.env, { isRepeated }).args.includes('pipefail')).toBe(expected);
});

it('runs an executable whose path has shell syntax directly', () => {
  const program = writeTestFile(join(createTempDirectory(), 'my build (1).sh'));
  chmodSync(program, 0o755);

  expect(parseInvocation([program], EMPTY_PATH)).toMatchObject({ program, args: [] });
});

it.each([[['']], [[' ']], [['A=1']], [['A=1', 'B=2']]])('rejects %j, which names no program', (argv) => {
  expect(() => parseInvocation(argv, EMPTY_PATH)).toThrow('No program is given');
});
