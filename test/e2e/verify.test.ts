import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { findProcess } from '../../src/core/process-table.ts';
import { buildDraft } from '../support/bundles.ts';
import { commitFiles, writeFiles } from '../support/changes.ts';
import { createInProcessCliFixture } from '../support/cli-fixture.ts';
import { createTestRepo } from '../support/files.ts';
import { buildVerifiedStep } from '../support/runs.ts';

/** Starts a run with one step for each of `checks`. */
async function startCommandRun(checks, baseFiles = {}) {
  let repo;
  const heed = await createInProcessCliFixture(({ project }) => (repo = createTestRepo(project)));
  commitFiles(repo, baseFiles, 'base');
  const steps = checks.map((check) => buildVerifiedStep('test_pass', check));
  const { proposal_id } = (
    await heed.post('procedure.propose', { ...buildDraft({}, steps), intent: 'x' }, heed.operator_token)
  ).body;
  await heed.post('tray.decide', { id: proposal_id, approve: true }, heed.operator_token);
  await heed.post('run.start', { flow_id: 'flow_release' }, heed.agent_token);
  return { ...heed, repo, verify: (flags = [], options) => heed.run(['flow', 'run', 'verify', ...flags], options) };
}

it('prints the directory that cwd selects, and returns while a child of the command is still running', async () => {
  const { verify, project } = await startCommandRun(
    [{ command: ['sh', '-c', 'sleep 600 & cat name'], cwd: 'packages/api' }],
    { 'packages/api/name': 'api', 'packages/web/name': 'web' },
  );
  const { status, stdout, stderr } = await verify([], { cwd: join(project, 'packages/web') });
  expect(stderr).toContain(`# in ${project}/packages/api`);
  expect({ status, stdout }).toMatchObject({ status: 0, stdout: expect.stringMatching(/^api/) });
});

it("acts on no other worktree's run unless it is named", async () => {
  const { verify, repo, baseDirectory } = await startCommandRun([{ command: ['true'] }]);
  const cwd = join(baseDirectory, 'other');
  repo.git('worktree', 'add', cwd);
  expect((await verify([], { cwd })).stderr).toContain('There is no run in this worktree');
});

it('ends the command and its children at the timeout', async () => {
  const command = ['sh', '-c', 'trap "exit 0" TERM; sleep 600 & echo $!; wait'];
  const { status, stdout, stderr } = await (await startCommandRun([{ command, timeout: '1s' }])).verify();
  expect({ status, stderr }).toMatchObject({ status: 1, stderr: expect.stringContaining('timeout of 1s') });
  expect(findProcess(Number(stdout))).toBeUndefined();
});

it('does not count a command that was killed or could not start as a failing test', async () => {
  const { verify, project } = await startCommandRun([{ command: ['sh', '-c', '. ./a_test.sh'], expect: 'failure' }]);
  for (const [script, expected] of [
    ['kill -KILL $$', 'was killed'],
    ['missing-runner', 'could not start'],
    ['echo "make: *** [test] Error 127" >&2; exit 2', 'could not start'],
  ]) {
    writeFiles(project, { 'a_test.sh': script });
    expect((await verify()).stderr).toContain(expected);
  }
});

it("proves a failing test without the fix, using the checkout's dependencies and changing none of its files", async () => {
  const command = ['sh', '-c', 'test -f node_modules/runner/index && for t in tests/*; do sh "$t" || exit 1; done'];
  const { verify, project, repo } = await startCommandRun([{ command, expect: 'failure' }, { command }], {
    '.gitignore': 'node_modules\n',
    'packages/sum/value': 'wrong\n',
    'tests/old': 'true\n',
  });
  writeFiles(project, { 'packages/sum/value': 'right\n', 'tests/new': 'grep right node_modules/sum/value\n' });
  expect((await verify()).stderr).toContain('must pass at the base commit');

  writeFiles(project, { 'node_modules/runner/index': '' });
  symlinkSync('../packages/sum', join(project, 'node_modules/sum'));
  const statusBefore = repo.git('status', '--porcelain');
  const { status, stderr } = await verify();
  expect(status, stderr).toBe(0);
  expect(existsSync(/# in (.+)/.exec(stderr)[1])).toBe(false);
  expect(repo.git('status', '--porcelain')).toBe(statusBefore);
  expect(readFileSync(join(project, 'packages/sum/value'), 'utf8')).toBe('right\n');
  expect((await verify()).stdout).toContain('done, 2 of 2 steps');
});
