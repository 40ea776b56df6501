import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { createInitializedCliFixture, getToolData } from '../support/cli-fixture.ts';
import { createTestRepo, writeTestFile } from '../support/files.ts';
import { PROJECT, startGitlabMock } from '../support/gitlab-mock.js';
import { FAKE_GITLAB_TOKEN } from '../support/web-fixtures.ts';

/** An initialized CLI fixture whose project is a pushed branch of the project on the GitLab mock. */
async function createGitlabCliFixture() {
  const gitlab = await startGitlabMock();
  onTestFinished(() => gitlab.close());
  const heed = await createInitializedCliFixture(
    ({ project, home, baseDirectory, env }) => {
      const { git } = createTestRepo(project);
      git('checkout', '-b', 'topic');
      git('remote', 'add', 'origin', `git@gitlab.com:${PROJECT}.git`);
      git('update-ref', 'refs/remotes/origin/topic', 'HEAD');
      gitlab.request.sha = git('rev-parse', 'HEAD');
      env.NODE_EXTRA_CA_CERTS = writeTestFile(join(baseDirectory, 'ca.pem'), gitlab.ca);
      writeTestFile(join(home, 'config.json'), JSON.stringify({ connect_to: [`gitlab.com=${gitlab.address}`] }));
    },
    ['--test-command', 'true'],
  );
  const setSecret = (name, secret) => heed.post('credential.set', { name, secret }, heed.operator_token);
  await setSecret('gitlab', FAKE_GITLAB_TOKEN);
  gitlab.addJob(gitlab.addHeadPipeline('success'), 'test', 'success');
  return { ...heed, gitlab, setSecret };
}

it("resolves ci and pr to GitLab's templates in the command, MCP and a procedure, unless the user has one", async () => {
  const { json, mcp, approve } = await createGitlabCliFixture();
  expect(await json(['watch', 'ci'])).toMatchObject({
    template: 'gitlab-ci',
    last_item: { outcome: 'met', data: { repo: PROJECT, number: 12 } },
  });
  const client = await mcp();
  const callTool = async (name, input) => getToolData(await client.callTool({ name, arguments: input }));
  expect(await callTool('watch_create', { template: 'pr' })).toMatchObject({
    template: 'gitlab-mr',
    result: expect.stringContaining(`${PROJECT}!12 is open`),
  });
  expect((await callTool('watch_create', { template: 'ci', params: { host: 'git.example.test' } })).message).toBe(
    'host must be one of github.com, gitlab.com.',
  );

  await callTool('flow_run', { action: 'start', flow_id: 'flow_ship_pr' });
  await json(['flow', 'run', 'verify']);
  await callTool('flow_run', { action: 'advance' });
  const getCiStep = async () => (await callTool('flow_run', { action: 'next' })).run.step_states[1];
  await expect.poll(getCiStep).toMatchObject({ status: 'done', bound: { repo: PROJECT, host: 'gitlab.com' } });

  await approve({ id: 'ci' }, "return 'my own'");
  expect(await callTool('watch_create', { template: 'ci' })).toMatchObject({ template: 'ci', result: 'my own' });
});

it('reports a stall to each conversation of the command and of MCP, while another keeps waiting', async () => {
  const { json, mcp, gitlab } = await createGitlabCliFixture();
  gitlab.request.draft = true;
  const setWatch = (session) => json(['watch', 'pr', '--until', 'merged', '--session', session]);
  expect((await setWatch('first')).last_item.data.reason).toBe('draft');
  expect((await setWatch('first')).state).toBe('enabled');
  expect(await setWatch('second')).toMatchObject({ state: 'ended', last_item: { data: { reason: 'draft' } } });
  const client = await mcp();
  const input = { template: 'pr', params: { until: 'merged' } };
  expect(getToolData(await client.callTool({ name: 'watch_create', arguments: input }))).toMatchObject({
    state: 'ended',
    last_item: { data: { reason: 'draft' } },
  });
});

it('checks a watch on an authentic webhook, and accepts each delivery once', async () => {
  const { json, gitlab, daemon, setSecret } = await createGitlabCliFixture();
  const secret = `glpat-${'s3cRet'.repeat(4)}`;
  await setSecret('gitlab-webhook', secret);
  // This limit puts the next poll minutes away.
  gitlab.rateLimit.limit = 5;
  const { flow_id } = await json(['watch', 'pr', '--number', '12', '--until', 'closed']);
  gitlab.request.state = 'closed';
  const deliverWebhook = (token) =>
    fetch(`${daemon().url}/api/v1/hooks/gitlab`, {
      method: 'POST',
      headers: { 'x-gitlab-event': 'Merge Request Hook', 'x-gitlab-token': token, 'idempotency-key': 'one' },
      body: JSON.stringify({ project: { path_with_namespace: PROJECT } }),
    });
  expect((await deliverWebhook('another secret')).status).toBe(401);
  expect(await (await deliverWebhook(secret)).json()).toEqual({ accepted: true });
  expect((await json(['wait', flow_id, '--timeout', '30s'])).items[0].outcome).toBe('met');
  expect(await (await deliverWebhook(secret)).json()).toEqual({ accepted: false });
});
