import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { tryAcquireLock } from '../../src/core/file-lock.ts';
import { writeTestFile } from '../support/files.ts';
import { createCheckBlocker } from '../support/check-blocker.ts';
import { getTlsPem, startHttpsMock } from '../support/https-mock.js';
import {
  createInitializedCliFixture,
  createInProcessCliFixture,
  createStoppedCliFixture,
} from '../support/cli-fixture.ts';

it('serves Prometheus metrics to the operator', async () => {
  const { url, run, operator_token } = await createInProcessCliFixture();
  const fetchMetrics = (token) =>
    fetch(`${url}/metrics`, { headers: token ? { authorization: `Bearer ${token}` } : {} });
  await run(['watch', 'file', 'absent']);
  await run(['template', 'new', 'big']);
  await run(['template', 'propose', 'big', '--intent', 'x']);
  const lines = (await (await fetchMetrics(operator_token)).text()).split('\n');
  expect(lines).toEqual(
    expect.arrayContaining([
      'heed_live_watches 1',
      'heed_pending_decisions 1',
      'heed_overdue_seconds 0',
      'heed_checks_total{state="failed"} 0',
      expect.stringMatching(/^heed_checks_total{state="succeeded"} [1-9]/),
    ]),
  );
});

it('refuses metrics to an agent and to an unauthenticated client', async () => {
  const { url, agent_token } = await createInProcessCliFixture();
  const fetchMetrics = (token) =>
    fetch(`${url}/metrics`, { headers: token ? { authorization: `Bearer ${token}` } : {} });
  expect((await fetchMetrics(agent_token)).status).toBe(403);
  expect((await fetchMetrics()).status).toBe(401);
});

it('completes an in-flight request before it stops', async () => {
  const { project, post, operator_token, daemon, home } = await createInitializedCliFixture();
  const checkBlocker = createCheckBlocker(project);
  const manifest = {
    id: 'held',
    version: 1,
    purpose: 'x',
    trigger: { schedule: { cron: '0 0 1 1 *' } },
    ...checkBlocker.grant,
  };
  await post(
    'flow.install',
    { script: `${checkBlocker.pause} return 7;`, manifest: JSON.stringify(manifest) },
    operator_token,
  );
  const checkResponse = post('flow.check', { flow_id: 'held' }, operator_token);
  await checkBlocker.reached();
  process.kill(daemon().pid, 'SIGTERM');
  await expect.poll(() => readFileSync(join(home, 'daemon.log'), 'utf8')).toContain('stopping');
  checkBlocker.release();
  expect(await checkResponse).toMatchObject({ status: 200, body: { result: 7 } });
  await expect.poll(daemon).toBeUndefined();
});

it('starts the daemon after a held lock is released', async () => {
  const { start, home, baseDirectory } = await createStoppedCliFixture();
  // A daemon that fails to acquire the lock logs nothing, so a preloaded script records its exit.
  const exitMarkerPath = join(baseDirectory, 'daemon-exited');
  const preloadPath = writeTestFile(
    join(baseDirectory, 'record-exit.cjs'),
    `if (process.argv.includes('serve'))
      process.on('exit', () => require('node:fs').writeFileSync(${JSON.stringify(exitMarkerPath)}, ''));`,
  );
  const lock = tryAcquireLock(join(home, 'daemon.lock'));
  const { done } = start(['inbox'], { env: { NODE_OPTIONS: `--require "${preloadPath}"` } });
  await expect.poll(() => existsSync(exitMarkerPath)).toBe(true);
  lock[Symbol.dispose]();
  expect((await done).status).toBe(0);
});

