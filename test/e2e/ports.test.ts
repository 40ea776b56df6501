import { spawnSync } from 'node:child_process';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { getBuiltFilePath } from '../../src/core/installation.ts';
import { HAS_PROCFS } from '../../src/core/process-info.ts';
import { createInitializedCliFixture, createInProcessCliFixture, getToolData } from '../support/cli-fixture.ts';
import { createTestRepo, writeTestFile } from '../support/files.ts';
import { listenOnLoopback } from '../support/listen.ts';
import { startProcess, stopProcess } from '../support/local-processes.ts';
import { canUnshare } from '../support/privileges.ts';
import { findFreePort } from '../support/servers.ts';

const UNSHARE_FLAGS = ['--pid', '--fork', '--mount-proc'];

/** Responds with the content of a file, and exits when that file is deleted. */
const SERVER_SOURCE = `
  const { existsSync, readFileSync } = require('node:fs');
  const [port, bodyPath] = process.argv.slice(2);
  require('node:http').createServer((_request, response) => response.end(readFileSync(bodyPath))).listen(port, '127.0.0.1');
  setInterval(() => existsSync(bodyPath) || process.exit(), 100);`;

it("wakes each worktree's conversation for its own server or process, after a crash of the daemon", async () => {
  let repo;
  const heed = await createInitializedCliFixture(({ project }) => (repo = createTestRepo(project)));
  const worktree = join(heed.baseDirectory, 'worktree');
  repo.git('worktree', 'add', '-b', 'topic', worktree);
  const first = { env: { HEED_SESSION: 'first' } };
  const second = { env: { HEED_SESSION: 'second' }, cwd: worktree };
  const serverPath = writeTestFile(join(heed.baseDirectory, 'server.cjs'), SERVER_SOURCE);
  const bodyPath = writeTestFile(join(heed.baseDirectory, 'body'), 'starting');
  const port = String(await findFreePort());
  const child = startProcess('sleep', ['600']);

  const healthWatch = await heed.json(['watch', 'port', port, '--path', '/health', '--text', 'ready'], first);
  const processWatch = await heed.json(['watch', 'process', String(child.pid)], second);
  // Outside the project, only the execution identifies the server's worktree.
  await heed.run(
    ['exec', '--', 'sh', '-c', 'cd / && "$@"; true', 'sh', process.execPath, serverPath, port, bodyPath],
    first,
  );
  const getReading = async () =>
    (await heed.post('flow.get', { flow_id: healthWatch.flow_id }, heed.agent_token)).body.result;
  await expect.poll(getReading).toMatch(/returned 200 without the text$/);

  const watchStarting = (...flags) =>
    heed.run(['watch', 'port', port, '--text', 'starting', '--wait', ...flags], second);
  expect(await watchStarting()).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('in the main checkout (run_'),
  });
  expect((await watchStarting('--server', 'any')).status).toBe(0);

  const client = await heed.mcp();
  const toolArguments = { template: 'process', params: { pid: child.pid } };
  const toolResult = await client.callTool({ name: 'watch_create', arguments: toolArguments });
  expect(getToolData(toolResult).flow_id).toBe(processWatch.flow_id);
  await client.close();

  await heed.crash();
  await stopProcess(child);
  const processResult = await heed.run(['wait'], second);
  expect(processResult).toMatchObject({
    status: 0,
    stdout: expect.stringContaining(`Process ${child.pid} has exited`),
  });

  writeTestFile(bodyPath, 'ready');
  const healthResult = await heed.run(['wait'], first);
  expect(healthResult).toMatchObject({ status: 0, stdout: expect.stringContaining('returned 200 with the text') });
  expect(healthResult.stdout).not.toContain('has exited');
});

it.runIf(HAS_PROCFS)('does not count the server of a removed worktree for a new one at the same path', async () => {
  let repo;
  const heed = await createInitializedCliFixture(({ project }) => (repo = createTestRepo(project)));
  const cwd = join(heed.baseDirectory, 'worktree');
  repo.git('worktree', 'add', '--detach', cwd);
  const serverPath = writeTestFile(join(heed.baseDirectory, 'server.cjs'), SERVER_SOURCE);
  const port = String(await findFreePort());
  await heed.run(['exec', '--', process.execPath, serverPath, port, serverPath], { cwd });
  const watchPort = () => heed.run(['watch', 'port', port, '--path', '/', '--wait'], { cwd });
  expect((await watchPort()).status).toBe(0);

  repo.git('worktree', 'remove', cwd);
  repo.git('worktree', 'add', '--detach', cwd);

  expect(await watchPort()).toMatchObject({ status: 1, stdout: expect.stringContaining('which was deleted') });
});

it('explains each refusal, and lets a person allow, list and remove a port', async () => {
  const heed = await createInProcessCliFixture();
  const server = createServer((_request, response) => response.end('ready'));
  const port = String(await listenOnLoopback(server));
  const watchText = () => heed.run(['watch', 'port', port, '--text', 'ready', '--wait']);
  const ownPort = new URL(heed.daemon().url).port;

  expect((await heed.run(['watch', 'port', ownPort, '--path', '/healthz'])).stderr).toContain("Heed's own port");
  expect((await heed.run(['allow', 'localhost'])).stderr).toContain('heed watch port 3000 --path /health');
  expect((await heed.run(['watch', 'port', port, '--text', ''])).stderr).toContain('text is empty');
  expect((await watchText()).stderr).toContain(`heed allow localhost:${port}`);
  expect((await heed.post('flow.list', {}, heed.agent_token)).body.flows).toEqual([]);

  await heed.asOperator(['allow', `localhost:${port}`]);
  expect((await heed.run(['allow', '--list'])).stdout).toContain(`localhost:${port}`);
  expect((await watchText()).status).toBe(0);
  expect((await heed.asOperator(['allow', '--remove', port])).stdout).toBe('Removed.\n');
});

it.runIf(canUnshare(UNSHARE_FLAGS))('refuses a process watch from a command in another pid namespace', async () => {
  const heed = await createInitializedCliFixture();
  const args = [...UNSHARE_FLAGS, process.execPath, getBuiltFilePath('heed.cjs'), 'watch', 'process', '2'];
  const { stderr } = spawnSync('unshare', args, { cwd: heed.project, env: heed.env, encoding: 'utf8' });
  expect(stderr).toContain('This command runs in another pid namespace');
});
