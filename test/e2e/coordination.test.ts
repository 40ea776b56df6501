import { join } from 'node:path';
import { expect, it } from 'vitest';
import { createInitializedCliFixture, getToolData } from '../support/cli-fixture.ts';
import { createTestRepo, writeTestFile } from '../support/files.ts';
import { createHarnessSession, startIdleProcess } from '../support/hooks.ts';

async function createWorktreeFixture() {
  const heed = await createInitializedCliFixture(({ project, baseDirectory }) =>
    createTestRepo(project).git('worktree', 'add', join(baseDirectory, 'tree')),
  );
  const setWatch = async (...args) => (await heed.json(['watch', ...args])).flow_id;
  return { ...heed, worktree: join(heed.baseDirectory, 'tree'), setWatch };
}

it("waits for a set that includes another worktree's event, through a crash", async () => {
  const { run, crash, mcp, project, worktree, setWatch } = await createWorktreeFixture();
  const [eventId, fileId] = [await setWatch('event', 'ready'), await setWatch('file', 'done')];
  const neverId = await setWatch('event', 'never');
  const allId = await setWatch('all', eventId, fileId, '--fail-on', neverId);
  const intervalId = await setWatch('interval', '2d');
  await run(['emit', 'ready', '--body', '"schema 7"'], { cwd: worktree });
  await crash();
  writeTestFile(join(project, 'done'));

  const { status, stdout } = await run(['wait']);
  expect(status).toBe(0);
  expect(stdout).toMatch(new RegExp(`^\\[met] All 2 .*${allId}.*> schema 7`, 's'));
  expect((await run(['inbox'])).stdout).toBe('No unread items.\n');
  expect((await run(['watch', 'list'])).stdout).toMatch(new RegExp(`${intervalId}  enabled, expires in [23]d`));

  const result = await (
    await mcp()
  ).callTool({
    name: 'watch_create',
    arguments: { template: 'any', params: { watches: [neverId, fileId] } },
  });
  expect(getToolData(result)).toMatchObject({ status: 'done', items: [{ title: 'First of 2: done exists' }] });
});

it('waits for each of several watches, and stops at the first failure', async () => {
  const { run, start, json, setWatch } = await createWorktreeFixture();
  const ids = [await setWatch('event', 'one'), await setWatch('event', 'two')];
  await run(['emit', 'one']);
  const waiter = start(['wait', ...ids]);
  await expect.poll(() => waiter.output.stdout).toContain('[met] The event one');
  expect(waiter.child.exitCode).toBeNull();
  await run(['emit', 'two']);
  expect(await waiter.done).toMatchObject({ status: 0, stdout: expect.stringContaining('[met] The event two') });

  const [openId, endedId] = [await setWatch('event', 'three'), await setWatch('event', 'four')];
  expect(await json(['wait', ids[0], openId, '--timeout', '1s'])).toMatchObject({
    status: 'timeout',
    unfinished: [openId],
  });
  const readId = await setWatch('event', 'five');
  const setId = await setWatch('all', readId, openId);
  await run(['emit', 'five']);
  await run(['wait', readId]);
  await run(['watch', 'end', setId]);
  expect((await json(['inbox'])).items).toEqual([]);
  expect((await run(['watch', 'all', openId, '--fail-on', ''])).stderr).toContain('must not be empty');
  expect((await run(['watch', 'interval', '5m', '--for', '1m'])).stderr).toContain('before its first tick');

  await run(['watch', 'end', endedId]);
  expect(await run(['wait', openId, endedId])).toMatchObject({
    status: 1,
    stdout: expect.stringContaining(`nothing from ${openId} yet`),
  });
  expect(await run(['wait', openId, 'missing'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('no watch missing'),
  });
});

it('tells one conversation that another has stopped, through a crash', async () => {
  const heed = await createWorktreeFixture();
  const [lead, worker] = Object.entries({ lead: heed.project, worker: heed.worktree }).map(([name, cwd]) => {
    const env = { CLAUDE_PID: String(startIdleProcess().pid) };
    return createHarnessSession(heed, 'claude-code', name, { cwd, env });
  });
  for (const role of ['start', 'prompt']) await Promise.all([lead.hook(role), worker.hook(role)]);
  expect(await lead.shell('session', 'list')).toMatch(/^worker {2}working.*\n {2}claude-code in .*tree$/m);
  expect(await lead.shell('watch', 'session', 'worker', '--until', 'idle')).toContain('has not stopped');

  await heed.crash();
  await worker.hook('stop');
  expect(await lead.shell('wait')).toContain('[met] The conversation worker is idle');

  await worker.hook('tool');
  expect(await lead.shell('session', 'list')).toContain('worker  working');

  const watchInterval = async (session) => JSON.parse(await session.shell('watch', 'interval', '1h', '--json')).flow_id;
  const intervalId = await watchInterval(worker);
  expect(await watchInterval(lead)).not.toBe(intervalId);
  await worker.hook('end');
  const heir = createHarnessSession(heed, 'claude-code', 'heir', { cwd: heed.worktree, env: worker.env });
  await heir.hook('start');
  expect(await watchInterval(heir)).toBe(intervalId);
});
