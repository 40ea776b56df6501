import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { commitFiles, writeFiles } from '../../support/changes.ts';
import { createInitializedCliFixture, createInProcessCliFixture } from '../../support/cli-fixture.ts';
import { createTestRepo } from '../../support/files.ts';

/** An operation or a command that Heed refused. */
export class RefusalError extends Error {}

/**
 * Runs `heed init` in a repository of `project`, commits the starters to main, and checks out the branch `topic`. Calls
 * use HTTP unless they need the CLI. `prepareDaemon` can change the environment, so it needs a separate daemon process.
 */
export async function createStarterFixture(project, prepareDaemon) {
  let repo;
  const createFixture = prepareDaemon ? createInitializedCliFixture : createInProcessCliFixture;
  const heed = await createFixture(
    (fixture) => {
      repo = createTestRepo(fixture.project);
      writeFiles(repo.path, { 'CHANGELOG.md': '# Changes\n', 'readme.md': 'Sums.\n', ...project.files });
      // Python would reuse the bytecode of a file that is replaced within a second.
      Object.assign(fixture.env, { npm_config_update_notifier: 'false', PYTHONDONTWRITEBYTECODE: '1' });
      prepareDaemon?.({ ...fixture, repo });
    },
    ['--test-command', project.testCommand],
  );
  commitFiles(repo, {}, 'base');
  repo.git('checkout', '-b', 'topic');

  const createCaller =
    (token) =>
    async (name, input = {}) => {
      const { status, body } = await heed.post(name, input, token);
      if (status >= 500) throw new Error(JSON.stringify(body));
      if (status >= 400) throw new RefusalError(body.message);
      return body;
    };
  const [agent, operator] = [heed.agent_token, heed.operator_token].map(createCaller);
  let run_id;
  const callRun = (name, input) => agent(`run.${name}`, { run_id, ...input });

  return {
    ...heed,
    repo,
    agent,
    operator,
    callRun,
    getRunId: () => run_id,
    editFiles: (files) => writeFiles(repo.path, files),
    commit: (files = {}) => commitFiles(repo, files),
    advance: (input) => callRun('advance', { to_status: 'done', ...input }),
    listTrayItems: async () => (await operator('tray.list')).items,

    async startRun(flow_id, input) {
      ({ run_id } = (await agent('run.start', { flow_id, ...input })).run);
    },

    /** Runs the step's command for real. */
    async verify(env = {}) {
      const { status, stdout } = await heed.run(['flow', 'run', 'verify', run_id, '--json'], { env });
      if (status !== 0) throw new RefusalError(JSON.parse(stdout).message);
    },

    /** Checks `description` as a CI job would, in a new clone that has only what is committed. */
    replayInClone(description, { flowId = 'flow_fix_bug', base = 'origin/main', flags = [] } = {}) {
      const cwd = mkdtempSync(join(heed.baseDirectory, 'clone-'));
      repo.git('clone', '--quiet', repo.path, cwd);
      const args = ['--report', '-', '--require', flowId, '--base', base, '--replay', ...flags];
      return heed.run(['flow', 'run', 'check', ...args], { cwd, input: description });
    },
  };
}
