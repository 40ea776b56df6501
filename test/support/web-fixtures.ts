import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { expect, onTestFinished, vi } from 'vitest';
import { WebClient } from '../../src/host/net/web-client.ts';
import { LOG_STORAGE_HOST, REPO, startGithubMock } from './github-mock.js';
import { PROJECT, startGitlabMock } from './gitlab-mock.js';
import { startHttpsMock } from './https-mock.js';
import { NO_NETWORK, createTestDaemon } from './test-daemon.ts';

export const FAKE_GITHUB_TOKEN = `ghp_${'t0Ken'.repeat(8)}`;
export const FAKE_GITLAB_TOKEN = `glpat-${'t0Ken'.repeat(4)}`;
export const SITE_HOST = 'site.example.test';
export const OTHER_HOST = 'other.example.test';

function createDaemonWithMock(mock, hosts, net = {}) {
  onTestFinished(() => mock.close());
  return createTestDaemon({
    net: {
      ...NO_NETWORK,
      ca: mock.ca,
      connectTo: Object.fromEntries(hosts.map((host) => [host, mock.address])),
      ...net,
    },
  });
}

/** Creates a test daemon that can reach SITE_HOST and OTHER_HOST. Both return the last response passed to `serve`. */
export async function createSiteFixture(getNetOptions = (_mock) => ({})) {
  let handler = () => ({});
  const site = await startHttpsMock((request) => handler(request));
  const heed = await createDaemonWithMock(site, [SITE_HOST, OTHER_HOST], getNetOptions(site));
  await heed.operator('bounds.allow', { hosts: [SITE_HOST, OTHER_HOST] });
  const serve = (response) => {
    handler =
      typeof response === 'function' ? response : () => (typeof response === 'string' ? { body: response } : response);
  };
  return { ...heed, site, serve };
}

/** Returns a function that waits until every URL probe has its response and has set the timer for its next request. */
function trackProbes() {
  const spies = ['read', 'getProbeSchedule'].map((name) => vi.spyOn(WebClient.prototype, name));
  onTestFinished(() => spies.forEach((spy) => spy.mockRestore()));
  return async function waitForProbes() {
    for (;;) {
      // A probe goes from one of these calls to the next within one turn of the event loop.
      await yieldToEventLoop();
      const calls = spies.flatMap((spy) => spy.mock.results.map(({ value }) => value));
      if (calls.length === 0) return;
      for (const spy of spies) spy.mockClear();
      await Promise.allSettled(calls);
    }
  };
}

function createForgeHelpers(heed) {
  const waitForProbes = trackProbes();

  /** Advances the clock by `ms`, runs a check that bypasses cached responses, and returns the updated watch. */
  async function checkAfter(ms, watch) {
    await heed.advanceClock(ms);
    await heed.runCheck(watch).catch(() => undefined);
    return heed.waitForCheck(watch.flow_id);
  }

  return {
    checkAfter,
    /** Like `checkAfter`, but acknowledges and returns the unread items. */
    async collectItemsAfter(ms, watch) {
      expect((await checkAfter(ms, watch)).last_run.error).toBeNull();
      const items = await heed.listUnreadItems();
      await heed.agent('inbox.ack', { seqs: items.map(({ seq }) => seq) });
      return items;
    },
    /** Advances the clock by `ms` in steps of `periodMs`. After each, waits for the requests that became due. */
    async advancePollPeriods(ms, periodMs = 5000) {
      await waitForProbes();
      for (let elapsedMs = 0; elapsedMs < ms; elapsedMs += periodMs) {
        await heed.advanceClock(periodMs);
        await waitForProbes();
      }
    },
  };
}

export async function createGithubFixture({ token = true, extraHosts = [], net = {} } = {}) {
  const github = await startGithubMock(() => heed.clock.now());
  const heed = await createDaemonWithMock(github, ['api.github.com', OTHER_HOST, LOG_STORAGE_HOST, ...extraHosts], net);
  if (token) await heed.operator('credential.set', { name: 'github', secret: FAKE_GITHUB_TOKEN });
  return {
    ...heed,
    ...createForgeHelpers(heed),
    github,
    createGithubWatch: (template, params, overrides, caller) =>
      heed.createWatch({ repo: REPO, ...params }, { template: `github-${template}`, ...overrides }, caller),
  };
}

/** Applies `arrange` to the mock, and then creates a `github-pr` watch on pull request 12. */
export async function createPullWatchFixture(params = {}, arrange = (_github) => {}) {
  const heed = await createGithubFixture();
  arrange(heed.github);
  const createWatch = () => heed.createGithubWatch('pr', { number: 12, ...params });
  const watch = await createWatch();
  return { ...heed, watch, createWatch, collectItems: (ms = 0) => heed.collectItemsAfter(ms, watch) };
}

export async function createGitlabFixture({ token = true } = {}) {
  const gitlab = await startGitlabMock(() => heed.clock.now());
  const heed = await createDaemonWithMock(gitlab, ['gitlab.com', OTHER_HOST]);
  if (token) await heed.operator('credential.set', { name: 'gitlab', secret: FAKE_GITLAB_TOKEN });
  return {
    ...heed,
    ...createForgeHelpers(heed),
    gitlab,
    createGitlabWatch: (template, params, overrides, caller) =>
      heed.createWatch({ repo: PROJECT, ...params }, { template: `gitlab-${template}`, ...overrides }, caller),
  };
}
