import { spawn, spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { Conversations } from '../../src/client/conversations.ts';
import { Home } from '../../src/client/home.ts';
import { createClient } from '../../src/client/index.ts';
import { hasStartFailedRecently } from '../../src/client/start-failure.ts';
import { sendSignal } from '../../src/core/processes.ts';
import { writeShellScript, writeTestFile } from '../support/files.ts';
import { createHarnessSession, startIdleProcess } from '../support/hooks.ts';
import { listQueuedOperations, waitForSkipMarker } from '../support/reports.ts';
import { listenOnLoopback } from '../support/listen.ts';
import {
  createInitializedCliFixture,
  createInProcessCliFixture,
  isServing,
  createCliFixture,
} from '../support/cli-fixture.ts';

async function createFixture() {
  const heed = await createInitializedCliFixture();
  const { pid } = heed.daemon();
  const { flow_id } = await heed.json(['watch', 'file', 'flag']);
  const resumeDaemon = () => sendSignal(pid, 'SIGCONT');
  onTestFinished(resumeDaemon);
  return { ...heed, flow_id, resumeDaemon, suspendDaemon: () => sendSignal(pid, 'SIGSTOP') };
}

it('ends every kind of wait at its timeout while the daemon is suspended', async () => {
  const { run, mcp, url, agent_token, flow_id, suspendDaemon } = await createFixture();
  const mcpClient = await mcp();
  await mcpClient.callTool({ name: 'watch_list', arguments: {} });
  suspendDaemon();

  const [watchWait, anyWait, runWait, typedWait, mcpWait] = await Promise.all([
    run(['wait', flow_id, '--timeout', '2s']),
    run(['wait', '--timeout', '2s']),
    run(['flow', 'run', 'wait', '--timeout', '2s']),
    createClient({ url, token: agent_token }).wait(flow_id, { timeoutMs: 2000 }),
    mcpClient.callTool({ name: 'watch_wait', arguments: { flow_id, timeout_seconds: 2 } }),
  ]);

  expect(watchWait.status).toBe(124);
  expect(anyWait.status).toBe(124);
  expect(runWait.status).toBe(124);
  expect(watchWait.stdout).toContain('did not respond');
  expect(typedWait.status).toBe('timeout');
  expect(mcpWait.content[0].text).toMatch(/^Still waiting.*did not respond/);
});

it('lists MCP tools and prompts while the daemon is suspended, and reports when the prompts are known', async () => {
  const { mcp, suspendDaemon, resumeDaemon } = await createFixture();
  suspendDaemon();
  const mcpClient = await mcp();
  const { promise: notification, resolve } = Promise.withResolvers();
  mcpClient.setNotificationHandler('notifications/prompts/list_changed', resolve);
  expect((await mcpClient.listTools()).tools.map(({ name }) => name)).toContain('watch_create');
  expect((await mcpClient.listPrompts()).prompts).toEqual([]);

  resumeDaemon();
  await notification;
  expect((await mcpClient.listPrompts()).prompts).not.toEqual([]);
});

it('fails ordinary requests with the cause while the daemon is suspended', async () => {
  const { run, url, agent_token, suspendDaemon } = await createFixture();
  suspendDaemon();

  const [list, status, refusal] = await Promise.all([
    run(['watch', 'list']),
    run(['status']),
    createClient({ url, token: agent_token })
      .call('whoami', {})
      .catch((error) => error),
  ]);

  for (const result of [list, status])
    expect(result).toMatchObject({ status: 1, stderr: expect.stringContaining('is not responding') });
  expect(refusal.code).toBe('daemon_unavailable');
});

it('wakes Codex when its turn ended while the daemon was suspended', async () => {
  const heed = await createFixture();
  writeShellScript(join(heed.baseDirectory, 'bin/codex'), `echo "$@" > '${heed.baseDirectory}/queued'\n`);
  const codex = createHarnessSession(heed, 'codex', 'thread', {
    env: { PATH: `${heed.baseDirectory}/bin:${heed.env.PATH}` },
  });
  await codex.hook('start');
  await codex.shell('watch', 'file', 'done');

  heed.suspendDaemon();
  await codex.hook('stop');
  heed.resumeDaemon();
  writeTestFile(join(heed.project, 'done'), 'x');

  await expect.poll(() => readFileSync(join(heed.baseDirectory, 'queued'), 'utf8')).toContain('done exists');
});

it('reports a stop that an outage deferred, once the waiter has found no reminder', async () => {
  const heed = await createInProcessCliFixture();
  const claude = createHarnessSession(heed, 'claude-code', 'chat', { env: { CLAUDE_PID: String(process.pid) } });
  await claude.hook('prompt');
  await waitForSkipMarker(heed, 'chat');
  const conversations = new Conversations(new Home(heed.home), []);
  conversations.save({ ...conversations.findBySession('chat'), deferredStopAt: Date.now() });
  claude.begin('wake');
  await expect
    .poll(async () => (await heed.post('session.list', {}, heed.agent_token)).body.sessions[0].state)
    .toBe('idle');
});

it('gives the daemon that replaces a suspended one each stop, claim and prompt, and then the missed reminder and briefing', async () => {
  const heed = await createFixture();
  const cursor = createHarnessSession(heed, 'cursor', 'chat');
  const [worker, runner] = ['worker', 'runner'].map((session) =>
    createHarnessSession(heed, 'claude-code', session, { env: { CLAUDE_PID: String(startIdleProcess().pid) } }),
  );
  await heed.run(['connect', 'claude-code']);
  await Promise.all([cursor, worker, runner].map((session) => session.hook('start')));
  await runner.shell('flow', 'run', 'start', 'flow_cross_repo_change', '--input', 'change=x');
  await worker.hook('stop');
  await waitForSkipMarker(heed, 'worker', ['prompt', 'stop', 'hold']);

  heed.suspendDaemon();
  await cursor.hook('tool', { tool_output: `Watching as ${heed.flow_id}.` });
  await Promise.all([cursor.hook('hold'), worker.hook('hold'), runner.hook('stop')]);
  await worker.hook('prompt');
  expect(await runner.hook('start', { source: 'compact' })).toEqual({});
  const hasNeededDaemon = (session) => listQueuedOperations(heed, session).includes('probe');
  expect(['chat', 'runner', 'worker'].filter(hasNeededDaemon)).toEqual(['chat', 'runner']);
  expect(listQueuedOperations(heed, 'runner')).not.toContain('session.stop');
  await heed.crash();

  const { flow_id } = await heed.json(['watch', 'session', 'worker']);
  await expect
    .poll(async () => (await heed.json(['session', 'list'])).sessions)
    .toContainEqual(expect.objectContaining({ session: 'chat', state: 'waiting', watches: [heed.flow_id] }));
  expect(await runner.begin('wake').done).toMatchObject({ status: 2, stderr: expect.stringContaining('step 1 of 4') });
  expect(await runner.hook('stop')).toEqual({});
  expect(JSON.stringify(await runner.hook('prompt'))).toContain('is at step 1 of 4');
  expect((await heed.json(['session', 'list'])).sessions).toContainEqual(
    expect.objectContaining({ session: 'worker', state: 'working' }),
  );
  expect((await heed.post('flow.get', { flow_id }, heed.agent_token)).body.state).toBe('enabled');
});

it('sends the reports for a daemon at HEED_URL once it responds again', async () => {
  const heed = await createFixture();
  const env = { HEED_HOME: join(heed.baseDirectory, 'client'), HEED_URL: heed.url, HEED_TOKEN: heed.agent_token };
  const claude = createHarnessSession(heed, 'claude-code', 'chat', { env });
  const getState = async () => (await heed.post('session.list', {}, heed.agent_token)).body.sessions[0].state;
  await claude.hook('prompt');
  expect(await getState()).toBe('working');

  heed.suspendDaemon();
  await claude.hook('stop');
  expect(listQueuedOperations({ home: env.HEED_HOME }, 'chat', heed.url)).toContain('session.stop');
  heed.resumeDaemon();
  await expect.poll(getState).toBe('idle');
});

it("does not repeat a start of the daemon that outlasted a hook's timeout", async () => {
  const heed = await createFixture();
  const claude = createHarnessSession(heed, 'claude-code', 'chat');
  // The suspended daemon holds the lock, and daemon.json is that of an earlier crash.
  heed.suspendDaemon();
  const { pid } = spawnSync('true');
  writeFileSync(join(heed.home, 'daemon.json'), JSON.stringify({ ...heed.daemon(), pid, url: 'http://127.0.0.1:0' }));

  expect(await claude.hook('prompt')).toEqual({});
  expect(hasStartFailedRecently(new Home(heed.home))).toBe(true);
});

it('keeps only the latest waiter while the daemon cannot start, and that waiter then wakes', async () => {
  const heed = await createInitializedCliFixture();
  const claude = createHarnessSession(heed, 'claude-code', 'chat');
  await claude.hook('start');
  await claude.shell('watch', 'file', 'flag');
  const configPath = writeTestFile(join(heed.home, 'config.json'), '{');
  await heed.crash();
  const firstWaiter = claude.begin('wake');
  const conversations = new Conversations(new Home(heed.home), []);
  await expect.poll(() => conversations.findBySession('chat').retryingWaiterStartedAt).toBeDefined();
  const secondWaiter = claude.begin('wake');
  expect(await firstWaiter.done).toMatchObject({ status: 0, stderr: '' });

  writeTestFile(configPath, '{}');
  writeTestFile(join(heed.project, 'flag'), 'done');
  await heed.run(['watch', 'list']);
  expect(await secondWaiter.done).toMatchObject({ status: 2, stderr: expect.stringContaining('flag exists') });
});

it('stops a suspended daemon', async () => {
  const { run, url, daemon, suspendDaemon } = await createFixture();
  suspendDaemon();
  expect((await run(['stop'])).stdout).toBe('Stopped.\n');
  expect(daemon()).toBeUndefined();
  expect(await isServing(url)).toBe(false);
});

it('kills a daemon that does not handle SIGTERM', async () => {
  const { run, start, baseDirectory, daemon } = createCliFixture();
  const preloadPath = writeTestFile(
    join(baseDirectory, 'hang.cjs'),
    "process.on('SIGTERM', () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0));",
  );
  const { child, done } = start(['serve'], { env: { NODE_OPTIONS: `--require ${preloadPath}` } });
  await expect.poll(daemon).toBeDefined();
  expect((await run(['stop'])).stdout).toBe('Stopped.\n');
  await done;
  expect(child.signalCode).toBe('SIGKILL');
  expect(daemon()).toBeUndefined();
});

it('does not signal a process that reused the pid, even if the recorded address does not respond', async () => {
  const { run, home, daemon } = await createInitializedCliFixture();
  const unrelatedProcess = spawn('sleep', ['600']);
  onTestFinished(() => void unrelatedProcess.kill());
  const unresponsiveServer = createServer(() => {});
  await listenOnLoopback(unresponsiveServer);
  const staleDaemonInfo = {
    ...daemon(),
    pid: unrelatedProcess.pid,
    url: `http://127.0.0.1:${unresponsiveServer.address().port}`,
  };
  await run(['stop']);
  writeFileSync(join(home, 'daemon.json'), JSON.stringify(staleDaemonInfo));

  expect((await run(['stop'])).stdout).toBe('The daemon was not running.\n');
  expect(unrelatedProcess.signalCode).toBeNull();
});
