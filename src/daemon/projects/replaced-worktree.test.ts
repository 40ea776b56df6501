import { utimesSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { buildDraft, buildStep } from '../../../test/support/bundles.ts';
import { createTwoProjects } from '../../../test/support/two-projects.ts';
import { getWorktreeCreationTime } from '../../git/worktree-age.ts';

/** Exceeds the resolution of file timestamps. */
const CLOCK_TICK_MS = 20;

async function createWorktreeFixture() {
  const { heed, first, setWatch } = await createTwoProjects();
  const worktree = join(heed.baseDirectory, 'sibling');
  const addWorktree = () => first.git('worktree', 'add', '--detach', worktree);
  addWorktree();
  const replaceWorktree = async () => {
    first.git('worktree', 'remove', '--force', worktree);
    await sleep(CLOCK_TICK_MS);
    addWorktree();
  };
  return { heed, first, agent: first.agent, worktree, replaceWorktree, setWatch };
}

it('keeps the creation time of a worktree through a move and a repair, and has none for a main checkout', async () => {
  const { heed, first, worktree } = await createWorktreeFixture();
  utimesSync(join(heed.root, '.git/worktrees/sibling/commondir'), 1000, 1000);
  first.git('worktree', 'move', worktree, `${worktree}-moved`);
  first.git('worktree', 'repair');
  expect([`${worktree}-moved`, worktree, heed.root].map(getWorktreeCreationTime)).toEqual([1_000_000, 0, 0]);
});

it('does not give a new worktree the runs of a removed one that had its path', async () => {
  const { heed, agent, worktree, replaceWorktree } = await createWorktreeFixture();
  await heed.saveProcedure(buildDraft({}, [buildStep('Review')]));
  const { run } = await agent('run.start', { flow_id: 'flow_release', worktree });
  expect((await agent('run.list', { worktree })).runs).toMatchObject([{ run_id: run.run_id }]);

  await replaceWorktree();

  expect((await agent('run.list', { worktree })).runs).toEqual([]);
  expect((await agent('run.list', {})).runs).toMatchObject([{ run_id: run.run_id }]);
});

it("does not answer a wait for a command's name with the result from a removed worktree", async () => {
  const { first, agent, worktree, replaceWorktree, setWatch } = await createWorktreeFixture();
  const run = 'run_0123456789ab';
  await agent('command.start', { name: 'test', run, log: '/log', worktree });
  await agent('command.finish', { name: 'test', run, status: 0, signal: null, tail: '' });
  expect(await agent('command.resolve', { name: 'test', worktree })).toMatchObject({ run });

  await replaceWorktree();

  const watch = await setWatch(first, 'command', await agent('command.resolve', { name: 'test', worktree }));
  await expect.poll(async () => (await agent('flow.get', { flow_id: watch.flow_id })).result).toContain('has not run');
  expect(await agent('command.resolve', { name: run, worktree })).toMatchObject({ run });
});

it('does not let a conversation inherit from one in a removed worktree that had its path', async () => {
  const { agent, worktree, replaceWorktree } = await createWorktreeFixture();
  const openSession = async (session) => (await agent('session.open', { session, worktree })).inherited_from;
  await openSession('first');
  await agent('session.close', { session: 'first' });
  expect(await openSession('second')).toEqual(['first']);
  await agent('session.close', { session: 'second' });

  await replaceWorktree();

  expect(await openSession('third')).toEqual([]);
});
