import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { formatManifest, writeFiles } from '../../support/changes.ts';
import { writeTestFile } from '../../support/files.ts';
import { COMMIT_A, REPO, startGithubMock } from '../../support/github-mock.js';
import { AUTHOR, PROJECT, REVIEWER, startGitlabMock } from '../../support/gitlab-mock.js';
import { FAKE_GITHUB_TOKEN, FAKE_GITLAB_TOKEN } from '../../support/web-fixtures.ts';
import { NODE_MANIFEST, NODE_PROJECT } from './projects.ts';
import { createStarterFixture } from './starter-fixture.ts';

const formatDependency = (version) => formatManifest({ ...NODE_MANIFEST, dependencies: { adder: version } });

/** The bug is in version 1.0.0 of a dependency. `INSTALL_COMMAND` copies a version from a directory outside the project. */
const PROJECT_WITH_DEPENDENCY = {
  ...NODE_PROJECT,
  files: {
    ...NODE_PROJECT.files,
    'package.json': formatDependency('1.0.0'),
    'sum.js': "export { sum } from 'adder/index.mjs';\n",
  },
};
const INSTALL_COMMAND = `mkdir -p node_modules/adder && cp "$HOME/adder-$(grep -o '[0-9.]\\{5\\}' package.json).mjs" node_modules/adder/index.mjs`;

async function createFixFixture(prepare) {
  const heed = await createStarterFixture(PROJECT_WITH_DEPENDENCY, prepare);
  const { repo, baseDirectory, verify, editFiles, commit } = heed;
  const install = () => execFileSync('sh', ['-c', INSTALL_COMMAND], { cwd: repo.path, env: heed.env });
  writeFiles(baseDirectory, { 'adder-1.0.0.mjs': NODE_PROJECT.source, 'adder-1.0.1.mjs': NODE_PROJECT.fixedSource });
  install();
  const upstreamDirectory = join(baseDirectory, 'upstream');
  repo.git('worktree', 'add', upstreamDirectory, 'main');
  const runUpstreamGit = (...args) => repo.git('-C', upstreamDirectory, ...args);

  async function rebaseAndVerify(upstreamFile) {
    writeFiles(upstreamDirectory, { [upstreamFile]: "Another person's work.\n" });
    runUpstreamGit('add', '--all');
    runUpstreamGit('commit', '-m', 'upstream');
    if (repo.git('remote')) repo.git('update-ref', 'refs/remotes/origin/main', 'main');
    repo.git('rebase', 'main');
    await verify();
  }

  return {
    ...heed,
    runUpstreamGit,
    rebaseAndVerify,
    getStepStates: async () => (await heed.callRun('get')).run.step_states,

    async proveRedThenGreen() {
      if (repo.git('remote')) repo.git('update-ref', 'refs/remotes/origin/main', 'main');
      await heed.startRun('flow_fix_bug');
      editFiles({ [NODE_PROJECT.paths.newTest]: NODE_PROJECT.failingTest });
      await verify();
      commit({ 'package.json': formatDependency('1.0.1') });
      install();
      await verify();
      await rebaseAndVerify('first.md');
    },

    /** Returns the report. */
    async expectReplayToPass() {
      const { stdout: report } = await heed.run(['flow', 'run', 'report']);
      const { status, stdout } = await heed.replayInClone(`Bumps adder.\n\n${report}`, {
        flags: ['--setup', INSTALL_COMMAND],
      });
      expect({ status, replayedCount: stdout.match(/^replayed/gm)?.length }, stdout).toEqual({
        status: 0,
        replayedCount: 2,
      });
      return report;
    },

    async expectRunDone(expectedProofs, expectedQuestionCount) {
      const { run } = await heed.callRun('get');
      expect([run.status, ...run.step_states.map(({ proof }) => proof)]).toEqual(['done', ...expectedProofs]);
      const { entries } = await heed.callRun('history');
      expect(entries.filter(({ action }) => action.startsWith('asked'))).toHaveLength(expectedQuestionCount);
    },
  };
}

it('takes a dependency bump and two rebases through flow_fix_bug with no remote, and asks only for the review', async () => {
  const heed = await createFixFixture();
  await heed.proveRedThenGreen();
  expect(await heed.listTrayItems()).toEqual([]);

  await heed.advance();
  await heed.operator('tray.decide', { id: (await heed.listTrayItems())[0].id, approve: true });
  await heed.rebaseAndVerify('second.md');
  await heed.expectReplayToPass();

  heed.runUpstreamGit('merge', '--ff-only', 'topic');
  await heed.advance();
  await heed.expectRunDone(['attested', 'attested', 'reviewed', 'observed'], 1);
}, 180_000);

