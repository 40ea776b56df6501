import { join } from 'node:path';
import { expect, it } from 'vitest';
import { DAY } from '../../src/core/duration.ts';
import { createCommandCalls } from '../../test/support/commands.ts';
import { createTestRepo } from '../../test/support/files.ts';
import { buildVerifiedStep, createRunFixture } from '../../test/support/runs.ts';
import { createTestDaemon, getRefusalCode } from '../../test/support/test-daemon.ts';

async function createCommandFixture() {
  const heed = await createTestDaemon();
  const worktree = join(heed.baseDirectory, 'topic');
  createTestRepo(heed.root).git('worktree', 'add', worktree);
  return Object.assign(heed, createCommandCalls(heed.agent), { worktree });
}

it('reports the age of a result, and forgets it after a week', async () => {
  const { root, startCommand, finishCommand, watchCommand, advanceClock } = await createCommandFixture();
  await startCommand('a');
  await finishCommand('a', 0);

  await advanceClock(6 * DAY);
  expect((await watchCommand(root)).last_item).toMatchObject({
    outcome: 'met',
    title: 'build exited with status 0 after 0s, 6d ago [a]',
    body: 'end of a\nLog: /log',
  });

  await advanceClock(DAY + 1000);
  expect((await watchCommand(root)).result).toBe('waiting for build, which has not run in the main checkout');
});

it("gives each worktree's conversation the result of its own execution", async () => {
  const { root, worktree, startCommand, finishCommand, watchCommand, takeNextItem } = await createCommandFixture();
  await startCommand('main', { worktree: root });
  await startCommand('topic', { worktree });
  await watchCommand(root, 'build', { session: 'A' });
  await watchCommand(worktree, 'build', { session: 'B' });

  await finishCommand('topic', 0);
  await finishCommand('main', 1);

  expect(await takeNextItem({ session: 'A' })).toMatchObject({ outcome: 'failed', data: { run: 'main' } });
  expect(await takeNextItem({ session: 'B' })).toMatchObject({ outcome: 'met', data: { run: 'topic', worktree } });
});

it('waits for a name that has not run in its worktree, and stays with the first execution there', async () => {
  const { root, worktree, startCommand, finishCommand, watchCommand, takeNextItem } = await createCommandFixture();
  await startCommand('leftover', { worktree: root });
  await finishCommand('leftover', 0);
  expect((await watchCommand(worktree)).state).toBe('enabled');

  for (const [run, path] of [
    ['main', root],
    ['first', worktree],
    ['second', worktree],
  ])
    await startCommand(run, { worktree: path });
  for (const run of ['main', 'second']) await finishCommand(run, 0);
  await finishCommand('first', 2);

  expect(await takeNextItem()).toMatchObject({ data: { run: 'first' }, body: expect.stringContaining('A newer') });
});

it.each(['before the next starts', 'while the next runs', 'after the next has ended'])(
  'binds a watch that has only a name, as the Hub sets it, past an execution that exits %s',
  async (timing) => {
    const { worktree, startCommand, finishCommand, createBundledWatch, takeNextItem } = await createCommandFixture();
    const createWatch = () => createBundledWatch('command', { name: 'build' });
    await startCommand('earlier');
    if (timing.startsWith('before')) await finishCommand('earlier', 0);
    await startCommand('latest');
    if (timing.startsWith('while')) await finishCommand('earlier', 0);
    await startCommand('topic', { worktree });
    await finishCommand('topic', 0);
    if (!timing.startsWith('after')) await createWatch();
    await finishCommand('latest', 2);
    await finishCommand('earlier', 0);
    if (timing.startsWith('after')) await createWatch();
    expect(await takeNextItem()).toMatchObject({ outcome: 'failed', data: { run: 'latest', status: 2 } });
  },
);

it("binds to an execution's id from any worktree, and rejects an unknown id", async () => {
  const { worktree, startCommand, finishCommand, watchCommand } = await createCommandFixture();
  await startCommand('run_000000000001');
  await startCommand('run_000000000002');
  await finishCommand('run_000000000001', 3);

  expect((await watchCommand(worktree, 'run_000000000001')).last_item.data).toMatchObject({ status: 3 });
  expect(await getRefusalCode(watchCommand(worktree, 'run_000000000003'))).toBe('not_found');
});

it('gives a watch the result that came while it was disabled, also after a restart', async () => {
  const { root, agent, startCommand, finishCommand, watchCommand, takeNextItem, restartDaemon } =
    await createCommandFixture();
  await startCommand('a');
  const { flow_id } = await watchCommand(root);
  await agent('flow.disable', { flow_id });
  await takeNextItem();
  await finishCommand('a', 4);
  await restartDaemon();

  await agent('flow.enable', { flow_id });

  expect(await takeNextItem()).toMatchObject({ outcome: 'failed', data: { status: 4 } });
});

it.each([
  [0, { stop_reason: 'killed' }, 'was stopped on request, and exited with status 0'],
  [0, { stop_reason: 'timed_out' }, 'reached its --kill-after deadline'],
  [null, {}, 'ended with an unknown status'],
])('fails for status %s with %j', async (status, fields, title) => {
  const { root, startCommand, finishCommand, watchCommand } = await createCommandFixture();
  await startCommand('a');
  await finishCommand('a', status, fields);

  expect((await watchCommand(root)).last_item).toMatchObject({
    outcome: 'failed',
    title: expect.stringContaining(title),
  });
});

it('keeps the first error, the last line and the log when the body is too long', async () => {
  const { root, startCommand, finishCommand, watchCommand } = await createCommandFixture();
  await startCommand('a');
  await finishCommand('a', 1, { first_error: `error: ${'e'.repeat(390)}`, tail: `${'t'.repeat(1190)}\nlast` });

  expect((await watchCommand(root)).last_item.body).toMatch(
    /^First error:\nerror: e+\nLast lines:\nt+\nlast\nLog: \/log$/,
  );
});

it('fails when the supervisor does not reconnect after a restart, and takes its late result', async () => {
  const {
    root,
    startCommand,
    finishCommand,
    watchCommand,
    restartDaemon,
    advanceClock,
    agent,
    listUnreadItems,
    clock,
  } = await createCommandFixture();
  await startCommand('a');
  await watchCommand(root);
  const holdController = new AbortController();
  const holdRequest = agent('command.hold', { name: 'build', run: 'a' }, holdController.signal);
  await watchCommand(root);
  await advanceClock(8 * 3_600_000);
  holdController.abort();
  await holdRequest;
  expect(await listUnreadItems()).toEqual([]);

  await restartDaemon();
  clock.advance(20_000);
  await expect
    .poll(() => listUnreadItems())
    .toMatchObject([{ outcome: 'failed', title: expect.stringContaining('It may still be running') }]);

  await finishCommand('a', 0);
  expect((await watchCommand(root)).last_item.outcome).toBe('met');
});

it("proves a step only with the execution in the run's worktree", async () => {
  const start: { worktree?: string } = {};
  const step = buildVerifiedStep('test_pass', { watch: 'command', params: { name: 'build' } });
  const { agent, submitStep, getStepState } = await createRunFixture([step], {
    start,
    async prepare({ repo, baseDirectory }) {
      start.worktree = join(baseDirectory, 'topic');
      repo.git('worktree', 'add', start.worktree);
    },
  });
  const { startCommand, finishCommand } = createCommandCalls(agent);
  await startCommand('topic', start);
  await startCommand('main');
  await finishCommand('main', 0);

  await submitStep();
  await finishCommand('topic', 1);

  await expect.poll(async () => JSON.stringify(await getStepState())).toContain('build exited with status 1');
});
