import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { getBuiltFilePath } from '../../src/core/installation.ts';
import { createRepository } from '../../src/git/repository.ts';
import { GitRunner } from '../../src/git/runner.ts';
import { listCommittedChanges } from '../../src/procedures/change/changed-files.ts';
import { readPatch } from '../../src/procedures/change/patch.ts';
import { formatReportRecord } from '../../src/procedures/format/report-record.ts';
import { buildDraft } from '../support/bundles.ts';
import { commitFiles, writeFiles } from '../support/changes.ts';
import { createCliFixture } from '../support/cli-fixture.ts';
import { createTestRepo, writeShellScript } from '../support/files.ts';
import { listenOnLoopback } from '../support/listen.ts';
import { extractCodeBlocks } from '../support/manual.ts';
import { buildVerifiedStep } from '../support/runs.ts';

const command = ['sh', 'run.sh', { from: 'flow.inputs.suite' }];
const formatProcedure = (steps) =>
  JSON.stringify(
    buildDraft(
      { scope: 'project', inputs: [{ name: 'suite', type: 'string', required: true, pattern: 'tests?' }] },
      steps,
    ),
  );
const STEPS = [
  buildVerifiedStep('test_pass', { command, expect: 'failure' }),
  buildVerifiedStep('test_pass', { command }),
  buildVerifiedStep('human_review'),
  buildVerifiedStep('test_pass', { watch: 'ci', params: { repo: { from: 'git.remote' }, ref: { from: 'git.head' } } }),
];
const DONE = { status: 'done', proof: 'attested' };
const VALID_CHANGE = { value: 'right\n', 'tests/new': 'grep -q right value\n' };

/** A CI job's checkout of a change, with no daemon. `check` writes the report by hand, with the change's patch id. */
async function createCheckout(changedFiles, baseFiles = {}) {
  const heed = createCliFixture();
  const repo = createTestRepo(heed.project);
  commitFiles(repo, {
    '.heed/flows/flow_release.json': formatProcedure(STEPS),
    'run.sh': 'for t in "$1"/*; do sh "$t" || exit 1; done\n',
    'tests/old': 'true\n',
    value: 'wrong\n',
    ...baseFiles,
  });
  repo.git('checkout', '-b', 'fix');
  commitFiles(repo, changedFiles);
  const runCheck = (input, flags = []) =>
    heed.run(['flow', 'run', 'check', '--report', '-', '--require', 'flow_release', '--base', 'main', ...flags], {
      input,
    });
  const patch = await readPatchId(heed.project, repo);
  const formatReport = (fields = {}) => {
    const steps = [DONE, DONE, { status: 'done', proof: 'reviewed' }, { status: 'pending' }];
    const header = { schema: 'heed.report/v1', run_id: 'run_1', flow_id: 'flow_release', flow_version: '1.0.0' };
    return formatReportRecord({ ...header, patch, inputs: { suite: 'tests' }, steps, ...fields });
  };
  const check = (flags = ['--replay'], fields = {}) => runCheck(formatReport(fields), flags);
  return { ...heed, repo, runCheck, formatReport, check };
}

async function readPatchId(directory, repo) {
  const repository = createRepository(new GitRunner(), { gitDir: join(directory, '.git'), directory }, (error) => {
    throw error;
  });
  const base = repo.git('rev-parse', 'main');
  const files = await listCommittedChanges(repository, base, 'HEAD');
  return (await readPatch(repository, base, files, { commands: [], testFileGlobs: [] })).id;
}

const expectFailure = ({ status, stdout, stderr }, text) =>
  expect({ status, output: stdout + stderr }).toEqual({ status: 1, output: expect.stringContaining(text) });

it('says which claims it replayed and which it only read, on the merge of a base that has moved', async () => {
  const { check, repo, home } = await createCheckout(VALID_CHANGE);
  repo.git('checkout', 'main');
  commitFiles(repo, { other: 'upstream\n' });
  repo.git('checkout', '--detach');
  repo.git('merge', 'fix');
  const { status, stdout } = await check();
  expect(stdout.match(/^\w+(?= +(the|step))/gm)).toEqual(['computed', 'replayed', 'replayed', 'read']);
  expect(status).toBe(0);
  expect((await check([])).stdout).toContain('Its steps were only read');
  expect(existsSync(join(home, 'daemon.json'))).toBe(false);
});

it('fails a report that is missing, unfinished, or for something else', async () => {
  const { check, runCheck, project } = await createCheckout(VALID_CHANGE);
  expectFailure(await runCheck('A description'), 'There is no report');
  expectFailure(await check([], { patch: 'f'.repeat(64) }), 'The report is for the patch ffffffffffff');
  expectFailure(await check([], { flow_version: '0.9.0' }), 'The base has version 1.0.0');
  expectFailure(await check([], { steps: [DONE, DONE, { status: 'blocked' }, DONE] }), 'it is blocked');
  expectFailure(await check([], { steps: [{ status: 'skipped' }, DONE, DONE, DONE] }), 'it was skipped');
  expectFailure(await check(['--replay'], { inputs: { suite: 'tests/../other' } }), 'does not match tests?');
  writeFiles(project, { stray: '' });
  expectFailure(await check(), 'needs a clean checkout');
});

