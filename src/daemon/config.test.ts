import { expect, it } from 'vitest';
import { createTempDirectory } from '../../test/support/files.ts';
import { Home } from '../client/home.ts';
import { readConfig } from './config.ts';

it.each(['nats://', 'nats://a,nats://b', 'nats://to/ken@host', 'nats://u:a%z@host'])(
  'rejects the NATS URL %s',
  (nats_url) => {
    expect(() => readConfig(new Home(createTempDirectory()), { nats_url })).toThrow('--nats-url must be');
  },
);

it.each([
  ['a trailing comma', '{\n  "port": 1,\n}', 'line 3, column 1'],
  ['leading blank lines', '\r\n\r\n{"port": nope}', 'line 3, column 10'],
  ['a comment', '{\n  // Local\n}', 'line 2, column 3'],
  ['a missing brace', '{"port": 1', 'line 1, column 11'],
  ['an unquoted value', '{"database_url": hunter2}', 'line 1, column 18'],
])('names the file and position of %s in config.json, without quoting its text', (_description, text, position) => {
  const home = new Home(createTempDirectory());
  home.write('config.json', text);

  expect(() => readConfig(home, {})).toThrow(`${home.getPath('config.json')} cannot be read as JSON: `);
  expect(() => readConfig(home, {})).toThrow(new RegExp(`JSON: [a-z ]+ at ${position}\\.$`));
});
