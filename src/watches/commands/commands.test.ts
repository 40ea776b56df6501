import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { createCommandCalls } from '../../../test/support/commands.ts';
import { createTestDaemon, getRefusalCode } from '../../../test/support/test-daemon.ts';
import { startUpgradedDaemon } from '../../../test/support/upgraded-daemon.ts';
import { findProcess, readPidNamespace } from '../../core/process-table.ts';
import { loadLastAttempts } from './last-attempts.ts';

const PROGRESS = { processes: null, attempt_count: 1, will_retry: false, is_stopping: false };

/** Polls as a supervisor does, until the reply is a stop request. */
async function waitForStopReason(agent, fields) {
  for (;;) {
    const { stop_reason } = await agent('command.hold', { name: 'build', run: 'a', ...fields });
    if (stop_reason) return stop_reason;
  }
}

it("passes an operator's kill request to the supervisor, across a restart", async () => {
  const { agent, operator, restartDaemon } = await createTestDaemon();
  await createCommandCalls(agent).startCommand('a');
  const [{ agent_id, run }] = (await operator('command.list', {})).commands;

  await operator('command.kill', { agent_id, run });
  await restartDaemon();

  expect(await waitForStopReason(agent, { progress: PROGRESS })).toBe('killed');
  expect((await operator('audit.list', {})).entries[0]).toMatchObject({ action: 'command.kill', subject: 'a' });
});

it.each(['ends', 'expires'])('stops the retries when their watch %s', async (change) => {
  const heed = await createTestDaemon();
  const { flow_id } = await heed.createBundledWatch('command', { name: 'build', run: 'a' }, { expires_in: '1m' });
  await createCommandCalls(heed.agent).startCommand('a', { retry_flow_id: flow_id });
  const progress = { ...PROGRESS, will_retry: true };
  const stopReason = waitForStopReason(heed.agent, { progress, last_attempt: 'refused' });
  await expect.poll(() => heed.store.read(loadLastAttempts)).toEqual(new Map([[flow_id, 'refused']]));

  await (change === 'ends' ? heed.agent('flow.instance.end', { flow_id }) : heed.advanceClock(60_000));

  expect(await stopReason).toBe('watch_ended');
  const quotesAttempt = (await heed.listUnreadItems()).map((item) => item.body.includes('refused'));
  expect(quotesAttempt).toEqual(change === 'ends' ? [] : [true]);
});

it('reports that a command is still running when its supervisor is gone', async () => {
  const { root, agent, clock, restartDaemon, takeNextItem } = await createTestDaemon();
  const { startCommand, watchCommand } = createCommandCalls(agent);
  const command = { pid: process.pid, start_time: findProcess(process.pid).startTime };
  const processes = {
    namespace: readPidNamespace(),
    group_id: 1,
    supervisor: { pid: 1, start_time: 'other' },
    command,
  };
  await startCommand('a');
  await watchCommand(root);
  await agent('command.hold', { name: 'build', run: 'a', progress: { ...PROGRESS, processes } }, AbortSignal.abort());

  await restartDaemon();
  clock.advance(20_000);

  expect((await takeNextItem()).title).toContain('was still running when Heed lost contact');
});

describe('after an upgrade from 0.1.0', () => {
  /** 0.1.0 was running `build`, and a watch of 0.1.0's template waits for it. */
  async function upgradeReleasedHome() {
    const { heed, home, operator } = await startUpgradedDaemon(({ projectB }, { executeSql }) =>
      executeSql(`insert into commands values ('${projectB.agent_id}', 'build', 'old', '/log', 1, 'daemon_first')`),
    );
    const agent = heed.createCaller('agent', home.projectB.agent_id);
    const body = { name: 'build', run: 'old', phase: 'started', log: '/log' };
    await heed.publishEvents([{ module: 'agent', name: 'command', headers: { name: 'build' }, body }], agent);
    const storedWatch = await heed.createWatch({ name: 'build' }, { template: 'command' }, agent);
    const waitForResult = async ({ flow_id }) => {
      await expect.poll(async () => (await agent('flow.get', { flow_id })).state).toBe('ended');
      return (await agent('flow.get', { flow_id })).last_item;
    };
    async function approveUpgrade() {
      const { id } = (await operator('tray.list')).items.find((item) => item.title.startsWith('Upgrade'));
      await operator('tray.decide', { id, approve: true });
    }
    const [root, worktree] = [home.projectB.path, join(heed.baseDirectory, 'code/b-topic')];
    return { agent, root, worktree, storedWatch, waitForResult, approveUpgrade, ...createCommandCalls(agent) };
  }

  it.each(['never', 'before', 'after'])('gives each watch its own result (upgrade approved: %s)', async (timing) => {
    const { root, worktree, storedWatch, startCommand, finishCommand, watchCommand, waitForResult, approveUpgrade } =
      await upgradeReleasedHome();
    if (timing === 'before') await approveUpgrade();
    const watches = { old: storedWatch };
    for (const [run, path] of Object.entries({ main: root, topic: worktree, killed: worktree })) {
      await startCommand(run, { worktree: path });
      watches[run] = await watchCommand(path);
    }
    if (timing === 'after') await approveUpgrade();

    await finishCommand('killed', 0, { stop_reason: 'killed' });
    await finishCommand('main', 0);
    await finishCommand('topic', 1);
    await finishCommand('old', 2);

    for (const [run, watch] of Object.entries(watches))
      expect(await waitForResult(watch), run).toMatchObject({
        outcome: run === 'main' ? 'met' : 'failed',
        data: { run },
      });
  });

  it("waits with 0.1.0's template for a name that has not run in its worktree", async () => {
    const { root, worktree, startCommand, finishCommand, watchCommand, waitForResult } = await upgradeReleasedHome();
    await finishCommand('old', 0);
    const watch = await watchCommand(worktree);

    await startCommand('main', { worktree: root });
    await finishCommand('main', 0);
    await startCommand('topic', { worktree });
    await finishCommand('topic', 1);

    expect(await waitForResult(watch)).toMatchObject({ outcome: 'failed', data: { run: 'topic' } });
  });

  it("refuses to kill 0.1.0's command", async () => {
    const { agent } = await upgradeReleasedHome();

    expect(await getRefusalCode(agent('command.kill', { run: 'old' }))).toBe('state_conflict');
  });
});
