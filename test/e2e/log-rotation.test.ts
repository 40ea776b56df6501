import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { startScript } from '../support/exec.ts';
import { writeTestFile } from '../support/files.ts';
import { createInProcessCliFixture } from '../support/cli-fixture.ts';
import { buildFileWaitCommand } from '../support/local-processes.ts';

const MIB = 1024 * 1024;
const buildPaddingCommand = (mebibytes) => `yes ${'x'.repeat(1023)} | head -c ${mebibytes * MIB}`;

it("limits the log's size, and still reports the exit status and the last lines", async () => {
  const { run } = await createInProcessCliFixture();
  const { flow_id, log } = await startScript(run, `${buildPaddingCommand(150)}; echo last line; exit 3`);
  const { stdout } = await run(['wait', flow_id]);
  const sizes = readdirSync(dirname(log)).map(
    (name) => statSync(join(dirname(log), name), { throwIfNoEntry: false })?.size ?? 0,
  );
  expect(stdout).toMatch(/exited with status 3.*> last line\n/s);
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThanOrEqual(64 * MIB);
  expect(readFileSync(log, 'utf8').slice(-12)).toBe('x\nlast line\n');
});

it('matches a live watch against a line in the middle of rotated output', async () => {
  const { run, json, project } = await createInProcessCliFixture();
  const { flow_id, log } = await startScript(
    run,
    `${buildFileWaitCommand('flag')}; ${buildPaddingCommand(63)}; echo READY; ${buildPaddingCommand(100)}`,
  );
  const watch = await json(['watch', 'file', log, '--until', 'contains', '--text', 'READY']);
  writeTestFile(join(project, 'flag'));
  await run(['wait', flow_id]);
  expect(readFileSync(log, 'utf8').includes('READY')).toBe(false);
  expect((await run(['wait', watch.flow_id])).stdout).toContain('[met]');
});

it('does not report a line twice to a repeating watch when the log is rotated', async () => {
  const { run, json, project } = await createInProcessCliFixture();
  const { flow_id, log } = await startScript(
    run,
    `echo WARN first; ${buildFileWaitCommand('flag')}; ${buildPaddingCommand(70)}; echo WARN second`,
  );
  const watch = await json(['watch', 'file', log, '--until', 'contains', '--text', 'WARN', '--repeat', 'yes']);
  await run(['wait', watch.flow_id]);
  writeTestFile(join(project, 'flag'));
  await run(['wait', flow_id]);
  expect(existsSync(`${log}.1`)).toBe(true);
  expect((await json(['wait', watch.flow_id])).items).toMatchObject([{ body: 'WARN second' }]);
});

it('keeps the first lines for a watch that is set after the log was rotated', async () => {
  const { run } = await createInProcessCliFixture();
  const { flow_id, log } = await startScript(run, `echo Listening; ${buildPaddingCommand(70)}`);
  await run(['wait', flow_id]);
  expect(statSync(log).size).toBeLessThan(32 * MIB);
  expect((await run(['watch', 'file', log, '--text', 'Listening', '--from', 'start'])).stdout).toContain('[met]');
});

describe('an outcome that depends on rotated output', () => {
  const DONE_UNLESS_ERROR = ['--until', 'contains', '--text', 'DONE', '--fail-text', 'ERROR'];
  const buildRotatingScript = (line) =>
    `${buildFileWaitCommand('flag')}; ${buildPaddingCommand(5)}; echo ${line}; ${buildPaddingCommand(40)}; echo DONE`;

  async function finishCommand({ run, project }, { flow_id }) {
    writeTestFile(join(project, 'flag'));
    await run(['wait', flow_id]);
  }

  function expectDroppedOutputFailure({ status, stdout }) {
    expect(stdout).toContain('was dropped');
    expect(status).toBe(1);
  }

  it('is met for a watch that searched all of it', async () => {
    const heed = await createInProcessCliFixture();
    const command = await startScript(heed.run, buildRotatingScript('fine'));
    const { flow_id } = await heed.json(['watch', 'file', command.log, ...DONE_UNLESS_ERROR]);
    await finishCommand(heed, command);
    expect((await heed.run(['wait', flow_id])).status).toBe(0);
  });

  it('fails for a watch that was disabled during the rotation', async () => {
    const heed = await createInProcessCliFixture();
    const command = await startScript(heed.run, buildRotatingScript('ERROR'));
    const { flow_id } = await heed.json(['watch', 'file', command.log, ...DONE_UNLESS_ERROR]);
    await heed.json(['watch', 'file', command.log, '--until', 'contains', '--text', 'NEVER']);
    await heed.run(['watch', 'disable', flow_id]);
    await finishCommand(heed, command);
    await heed.run(['watch', 'enable', flow_id]);
    await expect.poll(async () => (await heed.json(['watch', 'show', flow_id])).state).toBe('ended');
    expectDroppedOutputFailure(await heed.run(['wait', flow_id]));
  });

  it.each([false, true])('fails for a watch that is set afterwards (another watch was live: %s)', async (isWatched) => {
    const heed = await createInProcessCliFixture();
    const command = await startScript(heed.run, buildRotatingScript('ERROR'));
    if (isWatched) await heed.json(['watch', 'file', command.log, '--until', 'contains', '--text', 'NEVER']);
    await finishCommand(heed, command);
    expectDroppedOutputFailure(await heed.run(['watch', 'file', command.log, ...DONE_UNLESS_ERROR, '--wait']));
  });

  it('fails for --until lacks when rotation removes the text', async () => {
    const heed = await createInProcessCliFixture();
    const command = await startScript(heed.run, `echo PENDING; ${buildRotatingScript('fine')}`);
    await expect.poll(() => readFileSync(command.log, 'utf8')).toContain('PENDING');
    const { flow_id } = await heed.json(['watch', 'file', command.log, '--until', 'lacks', '--text', 'PENDING']);
    await finishCommand(heed, command);
    expectDroppedOutputFailure(await heed.run(['wait', flow_id]));
  });
});

it('does not split a line when it rotates the log', async () => {
  const { run } = await createInProcessCliFixture();
  const { flow_id, log } = await startScript(run, `yes 'NOT DONE' | head -n 5000000`);
  await run(['wait', flow_id]);
  expect(new Set(readFileSync(log, 'utf8').split('\n'))).toEqual(new Set(['NOT DONE', '[…]', '']));
});
