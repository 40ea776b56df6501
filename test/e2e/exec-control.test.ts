import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { listGroupMembers } from '../../src/core/process-table.ts';
import { sendSignal } from '../../src/core/processes.ts';
import { createInitializedCliFixture, createInProcessCliFixture } from '../support/cli-fixture.ts';
import { createTestRepo, writeTestFile } from '../support/files.ts';
import { buildFileWaitCommand } from '../support/local-processes.ts';
import { hasProgram } from '../support/programs.ts';

const waitForLog = ({ log }, text) => expect.poll(() => readFileSync(log, 'utf8')).toContain(text);
const waitForEmptyGroup = ({ pid }) => expect.poll(() => listGroupMembers(pid)).toEqual([]);

async function createFixture(createBaseFixture = createInProcessCliFixture) {
  let repo;
  const heed = await createBaseFixture(({ project }) => (repo = createTestRepo(project)));
  const worktree = join(heed.baseDirectory, 'topic');
  repo.git('worktree', 'add', worktree);
  async function startCommand(flags, script, options = {}) {
    const { stdout } = await heed.run(['exec', '--json', '--watch', ...flags, '--', script], options);
    const started = JSON.parse(stdout);
    onTestFinished(() => sendSignal(-started.pid, 'SIGKILL'));
    return started;
  }
  const createFlag = (name, directory = heed.project) => writeTestFile(join(directory, name));
  return { ...heed, worktree, startCommand, createFlag };
}

it('keeps executions of one name apart, across worktrees, conversations and a refusal', async () => {
  const { run, json, worktree, startCommand, createFlag } = await createFixture();
  const startBuild = (session, script, options) =>
    startCommand(['--name', 'build', '--session', session], script, options);
  const first = await startBuild(
    'A',
    `echo 'a.c:1:1: error: first' && seq 200 && ${buildFileWaitCommand('a')}; exit 1`,
  );
  const second = await startBuild('B', `echo second; ${buildFileWaitCommand('b')}`);
  const topic = await startBuild('C', `echo topic; ${buildFileWaitCommand('c')}; echo end; exit 3`, { cwd: worktree });

  expect((await run(['exec', '--name', 'build', '--watch', '--for', '9999d', 'true'])).stderr).toContain('at most');
  expect((await run(['kill', 'build'])).stderr).toContain(`${second.run}, ${first.run}`);
  expect((await run(['ps'])).stdout).toMatch(new RegExp(`${topic.run} +running .* ${topic.pid} +${worktree} +build`));
  expect((await json(['watch', 'list'])).flows).toHaveLength(3);
  expect((await run(['logs', 'build'])).stdout).toBe('second\n');
  expect((await run(['logs', 'build', '--session', 'A'])).stdout).toContain('error: first');
  expect((await json(['watch', 'command', 'build', '--session', 'A'])).flow_id).toBe(first.flow_id);
  expect((await run(['exec', '--name', first.run, 'true'])).stderr).toContain("form of an execution's id");

  const followedLog = run(['logs', 'build', '--follow'], { cwd: worktree });
  createFlag('b');
  expect(await run(['wait', '--session', 'B'])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining(second.run),
  });
  expect((await run(['kill', 'build', '--session', 'B'])).stderr).toContain(`heed kill ${first.run}`);
  createFlag('a');
  createFlag('c', worktree);
  expect((await run(['wait', '--session', 'A'])).stdout).toMatch(/status 1.*> a.c:1:1: error: first.*> 200\n/s);
  expect((await run(['watch', 'command', 'build', '--wait'], { cwd: worktree })).stdout).toContain('status 3');
  expect(await followedLog).toMatchObject({ status: 0, stdout: 'topic\nend\n' });
});

it('ends the whole process group on SIGTERM, heed kill and --kill-after, and never reports success', async () => {
  const { run, crash, startCommand } = await createFixture(createInitializedCliFixture);
  const signalled = await startCommand([], 'trap "exit 0" TERM; sleep 600 & echo ready; wait');
  const killed = await startCommand(['--name', 'server'], `set -m; (trap '' TERM; echo ready; sleep 600) & wait`);
  const timedOut = await startCommand(['--kill-after', '1s'], 'sleep 600 & wait');
  for (const command of [signalled, killed]) await waitForLog(command, 'ready');
  await crash();

  process.kill(signalled.pid, 'SIGTERM');
  expect((await run(['kill', 'server'])).stdout).toContain('ended with SIGTERM (killed)');

  for (const [command, title] of [
    [signalled, 'was stopped on request, and exited with status 0'],
    [killed, 'was stopped on request, and was killed by SIGTERM'],
    [timedOut, 'reached its --kill-after deadline'],
  ]) {
    expect(await run(['wait', command.flow_id])).toMatchObject({ status: 1, stdout: expect.stringContaining(title) });
    await waitForEmptyGroup(command);
  }
  expect((await run(['kill', 'server'])).stdout).toContain('had already ended');
});

