import { spawn } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { HAS_PROCFS } from '../../src/core/process-info.ts';
import { createDirectory } from '../../test/support/files.ts';
import { readFirstLine } from '../../test/support/local-processes.ts';
import { buildVerifiedStep, createRunFixture } from '../../test/support/runs.ts';
import { findFreePort } from '../../test/support/servers.ts';
import { getRefusal } from '../../test/support/test-daemon.ts';
import { createTwoProjects } from '../../test/support/two-projects.ts';

const NESTED_WORKTREE = '.claude/worktrees/x';

async function startServerProcess(port, cwd) {
  const source = `require('http').createServer((_request, response) => response.end('ready'))
    .listen(${port}, '127.0.0.1', () => console.log('listening'))`;
  const child = spawn(process.execPath, ['-e', source], { cwd });
  onTestFinished(() => void child.kill('SIGKILL'));
  await readFirstLine(child);
  return child.pid;
}

async function createWorktreeFixture() {
  const { heed, first, second, setWatch } = await createTwoProjects();
  const [nested, sibling] = [join(heed.root, NESTED_WORKTREE), join(heed.baseDirectory, 'sibling')];
  for (const path of [nested, sibling]) first.git('worktree', 'add', '--detach', path);
  const port = await findFreePort();

  const startServer = (cwd) => startServerProcess(port, cwd);
  const watchPort = (params) => setWatch(first, 'port', { port, ...params });
  const getResult = async (params) => (await watchPort(params)).last_item;
  return { heed, first, second, nested, sibling, port, startServer, watchPort, getResult };
}

it("fails each kind of watch for a nested worktree's server, unless it accepts any server", async () => {
  const { heed, nested, sibling, startServer, getResult } = await createWorktreeFixture();
  const pid = await startServer(createDirectory(nested, 'web'));

  for (const params of [{}, { path: '/health' }, { text: 'ready' }, { worktree: sibling }])
    expect(await getResult(params)).toMatchObject({
      outcome: 'failed',
      title: expect.stringContaining('--server any'),
      body: `Process ${pid} runs in the worktree ${NESTED_WORKTREE}.`,
      data: { reason: 'other_worktree', worktree: NESTED_WORKTREE, pid },
    });
  for (const params of [{ server: 'any' }, { worktree: NESTED_WORKTREE }, { worktree: join(nested, 'web') }])
    expect((await getResult(params)).outcome).toBe('met');
  expect((await getResult({ worktree: heed.root })).outcome).toBe('failed');
});

it("gives each worktree its own result when the main checkout's server starts later", async () => {
  const { heed, first, nested, port, startServer, watchPort } = await createWorktreeFixture();
  await heed.operator('bounds.allow', { ports: [port] });
  const ownWatch = await watchPort({ text: 'ready' });
  const otherWatch = await watchPort({ text: 'ready', worktree: nested });

  await startServer(heed.root);

  const takeResult = ({ flow_id }) => heed.takeNextItem({ flow_id }, first.agent);
  expect((await takeResult(ownWatch)).outcome).toBe('met');
  expect(await takeResult(otherWatch)).toMatchObject({ outcome: 'failed', data: { worktree: '.' } });
});

it("accepts another project's server, and does not name its directory", async () => {
  const { second, startServer, getResult } = await createWorktreeFixture();
  await startServer(second.path);
  const item = await getResult({});
  expect(item.outcome).toBe('met');
  expect(JSON.stringify(item)).not.toContain(second.path);
});

it.runIf(HAS_PROCFS)('does not attribute the server of a removed nested worktree to the main checkout', async () => {
  const { nested, startServer, getResult } = await createWorktreeFixture();
  await startServer(nested);
  rmSync(nested, { recursive: true });
  expect(await getResult({})).toMatchObject({ outcome: 'failed', body: expect.stringContaining('which was deleted') });
});

it('refuses a worktree that the project does not have', async () => {
  const { second, watchPort } = await createWorktreeFixture();
  for (const worktree of ['missing', second.path])
    expect((await getRefusal(watchPort({ worktree }))).message).toContain('must be a worktree of this project');
});

it("does not prove a step of a linked worktree's run with the main checkout's server", async () => {
  const port = await findFreePort();
  const start = {};
  const heed = await createRunFixture([buildVerifiedStep('artifact_exists', { watch: 'port', params: { port } })], {
    start,
    async prepare({ root, repo, operator }) {
      start.worktree = join(root, NESTED_WORKTREE);
      repo.git('worktree', 'add', '--detach', start.worktree);
      await operator('project.init', { project: root, starters: false });
    },
  });
  await startServerProcess(port, heed.root);

  const { flow_id } = (await heed.submitStep()).run.step_states[0].waiting;

  expect(await heed.takeNextItem({ flow_id })).toMatchObject({ outcome: 'failed', data: { reason: 'other_worktree' } });
});
