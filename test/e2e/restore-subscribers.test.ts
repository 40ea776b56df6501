import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { writeTestFile } from '../support/files.ts';
import { createInitializedCliFixture } from '../support/cli-fixture.ts';
import { buildFileWaitCommand } from '../support/local-processes.ts';

const LOST_WATCH_RESULT = { status: 1, stdout: expect.stringContaining('was lost') };

async function createFixture() {
  const heed = await createInitializedCliFixture();
  const backupPath = join(heed.baseDirectory, 'backup.db');
  return {
    ...heed,
    createBackup: () => heed.asOperator(['backup', backupPath]),
    restoreBackup: () => heed.asOperator(['restore', backupPath]),
    /** The watch names no execution, so each call opens a new incarnation of the same watch. */
    async startBuild(session: string, script: string): Promise<string> {
      await heed.run(['exec', '--name', 'build', 'sh', '-c', script]);
      const request = { template: 'command', version: 1, params: { name: 'build' }, expires_in: '1d', session };
      return (await heed.post('flow.instantiate', request, heed.agent_token)).body.flow_id;
    },
    callAsAgent: async (operation: string, input: object) => (await heed.post(operation, input, heed.agent_token)).body,
    readInbox: async (session: string) => (await heed.json(['inbox', '--session', session])).items,
  };
}

it.each([
  ['readable', LOST_WATCH_RESULT],
  ['missing', { status: 1, stdout: expect.stringContaining('with no result') }],
])('does not report the result of an earlier incarnation if the replaced store is %s', async (state, expected) => {
  const { run, home, startBuild, createBackup, restoreBackup } = await createFixture();
  const watchId = await startBuild('A', 'exit 0');
  await run(['wait', watchId, '--session', 'A']);
  await createBackup();
  await startBuild('A', 'exit 2');
  await run(['wait', watchId, '--session', 'A']);
  if (state === 'missing') {
    await run(['stop']);
    rmSync(join(home, 'heed.db'));
  }
  await restoreBackup();
  expect(await run(['wait', watchId, '--session', 'A'])).toMatchObject(expected);
});

it('ends a watch that was open in the backup and was reopened since, and notifies both sessions', async () => {
  const { run, project, startBuild, createBackup, restoreBackup, readInbox } = await createFixture();
  const watchId = await startBuild('A', buildFileWaitCommand('first'));
  await createBackup();
  writeTestFile(join(project, 'first'));
  await expect.poll(() => readInbox('A')).toMatchObject([{ outcome: 'met' }]);
  await startBuild('B', `${buildFileWaitCommand('second')}; exit 6`);
  await restoreBackup();
  const result = await run(['wait', watchId, '--session', 'B']);
  writeTestFile(join(project, 'second'));
  expect(result).toMatchObject(LOST_WATCH_RESULT);
  for (const session of ['A', 'B'])
    expect(await readInbox(session)).toMatchObject([{ title: expect.stringContaining('was lost') }]);
  expect((await run(['watch', 'command', 'build', '--wait', '--session', 'B'])).stdout).toContain('status 6');
});

it('keeps the subscribers that were added or removed after the backup, and their tasks', async () => {
  const { run, json, project, createBackup, restoreBackup, readInbox, callAsAgent } = await createFixture();
  const subscribeSession = (session: string) =>
    json(['watch', 'file', 'flag', '--session', session, '--note', `note ${session}`]);
  const { flow_id, incarnation } = await subscribeSession('A');
  await subscribeSession('C');
  await createBackup();
  await subscribeSession('B');
  const { task_id } = await callAsAgent('task.create', { flow_id, incarnation, session: 'B' });
  await run(['watch', 'end', flow_id, '--session', 'C']);
  await restoreBackup();
  writeTestFile(join(project, 'flag'));
  expect((await run(['wait', flow_id, '--session', 'A'])).stdout).toContain('note A');
  expect(await readInbox('B')).toMatchObject([{ outcome: 'met', note: 'note B' }]);
  expect(await readInbox('C')).toEqual([]);
  expect(await callAsAgent('task.get', { task_id, session: 'B' })).toMatchObject({ result: { status: 'done' } });
});