it('ends a background process that outlives the command, on heed kill and --kill-after', async () => {
  const { run, startCommand } = await createFixture();
  const timedOut = await startCommand(['--kill-after', '2s'], 'sleep 600 &');
  const killed = await startCommand([], 'sleep 600 > /dev/null 2>&1 &');
  await run(['wait', killed.flow_id]);

  expect((await run(['kill', killed.run])).stdout).toContain('Killed the remaining processes');

  for (const command of [timedOut, killed]) await waitForEmptyGroup(command);
});

it('keeps logging after its supervisor is killed, and then reports that the status is unknown', async () => {
  const { run, startCommand, createFlag } = await createFixture();
  const command = await startCommand(
    [],
    `${buildFileWaitCommand('a')}; seq 100000; echo survived; ${buildFileWaitCommand('b')}`,
  );
  const server = await startCommand(['--name', 'server'], 'sleep 600');

  for (const { pid } of [command, server]) process.kill(pid, 'SIGKILL');
  createFlag('a');

  await waitForLog(command, 'survived');
  expect((await run(['kill', 'server'])).status).toBe(0);
  await waitForEmptyGroup(server);
  createFlag('b');
  expect((await run(['wait', command.flow_id])).stdout).toMatch(
    /failed.*unknown status.*> survived.*supervisor was killed/s,
  );
  await waitForEmptyGroup(command);
});

it('reports the result of a command that exits while its token is invalid', async () => {
  const { run, post, asOperator, operator_token, agent_id, startCommand, createFlag } = await createFixture();
  const command = await startCommand([], `${buildFileWaitCommand('flag')}; echo survived`);

  expect((await post('token.rotate', { principal_id: agent_id }, operator_token)).status).toBe(200);
  createFlag('flag');
  await waitForLog(command, 'survived');
  await asOperator(['init', '--yes']);

  await waitForEmptyGroup(command);
  expect((await run(['watch', 'command', command.run, '--wait'])).stdout).toContain('exited with status 0');
});

it('repeats a command until it succeeds or its watch stops, with one notice', async () => {
  const { run, json, crash, startCommand, createFlag } = await createFixture(createInitializedCliFixture);
  const startRetries = (script, flags = []) => startCommand(['--retry-every', '1s', ...flags], script);
  const succeeding = await startRetries('test -e flag || { echo missing; exit 1; }', ['--session', 'A']);
  const expiring = await startRetries('echo refused; exit 7', ['--for', '2s']);
  const ended = await startRetries('exit 1');
  await waitForLog(succeeding, 'missing\nmissing');
  await crash();

  createFlag('flag');
  await run(['watch', 'end', ended.flow_id]);

  expect((await run(['wait', expiring.flow_id])).status).toBe(124);
  for (const command of [succeeding, expiring, ended]) await waitForEmptyGroup(command);
  expect((await json(['wait', '--session', 'A'])).items).toMatchObject([
    {
      outcome: 'met',
      title: expect.stringMatching(/after \d+ attempts/),
      body: expect.not.stringContaining('missing\n'),
    },
  ]);
  for (const command of ['no-such-program', 'no-such-program argument'])
    expect((await run(['exec', '--wait', '--retry-every', '1s', command])).stdout).toMatch(/failed.*status 127/);
});

it.skipIf(process.platform !== 'linux' || !hasProgram('stdbuf') || !hasProgram('python3'))(
  'logs each line of a running Python program and of a pipeline, which see no terminal',
  async () => {
    const { startCommand } = await createFixture();
    const python = `python3 -c 'import sys, time; print("tty", sys.stdout.isatty()); time.sleep(600)'`;

    const command = await startCommand([], `${python} | grep tty | sed s/tty/terminal/`);

    await expect.poll(() => readFileSync(command.log, 'utf8')).toBe('terminal False\n');
  },
);

it('bounds its set-up by --timeout, and then starts nothing', async () => {
  const { run, json, daemon } = await createFixture(createInitializedCliFixture);
  const { pid } = daemon();
  process.kill(pid, 'SIGSTOP');

  const result = await run(['exec', '--timeout', '1s', 'true']).finally(() => process.kill(pid, 'SIGCONT'));

  expect(result).toMatchObject({ status: 124, stderr: expect.stringContaining('The command was not started') });
  expect((await json(['ps'])).commands).toEqual([]);
});
