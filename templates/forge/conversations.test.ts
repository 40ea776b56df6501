import { describe, expect, it } from 'vitest';
import { findTemplate, setWatch } from '../../src/client/set-watch.ts';
import { buildDraft } from '../../test/support/bundles.ts';
import { REPO } from '../../test/support/github-mock.js';
import { PROJECT } from '../../test/support/gitlab-mock.js';
import { buildVerifiedStep } from '../../test/support/runs.ts';
import { createGithubFixture, createGitlabFixture } from '../../test/support/web-fixtures.ts';

/** Each fixture's pull request has CI that waits for a person. */
async function createBlockedGithubFixture() {
  const heed = await createGithubFixture();
  heed.github.addCheckRun('deploy', null, { status: 'waiting' });
  return { ...heed, repoParams: { host: 'github.com', repo: REPO } };
}

async function createBlockedGitlabFixture() {
  const heed = await createGitlabFixture();
  heed.gitlab.addJob(heed.gitlab.addHeadPipeline('manual'), 'deploy', 'manual');
  return { ...heed, repoParams: { host: 'gitlab.com', repo: PROJECT } };
}

/** Sets a watch as the command and MCP do, and waits for its first check. */
async function setForgeWatch({ agent, repoParams, waitForCheck }, name, params, session) {
  const options = { params: { ...repoParams, ...params }, session, workingDirectory: undefined };
  const { flow_id } = await setWatch(agent, await findTemplate(agent, name), options);
  return waitForCheck(flow_id);
}

describe.each([
  ['GitHub', createBlockedGithubFixture],
  ['GitLab', createBlockedGitlabFixture],
])('conversations on one %s pull request', (_forge, createFixture) => {
  it.each([
    ['ci', { ref: '12' }],
    ['pr', { number: 12, until: 'merged' }],
  ])('are each told once of a stall of %s', async (name, params) => {
    const heed = await createFixture();
    const waitForWatch = async (session) => heed.checkAfter(30_000, await setForgeWatch(heed, name, params, session));
    const stalledWatch = { state: 'ended', last_item: { outcome: 'failed', body: expect.stringContaining('deploy') } };

    expect(await waitForWatch('first')).toMatchObject(stalledWatch);
    // The report to the first conversation is under ten minutes old.
    expect(await waitForWatch('second')).toMatchObject(stalledWatch);
    const liveWatch = await waitForWatch('first');
    expect(liveWatch.state).toBe('enabled');
    expect(await waitForWatch('third')).toMatchObject(stalledWatch);
    expect(await heed.waitForCheck(liveWatch.flow_id)).toMatchObject({ state: 'enabled' });
  });
});

it("reports a stall to a procedure's check while a conversation keeps waiting", async () => {
  const heed = await createBlockedGithubFixture();
  const params = { number: 12, until: 'merged' };
  heed.github.pull.draft = true;
  await setForgeWatch(heed, 'pr', params, 'first');
  expect((await setForgeWatch(heed, 'pr', params, 'first')).state).toBe('enabled');

  const step = buildVerifiedStep('artifact_exists', { watch: 'pr', params: { ...heed.repoParams, ...params } });
  await heed.saveProcedure(buildDraft({}, [step]));
  const { run_id } = (await heed.agent('run.start', { flow_id: 'flow_release' })).run;
  await heed.agent('run.advance', { run_id, to_status: 'done', session: 'first' });

  await expect.poll(async () => JSON.stringify(await heed.agent('run.get', { run_id }))).toContain('is a draft');
});