it('creates a restorable backup while watches are being set', async () => {
  const { start, json, asOperator, operator_token, post, agent_token, baseDirectory } =
    await createInitializedCliFixture();
  const createTimeWatch = async (offsetSeconds) => {
    const params = { at: new Date(Date.now() + 3_600_000 + offsetSeconds * 1000).toISOString() };
    const { body } = await post(
      'flow.instantiate',
      { template: 'time', version: 1, params, expires_in: '2h' },
      agent_token,
    );
    return body.flow_id;
  };
  const backedUpWatchId = await createTimeWatch(0);
  const backupPath = join(baseDirectory, 'my backup.db');
  const backupProcess = start(['backup', backupPath, '--token-stdin'], { input: operator_token });
  for (let offsetSeconds = 1; backupProcess.child.exitCode === null; offsetSeconds++)
    await post('flow.instance.end', { flow_id: await createTimeWatch(offsetSeconds) }, agent_token);
  expect((await backupProcess.done).status).toBe(0);
  expect(statSync(backupPath).mode & 0o777).toBe(0o600);

  const laterWatchId = await createTimeWatch(-1);
  await asOperator(['restore', backupPath]);
  const watchIds = (await json(['watch', 'list', '--all', '--limit', '1000'])).flows.map(({ flow_id }) => flow_id);
  expect(watchIds).toContain(backedUpWatchId);
  expect(watchIds).not.toContain(laterWatchId);
  expect(watchIds.length).toBeGreaterThan(1);
});

it('refuses to overwrite an existing backup', async () => {
  const { asOperator, baseDirectory } = await createInProcessCliFixture();
  const backupPath = join(baseDirectory, 'backup.db');
  await asOperator(['backup', backupPath]);
  expect((await asOperator(['backup', backupPath])).stderr).toContain('already exists');
});

it('invalidates every other sign-in when a token is rotated', async () => {
  const { post, operator_token } = await createInProcessCliFixture();
  const signIn = async () => (await post('hub.sign_in', { secret: operator_token })).body.token;
  const [currentToken, otherToken] = [await signIn(), await signIn()];
  await post('token.rotate', { principal_id: (await post('whoami', {}, currentToken)).body.id }, currentToken);
  const statuses = [currentToken, otherToken, operator_token].map(
    async (token) => (await post('whoami', {}, token)).status,
  );
  expect(await Promise.all(statuses)).toEqual([200, 401, 401]);
});

it('reports the start of the unchecked period, and a command to check now, for a watch that expired during downtime', async () => {
  const { run, json, project } = await createInitializedCliFixture();
  const { flow_id, expires_at } = await json(['watch', 'file', 'flag', '--for', '6s']);
  await run(['stop']);
  writeTestFile(join(project, 'flag'), 'x');
  await expect.poll(Date.now).toBeGreaterThan(expires_at);
  const { status, stdout } = await run(['wait', flow_id]);
  expect(status).toBe(124);
  expect(stdout).toMatch(/unchecked since 20.*daemon was stopped/);
  const args = execFileSync('sh', ['-c', `printf '%s\n' ${/To check now: heed (.*)/.exec(stdout)[1]}`], {
    encoding: 'utf8',
  });
  expect((await run([...args.trimEnd().split('\n'), '--wait'])).stdout).toContain('[met] flag exists');
});

it('reports a webhook that returned HTTP 410 in its status and in doctor', async () => {
  const endpoint = await startHttpsMock(() => ({ status: 410 }));
  onTestFinished(() => endpoint.close());
  const { run, asOperator } = await createInitializedCliFixture(({ home, baseDirectory, env }) => {
    env.NODE_EXTRA_CA_CERTS = writeTestFile(join(baseDirectory, 'ca.pem'), getTlsPem());
    writeTestFile(join(home, 'config.json'), JSON.stringify({ connect_to: [`chat.example.test=${endpoint.address}`] }));
  });
  await asOperator(['notify', 'set', 'https://chat.example.test/hook']);
  const expected = /disabled.*HTTP 410.*heed notify set URL/;
  await expect.poll(async () => (await run(['notify', 'status'])).stdout).toMatch(expected);
  expect(await run(['doctor'])).toMatchObject({ status: 1, stdout: expect.stringMatching(expected) });
});
