import { expect, it } from 'vitest';
import { bindCommandArguments, findCommandIssue } from './command-arguments.ts';

const parseCommand = (text) => text.split(' ').map((arg) => (arg === '{}' ? { from: 'flow.inputs.x' } : arg));

it.each(['{}', 'sh -c {}', '/bin/bash -eo pipefail -c {}', 'env A=1 {}', 'node -e {}', 'npx {}', 'ssh host test {}'])(
  'refuses the binding in %s',
  (text) => {
    expect(findCommandIssue(parseCommand(text))).toContain('would be run as a program or a script');
  },
);

it.each(['npm test -- {}', 'sh -c script sh {}', 'pytest -k {}', 'python -m pytest -p x {}', 'npx vitest run {}'])(
  'accepts the binding in %s',
  (text) => {
    expect(findCommandIssue(parseCommand(text))).toBeUndefined();
  },
);

it.each([
  ['pytest {}', '--co', 'an option'],
  ['pytest {}', '@args.txt', 'an option'],
  ['cargo {}', '+nightly', 'an option'],
  ['pytest {}', '', 'empty'],
  ['pytest {}', 'a\nb', 'control character'],
  ['make test {}', 'SHELL=true', 'a variable'],
])('refuses to run %s with %j', (text, value, expected) => {
  expect(() => bindCommandArguments(parseCommand(text), () => value)).toThrow(expected);
});
