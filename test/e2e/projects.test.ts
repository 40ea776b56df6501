import { appendFileSync, existsSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { UPGRADE_WARNING } from '../../src/contract/directory-bounds.ts';
import { createTestDatabase } from '../support/database.ts';
import { createDirectory, writeTestFile, createTestRepo } from '../support/files.ts';
import { createInProcessCliFixture, createCliFixture } from '../support/cli-fixture.ts';
import { restoreReleasedHome } from '../support/released-home.ts';

const MATCH_EVERY_LINE = ['--until', 'matches', '--text', '.', '--repeat', 'yes'];
const UNTIL_DONE = ['--until', 'contains', '--text', 'DONE'];

async function initializeTwoProjects() {
  let repo;
  const heed = await createInProcessCliFixture(({ project }) => (repo = createTestRepo(project)));
  const otherProject = createTestRepo(join(heed.baseDirectory, 'other')).path;
  await heed.asOperator(['init'], { cwd: otherProject });
  return { ...heed, repo, otherProject, secretFile: writeTestFile(join(otherProject, '.env'), 'SECRET=other\n') };
}

function expectRefusal({ status, stdout, stderr }, message) {
  expect({ status, stdout }).toEqual({ status: 1, stdout: '' });
  expect(stderr).toContain(message);
}

it("refuses to watch another project's file", async () => {
  const { run, otherProject, secretFile } = await initializeTwoProjects();
  expectRefusal(await run(['watch', 'file', secretFile, ...MATCH_EVERY_LINE]), `heed allow ${otherProject}`);
});

it("refuses to watch another project's exec log, which that project can watch", async () => {
  const { run, otherProject } = await initializeTwoProjects();
  const { log } = JSON.parse((await run(['exec', '--json', '--', 'echo', 'DONE'], { cwd: otherProject })).stdout);
  expectRefusal(await run(['watch', 'file', log, ...MATCH_EVERY_LINE]), `heed allow ${otherProject}`);
  expect((await run(['watch', 'file', log, ...UNTIL_DONE, '--wait'], { cwd: otherProject })).status).toBe(0);
});

it("refuses an unrelated directory at a deleted project's path", async () => {
  const { run, otherProject, secretFile } = await initializeTwoProjects();
  rmSync(otherProject, { recursive: true });
  writeTestFile(secretFile, 'SECRET=unrelated\n');
  expectRefusal(await run(['watch', 'file', secretFile, ...MATCH_EVERY_LINE]), 'heed allow');
});

it('watches a file in a worktree that was added after heed init, and gives the notice only to a wait there', async () => {
  const { run, repo, baseDirectory } = await initializeTwoProjects();
  repo.git('worktree', 'add', '../sibling');
  const cwd = join(baseDirectory, 'sibling');
  const nestedRepo = createTestRepo(join(cwd, 'vendor'));
  await run(['watch', 'file', '../build.log', ...UNTIL_DONE], { cwd: nestedRepo.path });
  writeTestFile(join(cwd, 'build.log'), 'DONE\n');
  await expect.poll(async () => (await run(['inbox', '--all'])).stdout).toContain('[met]');
  expect((await run(['wait', '--timeout', '1s'])).status).toBe(124);
  expect((await run(['wait', '--timeout', '20s'], { cwd })).status).toBe(0);
});

it('allows a directory for the current project only', async () => {
  const { run, asOperator, baseDirectory, otherProject } = await initializeTwoProjects();
  const buildsDirectory = createDirectory(baseDirectory, 'builds');
  const watchArguments = ['watch', 'file', join(buildsDirectory, 'build.log')];
  await asOperator(['allow', buildsDirectory]);
  expect((await run(['allow', '--list'])).stdout).toContain(`${buildsDirectory}  (allowed by a person)`);
  expect((await run(['allow', '--list'], { cwd: otherProject })).stdout).not.toContain(buildsDirectory);
  expect((await run(watchArguments)).status).toBe(0);
});

it('lets only a person remove an allowed directory, which ends its watches', async () => {
  const { run, asOperator, baseDirectory } = await initializeTwoProjects();
  const buildsDirectory = createDirectory(baseDirectory, 'builds');
  const watchArguments = ['watch', 'file', join(buildsDirectory, 'build.log')];
  await asOperator(['allow', buildsDirectory]);
  await run(watchArguments);
  expectRefusal(await run(['allow', '--remove', buildsDirectory]), 'Only a person');

  expect((await asOperator(['allow', '--remove', buildsDirectory])).stdout).toBe('Removed. That ended 1 watch.\n');
  expect((await run(['inbox'])).stdout).toContain(`heed allow ${buildsDirectory}`);
  expectRefusal(await run(watchArguments), `heed allow ${buildsDirectory}`);
});

it('keeps the agent, watches, worktrees and runs of a moved project', async () => {
  const { run, json, asOperator, repo, project, baseDirectory, agent_id } = await initializeTwoProjects();
  repo.git('worktree', 'add', '../sibling');
  const checkoutWatch = await json(['watch', 'file', 'build.log', ...UNTIL_DONE]);
  const worktreeWatch = await json(['watch', 'file', '../sibling/build.log', ...UNTIL_DONE]);
  const { run_id } = (await json(['flow', 'run', 'start', 'flow_review_the_week'])).run;
  const cwd = join(baseDirectory, 'moved');
  renameSync(project, cwd);
  // The daemon is stopped from the original directory.
  onTestFinished(() => void createDirectory(project));
  expect((await asOperator(['projects', 'list'], { cwd })).stdout).toContain('It is missing');

  expect((await asOperator(['projects', 'move', project, '.'], { cwd })).status).toBe(0);
  expect((await json(['projects', 'list'], { cwd })).projects).toMatchObject([{ project: cwd, agent_id }]);
  for (const [{ flow_id }, directory] of [
    [checkoutWatch, cwd],
    [worktreeWatch, join(baseDirectory, 'sibling')],
  ]) {
    appendFileSync(join(directory, 'build.log'), 'DONE\n');
    expect((await run(['wait', '--timeout', '20s'], { cwd })).stdout).toContain(
      `[met] build.log contains "DONE" (${flow_id})`,
    );
  }
  appendFileSync(join(cwd, 'review.md'), 'A quiet week.\n');
  const advanced = await json(['flow', 'run', 'advance', '--output', 'note=review.md'], { cwd });
  expect(advanced.run).toMatchObject({ run_id, step_states: { 0: { evidence_ref: `file:${cwd}/review.md` } } });
});

it('refuses to move a project onto another project or a missing directory', async () => {
  const { asOperator, project, otherProject, baseDirectory } = await initializeTwoProjects();
  expectRefusal(await asOperator(['projects', 'move', project, otherProject]), 'is already a project');
  expectRefusal(
    await asOperator(['projects', 'move', project, join(baseDirectory, 'missing')]),
    'Move the directory first',
  );
});

it("removes a project's agent and watches, and gives a later project at its path a new vault", async () => {
  const { run, json, post, asOperator, project, agent_token, operator_token } = await initializeTwoProjects();
  const { flow_id } = await json(['watch', 'file', 'build.log']);
  await run(['flow', 'run', 'start', 'flow_handover']);

  expect((await asOperator(['projects', 'remove', '.'])).status).toBe(0);
  expect((await post('whoami', {}, agent_token)).status).toBe(401);
  expect((await post('flow.get', { flow_id }, operator_token)).body.state).toBe('ended');
  expect(existsSync(join(project, '.git'))).toBe(true);
  expectRefusal(await run(['watch', 'list']), 'heed init');

  await asOperator(['init']);
  expect((await json(['flow', 'run', 'list'])).runs).toEqual([]);
});

it('reports the pending template upgrade in status, doctor and the reply to a watch', async () => {
  const { run, baseDirectory, home } = createCliFixture();
  const { projectA, operatorToken } = await restoreReleasedHome(
    baseDirectory,
    await createTestDatabase(createDirectory(home)),
  );
  const cwd = projectA.path;
  const commands = [['watch', 'file', 'new.log'], ['status'], ['doctor']];
  for (const command of commands) expect((await run(command, { cwd })).stdout).toContain(UPGRADE_WARNING);
  expect((await run(['init', '--yes'], { cwd })).stdout).toContain('already set up');

  const asOperator = (args) => run([...args, '--token-stdin', '--json'], { cwd, input: operatorToken });
  const { items } = JSON.parse((await asOperator(['tray'])).stdout);
  await asOperator(['approve', items.find(({ title }) => title.startsWith('Upgrade')).id]);
  for (const command of commands) expect((await run(command, { cwd })).stdout).not.toContain(UPGRADE_WARNING);
});
