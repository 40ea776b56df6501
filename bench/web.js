// Measures wake latency after a GitHub CI failure, and the check delay of thousands of URL watches.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { REPO, buildWebhookHeaders, startGithubMock } from '../test/support/github-mock.js';
import { startHttpsMock } from '../test/support/https-mock.js';
import { withDaemon } from './daemon.js';
import { runConcurrently, formatLatencies, runSequentially, reportResult, measureMs } from './measure.js';

const WEBHOOK_SECRET = 'a benchmark secret';
const WATCH_COUNT = 5000;

async function measureCiFailureLatency() {
  const github = await startGithubMock();
  const runScenario = async ({ url, operator, agent }) => {
    for (const name of ['github', 'github-webhook']) await operator('credential.set', { name, secret: WEBHOOK_SECRET });
    let commitCount = 0;
    const timeCiFailure = async (pauseMs, notifyDaemon) => {
      const ref = String(++commitCount).padStart(40, 'c');
      github.pull.head.sha = ref;
      for (let job = 0; job < 20; job++) github.addCheckRun(`job ${job}`, null);
      const { flow_id } = await agent('flow.instantiate', {
        template: 'github-ci',
        version: 1,
        params: { repo: REPO, ref },
        expires_in: '1h',
      });
      await agent('flow.get', { flow_id, wait_ms: 10_000 });
      await sleep(pauseMs);
      const inboxWait = agent('inbox.wait', { flow_id, timeout_ms: 30_000 });
      github.addCheckRun('job 7', 'failure');
      return measureMs(() =>
        Promise.all([notifyDaemon(), inboxWait.then(({ items }) => assert.equal(items[0].data.verdict, 'failed'))]),
      );
    };
    const body = JSON.stringify({ action: 'completed', repository: { full_name: REPO } });
    const sendWebhook = () =>
      fetch(`${url}/api/v1/hooks/github`, {
        method: 'POST',
        body,
        headers: buildWebhookHeaders(WEBHOOK_SECRET, 'check_run', body),
      });
    reportResult(
      'CI fails, until the agent has it, with a webhook',
      formatLatencies(await runSequentially(30, () => timeCiFailure(100, sendWebhook))),
    );
    reportResult(
      'CI fails, until the agent has it, without one',
      formatLatencies(await runSequentially(8, (index) => timeCiFailure(index * 600, () => {}))),
    );
  };
  await withDaemon(runScenario, { mock: github, hosts: ['api.github.com'] });
}

async function measureUrlCheckDelay() {
  const hosts = Array.from({ length: 50 }, (_, index) => `site${index}.example.test`);
  const page = `<html><body>${'<div class="row"><a href="/x">Some words</a> in a row</div>'.repeat(300)}`;
  const mock = await startHttpsMock(({ url }) => sleep(50, { body: page + url.pathname }));
  const runScenario = async ({ operator, addAgents }) => {
    await operator('bounds.allow', { hosts });
    const agents = await addAgents(WATCH_COUNT / 100);
    const watchIds = [];
    await runConcurrently(WATCH_COUNT, 20, async (index) => {
      const params = { url: `https://${hosts[index % hosts.length]}/${index}` };
      watchIds.push(
        (
          await agents[Math.floor(index / 100)]('flow.instantiate', {
            template: 'url',
            version: 1,
            params,
            expires_in: '1h',
          })
        ).flow_id,
      );
    });
    await sleep(75_000);
    const delaysMs = [];
    await runConcurrently(WATCH_COUNT, 20, async (index) => {
      const { runs } = await operator('flow.history', { flow_id: watchIds[index] });
      assert(runs.length >= 2 && runs.every(({ state }) => state === 'succeeded'), JSON.stringify(runs));
      delaysMs.push(...runs.map(({ ended_at, trigger }) => ended_at - trigger.due));
    });
    reportResult(
      '5,000 URL watches on 50 hosts: due until committed',
      `${formatLatencies(delaysMs)}, slowest ${Math.max(...delaysMs)} ms`,
    );
  };
  await withDaemon(runScenario, { mock, hosts });
}

export async function benchmarkWeb() {
  await measureCiFailureLatency();
  await measureUrlCheckDelay();
}
