import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { startCommand, startScript } from '../support/exec.ts';
import { createDirectory, writeTestFile } from '../support/files.ts';
import { createCliFixture, createInitializedCliFixture, createInProcessCliFixture } from '../support/cli-fixture.ts';
import { buildFileWaitCommand } from '../support/local-processes.ts';

const WAIT_FOR_FLAG_COMMAND = ['sh', '-c', `echo waiting; ${buildFileWaitCommand('flag')}; echo finished`];

it("detaches, writes a log, and reports the exit status and the log's tail", async () => {
  const { run } = await createInProcessCliFixture();
  const script = String.raw`seq 100; printf '1%%\r\033[31m99%%\033[0m\n'; echo "$0" >&2; exit 3`;
  const { flow_id, log } = await startCommand(run, ['--watch', '--name', 'build'], ['sh', '-c', script, '--json $(x)']);
  const { status, stdout } = await run(['wait', flow_id]);
  expect(status).toBe(1);
  expect(stdout).toContain('[failed] build exited with status 3');
  expect(stdout).toContain(`  > 100\n  > 99%\n  > --json $(x)\n  > Log: ${log}\n`);
  expect(stdout).not.toContain('> 1\n');
  expect(readFileSync(log, 'utf8').startsWith('1\n2\n')).toBe(true);
});

it('reports a separate result for each run of the same command', async () => {
  const { run, project } = await createInProcessCliFixture();
  const runFlagTest = () => run(['exec', '--wait', 'test', '-e', 'flag']);
  expect((await runFlagTest()).status).toBe(1);
  writeTestFile(join(project, 'flag'));
  expect(await runFlagTest()).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('[met] test -e flag exited with status 0'),
  });
});

it('reports a missing program, a failure inside a pipeline, and the remedy for a preload error', async () => {
  const { run } = await createInProcessCliFixture();
  const script = '{ echo ASan runtime does not come first; exit 3; } | tail';
  const { flow_id } = await startCommand(run, ['--note', 'implies a watch'], [script]);
  expect((await run(['wait', flow_id])).stdout).toMatch(/status 3.*--no-line-buffering.*implies a watch/s);
  expect((await run(['exec', '--wait', '--', 'no-such-program'])).stdout).toMatch(/status 127.*command not found/s);
});

it('distinguishes the same command in two directories, and reports its result after kill -9 of the daemon', async () => {
  const { run, project, crash, json } = await createInitializedCliFixture();
  const cwd = createDirectory(project, 'sub');
  const [rootCommand, subdirectoryCommand] = [
    await startCommand(run, ['--watch'], WAIT_FOR_FLAG_COMMAND),
    await startCommand(run, ['--watch'], WAIT_FOR_FLAG_COMMAND, { cwd }),
  ];
  await crash();
  writeTestFile(join(cwd, 'flag'));
  expect((await run(['wait', subdirectoryCommand.flow_id])).stdout).toContain('> finished');
  expect((await json(['watch', 'list'])).flows).toMatchObject([{ flow_id: rootCommand.flow_id }]);
  writeTestFile(join(project, 'flag'));
  expect((await run(['wait', rootCommand.flow_id])).status).toBe(0);
});

it("fails the wait when the command's process group is killed", async () => {
  const { run } = await createInProcessCliFixture();
  const { flow_id, pid, log } = await startCommand(run, ['--watch'], WAIT_FOR_FLAG_COMMAND);
  await expect.poll(() => readFileSync(log, 'utf8')).toContain('waiting');
  process.kill(-pid, 'SIGKILL');
  expect(await run(['wait', flow_id])).toMatchObject({ status: 1, stdout: expect.stringContaining('vanished') });
});

it("reports the result while a background child keeps the output open, and continues to log the child's output", async () => {
  const { run, project } = await createInProcessCliFixture();
  const { flow_id, log } = await startScript(
    run,
    `(${buildFileWaitCommand('flag')}; echo from child) & echo from parent`,
  );
  expect(await run(['wait', flow_id])).toMatchObject({ status: 0, stdout: expect.stringContaining('> from parent') });
  writeTestFile(join(project, 'flag'));
  await expect.poll(() => readFileSync(log, 'utf8')).toBe('from parent\nfrom child\n');
  await expect.poll(() => readdirSync(dirname(log))).toHaveLength(1);
});

it('lets a command reopen /dev/stderr', async () => {
  const { run } = await createInProcessCliFixture();
  const { flow_id, log } = await startScript(run, 'echo one; echo two > /dev/stderr; echo three');
  await run(['wait', flow_id]);
  expect(readFileSync(log, 'utf8')).toBe('one\ntwo\nthree\n');
});

it("does not take the command's --json for its own when it reports an error", async () => {
  const { status, stdout, stderr } = await createCliFixture().run(['exec', '--name', '*', '--', 'gh', '--json']);
  expect([status, stdout]).toEqual([1, '']);
  expect(stderr).toContain('--name must have no *');
});
