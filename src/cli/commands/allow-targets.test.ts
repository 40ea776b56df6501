import { expect, it } from 'vitest';
import { parseTargets } from './allow-targets.ts';

it.for(['3000', ':3000', 'localhost:3000', '127.0.0.1:3000', '[::1]:3000', 'https://localhost:3000/health'])(
  'reads %s as a port',
  (target) => {
    expect(parseTargets([target])).toEqual({ roots: [], hosts: [], ports: [3000] });
  },
);

it.for(['localhost', 'http://localhost/', '127.0.0.1', '::1'])('names the port template for %s', (target) => {
  expect(() => parseTargets([target])).toThrow('heed watch port');
});

it.for(['0', 'localhost:65536', 'localhost:http'])('refuses the port in %s', (target) => {
  expect(() => parseTargets([target])).toThrow('must be from 1 to 65535');
});

it('separates hosts from directories', () => {
  expect(parseTargets(['status.example.org', '/missing/3000'])).toEqual({
    roots: ['/missing/3000'],
    hosts: ['status.example.org'],
    ports: [],
  });
});
