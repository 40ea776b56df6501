import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import EXAMPLES from '@octokit/webhooks-examples' with { type: 'json' };
import { expect, it } from 'vitest';
import { REPO, buildWebhookHeaders } from '../support/github-mock.js';
import { createGithubCliFixture } from '../support/cli-fixture.ts';
import { FAKE_GITHUB_TOKEN } from '../support/web-fixtures.ts';

it("defaults to the checkout's pull request, and reuses that watch after a push", async () => {
  const { json, repo, push } = await createGithubCliFixture();
  const watch = await json(['watch', 'github-pr']);
  expect(watch.result).toContain(`${REPO}#12 is open`);
  repo.commit('more');
  push();
  expect((await json(['watch', 'github-pr'])).flow_id).toBe(watch.flow_id);
});

it.each(['github-ci', 'github-pr'])('refuses %s for an unpushed HEAD', async (template) => {
  const { json, repo } = await createGithubCliFixture();
  repo.commit('more');
  expect((await json(['watch', template])).message).toContain('git push');
});

it("defaults to the checkout's repository and HEAD for CI", async () => {
  const { json, repo, push, github } = await createGithubCliFixture();
  const sha = repo.commit('more');
  push();
  github.addCheckRun('test', 'success');
  expect((await json(['watch', 'github-ci'])).last_item.data).toMatchObject({ verdict: 'passed', repo: REPO, sha });
});

it("does not look for GH_REPO's repository on the checkout's site", async () => {
  const { json } = await createGithubCliFixture();
  const env = { GH_REPO: `ghe.example.test/${REPO}` };
  expect((await json(['watch', 'ci'], { env })).message).toContain('host must be one of');
});

it('does not store the GitHub token in plaintext', async () => {
  const { run, github, home } = await createGithubCliFixture();
  github.addCheckRun('test', 'success');
  for (const template of ['github-ci', 'github-pr']) expect((await run(['watch', template])).status).toBe(0);
  const fileNames = readdirSync(home).filter((name) => statSync(join(home, name)).isFile());
  expect(fileNames.filter((name) => readFileSync(join(home, name)).includes(FAKE_GITHUB_TOKEN))).toEqual([]);
});

it('finds the pull request of a branch that was pushed under another name, but not that of its base branch', async () => {
  const { json, repo, push, baseDirectory } = await createGithubCliFixture();
  repo.git('init', '--bare', join(baseDirectory, 'bare.git'));
  repo.git('remote', 'set-url', '--push', 'origin', join(baseDirectory, 'bare.git'));
  repo.git('checkout', '-b', 'local', '--track', 'origin/topic');
  expect((await json(['watch', 'github-pr'])).params.branch).toBe('acme:local');
  // The state after a pull: the upstream is at HEAD, and this checkout has pushed nothing.
  repo.commit('theirs');
  push();
  expect((await json(['watch', 'github-pr'])).params.branch).toBe('acme:local');
  repo.commit('more');
  repo.git('push', 'origin', 'local:topic');
  expect((await json(['watch', 'github-pr'])).params.branch).toBe('acme:topic');
});

it('suggests a working command when a single-branch clone has no remote-tracking ref for a push', async () => {
  const { baseDirectory, repo, json } = await createGithubCliFixture();
  const bareRepoPath = join(baseDirectory, 'bare.git');
  repo.git('init', '--bare', bareRepoPath);
  repo.git('remote', 'set-url', '--push', 'origin', bareRepoPath);
  repo.git('remote', 'set-branches', 'origin', 'main');
  const ref = repo.commit('more');
  repo.git('push', '-u', 'origin', 'topic');
  expect((await json(['watch', 'github-ci'])).message).toContain("git remote set-branches origin '*'");
  repo.git('remote', 'set-branches', 'origin', '*');
  repo.git('push');
  expect((await json(['watch', 'github-ci'])).params).toMatchObject({ ref });
});

const WEBHOOK_SECRET = 'a shared secret';

async function createWebhookFixture() {
  const heed = await createGithubCliFixture();
  /** Returns the HTTP status. */
  async function deliverWebhook(event, body, secret = WEBHOOK_SECRET) {
    const headers = buildWebhookHeaders(secret, event, body);
    const response = await fetch(`${heed.daemon().url}/api/v1/hooks/github`, { method: 'POST', body, headers });
    return response.status;
  }
  return { ...heed, deliverWebhook, setWebhookSecret: () => heed.setSecret('github-webhook', WEBHOOK_SECRET) };
}

it('refuses a webhook that is not signed with a configured secret', async () => {
  const { deliverWebhook, setWebhookSecret } = await createWebhookFixture();
  expect(await deliverWebhook('ping', '{}')).toBe(401);
  await setWebhookSecret();
  expect(await deliverWebhook('ping', '{}', 'another secret')).toBe(401);
});

it("accepts a form-encoded webhook and each of GitHub's example payloads", async () => {
  const { deliverWebhook, setWebhookSecret } = await createWebhookFixture();
  await setWebhookSecret();
  expect(await deliverWebhook('ping', 'payload=%7B%7D')).toBe(200);
  for (const { name, examples } of EXAMPLES)
    expect(await deliverWebhook(name, JSON.stringify(examples[0])), name).toBe(200);
});

it('checks the matching watch immediately on a webhook', async () => {
  const { json, github, asOperator, deliverWebhook, setWebhookSecret } = await createWebhookFixture();
  await setWebhookSecret();
  // Without a token, the watch's next scheduled check is minutes away.
  await asOperator(['credential', 'remove', 'github']);
  const { flow_id } = await json(['watch', 'github-ci']);
  github.addCheckRun('test', 'failure');
  const [example] = EXAMPLES.find(({ name }) => name === 'check_run').examples;
  await deliverWebhook('check_run', JSON.stringify({ ...example, repository: { full_name: 'Acme/Widget' } }));
  expect((await json(['wait', flow_id, '--timeout', '30s'])).items[0].data.verdict).toBe('failed');
});

it('watches the pull request in a job that has its test merge checked out', async () => {
  const { json, repo } = await createGithubCliFixture();
  repo.git('checkout', '--detach');
  const env = { GITHUB_REF: 'refs/pull/12/merge', GITHUB_SHA: repo.commit('Merge') };
  expect((await json(['watch', 'github-ci'], { env })).params.ref).toBe('#12');
  expect((await json(['watch', 'github-pr'], { env })).params.number).toBe(12);
});

it("warns that an App's installation token expires, and does not offer one", async () => {
  const { setSecret, run } = await createGithubCliFixture();
  const warning = 'Heed cannot renew it';
  expect((await setSecret('github', FAKE_GITHUB_TOKEN.replace('ghp_', 'ghs_'))).stdout).toContain(warning);
  expect((await setSecret('github', FAKE_GITHUB_TOKEN)).stdout).not.toContain(warning);
  expect((await run(['credential', 'set', '--help'])).stdout).not.toMatch(/installation/i);
});