/** In each `push`, the report's own job has failed, as it does until the description has a current report. */
const GITHUB = {
  name: 'github',
  startMock: startGithubMock,
  host: 'api.github.com',
  remote: `git@github.com:${REPO}.git`,
  secret: FAKE_GITHUB_TOKEN,
  getUrl: (github) => github.pull.html_url,
  push(github, sha) {
    github.pull.head.sha = sha;
    github.addCheckRun('labeler', 'success');
    github.addCheckRun('heed-report', 'failure', { suite: 2 });
  },
  approve(github, { login = 'reviewer', isBot = false, isCurrent = true }) {
    github.permissions[login] = 'write';
    const commit_id = isCurrent ? github.pull.head.sha : COMMIT_A;
    github.addComment('reviews', { state: 'APPROVED', commit_id, user: { login, type: isBot ? 'Bot' : 'User' } });
  },
  merge: (github) => Object.assign(github.pull, { state: 'closed', merged: true }),
};

const GITLAB = {
  name: 'gitlab',
  startMock: startGitlabMock,
  host: 'gitlab.com',
  remote: `git@gitlab.com:${PROJECT}.git`,
  secret: FAKE_GITLAB_TOKEN,
  getUrl: (gitlab) => gitlab.request.web_url,
  push(gitlab, sha) {
    gitlab.request.sha = sha;
    gitlab.versions.push({ id: gitlab.versions.length + 1, head_commit_sha: sha, created_at: '2021-01-01T00:00:00Z' });
    const pipeline = gitlab.addHeadPipeline('failed');
    gitlab.addJob(pipeline, 'labeler', 'success');
    gitlab.addJob(pipeline, 'heed-report', 'failed');
  },
  approve(gitlab, { login = 'reviewer', isBot = false, isCurrent = true }) {
    const newUser = { id: 10 + gitlab.approvals.approved_by.length, username: login };
    const user = [AUTHOR, REVIEWER].find(({ username }) => username === login) ?? newUser;
    gitlab.accessLevels[user.id] = 30;
    if (isBot) gitlab.botUsernames.push(login);
    gitlab.approvals.approved_by.push({ user, approved_at: `${isCurrent ? 2022 : 2020}-06-01T00:00:00Z` });
  },
  merge: (gitlab) => Object.assign(gitlab.request, { state: 'merged' }),
};

const INSUFFICIENT_APPROVALS = [
  { login: 'author' },
  { login: 'helper', isBot: true },
  { login: 'early', isCurrent: false },
  // The account of Heed's credential.
  { login: 'operator' },
];

it.each([GITHUB, GITLAB])(
  "takes them through flow_fix_bug on $name, and accepts only another person's approval of the commit",
  async (forge) => {
    const mock = await forge.startMock();
    onTestFinished(() => mock.close());
    const heed = await createFixFixture(({ repo, home, baseDirectory, env }) => {
      repo.git('remote', 'add', 'origin', forge.remote);
      env.NODE_EXTRA_CA_CERTS = writeTestFile(join(baseDirectory, 'ca.pem'), mock.ca);
      writeTestFile(join(home, 'config.json'), JSON.stringify({ connect_to: [`${forge.host}=${mock.address}`] }));
    });
    const { repo, operator, advance, getStepStates } = heed;
    const pushBranch = () => {
      forge.push(mock, repo.git('rev-parse', 'HEAD'));
      repo.git('update-ref', 'refs/remotes/origin/topic', 'HEAD');
    };
    const waitForStep = (index) =>
      expect.poll(async () => (await getStepStates())[index], { interval: 200 }).toMatchObject({ status: 'done' });
    await operator('credential.set', { name: forge.name, secret: forge.secret });

    await heed.proveRedThenGreen();
    pushBranch();
    await advance();
    await waitForStep(2);
    expect(await heed.expectReplayToPass()).toContain('Passed: labeler');
    expect(await heed.listTrayItems()).toEqual([]);

    for (const approval of INSUFFICIENT_APPROVALS) forge.approve(mock, approval);
    const { flow_id } = (await advance()).run.step_states[3].waiting;
    expect((await operator('flow.get', { flow_id, wait_ms: 30_000 })).result).toContain('waits for another person');
    const [{ text: card }] = await heed.listTrayItems();
    expect(card).toContain('Passed: labeler');
    expect(card).toContain(forge.getUrl(mock));

    forge.approve(mock, {});
    await operator('flow.check', { flow_id });
    await waitForStep(3);
    expect(await heed.listTrayItems()).toEqual([]);

    await heed.rebaseAndVerify('second.md');
    pushBranch();
    await waitForStep(2);
    forge.merge(mock);
    await advance();
    await waitForStep(4);
    await heed.expectRunDone(['attested', 'attested', 'observed', 'reviewed', 'observed'], 1);
  },
  180_000,
);
