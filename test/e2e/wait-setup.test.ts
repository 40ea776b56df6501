import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { getBuiltFilePath } from '../../src/core/installation.ts';
import { sendSignal } from '../../src/core/processes.ts';
import {
  createCliFixture,
  createInitializedCliFixture,
  createInProcessCliFixture,
  createStoppedCliFixture,
} from '../support/cli-fixture.ts';

it('exits 124 if the daemon is suspended before the watch is set', async () => {
  const { run, daemon } = await createInitializedCliFixture();
  const { pid } = daemon();
  onTestFinished(() => sendSignal(pid, 'SIGCONT'));
  sendSignal(pid, 'SIGSTOP');
  expect(await run(['watch', 'file', 'flag', '--wait', '--timeout', '1s'])).toMatchObject({
    status: 124,
    stderr: expect.stringContaining('may not have been set'),
  });
});

it('fails a wait with the cause if the store is corrupted', async () => {
  const { run, home } = await createStoppedCliFixture();
  writeFileSync(join(home, 'heed.db'), 'not a SQLite file');
  expect(await run(['wait', '--timeout', '1h'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('Cannot open the store'),
  });
});

it('names the cause if the working directory was deleted', () => {
  const { project, env } = createCliFixture();
  const args = ['-c', 'rmdir "$PWD" && exec "$@" wait', 'sh', process.execPath, getBuiltFilePath('heed.cjs')];
  expect(spawnSync('sh', args, { cwd: project, env, encoding: 'utf8' })).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('The working directory was deleted'),
  });
});

it('names the command to run for a URL on a host that is not allowed, or on this machine', async () => {
  const { run, asOperator } = await createInProcessCliFixture();
  const getRefusalText = async (url) => (await run(['watch', 'url', url])).stderr;
  expect(await getRefusalText('https://status.example.test/')).toContain('heed allow status.example.test');
  expect(await getRefusalText('http://localhost:3000/health')).toContain('heed watch port 3000 --path /health');
  await asOperator(['allow', 'status.example.test']);
  expect(await getRefusalText('https://other.example.test/')).toContain('must be an https URL on status.example.test');
  expect(await getRefusalText('127.0.0.1:8080')).toContain('heed watch port 8080 --path /');
});
