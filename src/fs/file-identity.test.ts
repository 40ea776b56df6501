import { statSync } from 'node:fs';
import { expect, it } from 'vitest';
import { getBirthTime } from './file-identity.ts';

it.runIf(process.platform === 'linux')('reports no birth time on a file system that records none', () => {
  expect(getBirthTime(statSync('/proc/version'))).toBeNull();
});