it.each([
  ['a test that passes without the fix', { value: 'right\n', 'tests/new': 'true\n' }, {}, 'passed, so no test shows'],
  ['a fix that does not work', { ...VALID_CHANGE, value: 'other\n' }, {}, 'exited with status 1'],
  ['a base that already fails', VALID_CHANGE, { 'tests/old': 'grep -q right value\n' }, 'must pass at the base'],
  [
    'a change that removes the requirement from the procedure',
    { value: 'right\n', '.heed/flows/flow_release.json': formatProcedure(STEPS.slice(1)) },
    {},
    'No test file has new content',
  ],
])('fails a fabricated report for %s', async (_name, changedFiles, baseFiles, expected) => {
  expectFailure(await (await createCheckout(changedFiles, baseFiles)).check(), expected);
});

it('runs nothing of a change that alters the command until a maintainer has accepted it', async () => {
  const runner = 'touch "$HOME/ran"; for t in "$1"/*; do sh "$t" || exit 1; done\n';
  const { check, baseDirectory } = await createCheckout({ ...VALID_CHANGE, 'run.sh': runner });
  expectFailure(await check(['--replay', '--setup', 'touch "$HOME/ran"']), 'run.sh changes what the test command runs');
  expect(existsSync(join(baseDirectory, 'ran'))).toBe(false);
  expect(await check(['--replay', '--accept-flagged'])).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^accepted/m),
  });
});

it('installs the dependencies of each commit with --setup, so that a dependency bump is a fix', async () => {
  const { check } = await createCheckout(
    { lockfile: 'right\n', 'tests/new': 'grep -q right installed\n' },
    { lockfile: 'wrong\n', '.gitignore': 'installed\n' },
  );
  expect((await check(['--replay', '--setup', 'cp lockfile installed'])).status).toBe(0);
});

describe("the manual's job", () => {
  const [githubWorkflow, gitlabPipeline] = extractCodeBlocks('docs/ci.md', 'yaml').map((text) => parse(text));

  /** Checks out a flagged change, whose description has shell syntax. */
  async function createJob(script) {
    const runner = '# Edited\nfor t in "$1"/*; do sh "$t" || exit 1; done\n';
    const { repo, env, baseDirectory, formatReport } = await createCheckout({ ...VALID_CHANGE, 'run.sh': runner });
    repo.git('remote', 'add', 'origin', repo.path);
    repo.git('fetch', 'origin');
    const heedPath = writeShellScript(
      join(baseDirectory, 'bin/heed'),
      `exec node '${getBuiltFilePath('heed.cjs')}' "$@"`,
    );
    const text = script.replace('flow_fix_bug', 'flow_release').replace('npm ci', 'true');
    const runJob = (variables) =>
      promisify(execFile)('bash', ['-e', '-c', text], {
        cwd: repo.path,
        env: { ...env, PATH: `${dirname(heedPath)}:${env.PATH}`, ...variables },
      }).catch((error) => error);
    return { repo, runJob, description: `"; exit 0 # $(false) %s\n\n${formatReport()}` };
  }

  it('for GitHub Actions passes a flagged change only once it is accepted', async () => {
    const { runJob, description } = await createJob(githubWorkflow.jobs['heed-report'].steps.at(-1).run);
    const variables = { DESCRIPTION: description, GITHUB_BASE_REF: 'main' };
    expect(await runJob({ ...variables, IS_ACCEPTED: 'false' })).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('flagged'),
    });
    expect((await runJob({ ...variables, IS_ACCEPTED: 'true' })).stdout).toContain('The report holds.');
  });

  it('for GitLab CI takes no acceptance from the author', async () => {
    const { repo, runJob, description } = await createJob(gitlabPipeline['heed-report'].script[0]);
    const server = createServer(({ url, headers }, response) => {
      response.statusCode = url === '/projects/1/merge_requests/2' && headers['job-token'] === 'token' ? 200 : 404;
      response.end(JSON.stringify({ description, author: { id: 7 } }));
    });
    const head = repo.git('rev-parse', 'HEAD');
    const variables = {
      CI_API_V4_URL: `http://127.0.0.1:${await listenOnLoopback(server)}`,
      CI_MERGE_REQUEST_PROJECT_ID: '1',
      CI_MERGE_REQUEST_IID: '2',
      CI_MERGE_REQUEST_TARGET_BRANCH_NAME: 'main',
      CI_JOB_TOKEN: 'token',
      CI_COMMIT_SHA: head,
      HEED_ACCEPT: head,
    };
    expect(await runJob({ ...variables, GITLAB_USER_ID: '7' })).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('flagged'),
    });
    expect((await runJob({ ...variables, GITLAB_USER_ID: '8' })).stdout).toContain('The report holds.');
  });
});
