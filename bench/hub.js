// Times every page, tab and search of the Hub in Chromium, with a large store.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { launchBrowser, signInToHub } from '../test/support/browser.js';
import { enlargeWorkspace } from './hub/large-store.js';
import { withSeededDaemon } from './hub/workspace.js';
import {
  formatLatencies,
  formatNumber,
  getMedian,
  reportResult,
  reportWithTarget,
  runSequentially,
  scaleSize,
} from './measure.js';

const SAMPLE_COUNT = scaleSize(7);
const MAX_RENDER_MS = 300;
const MAX_FIRST_LOAD_KB = 100;

/** Each search is for a common word, a rare one and one that nothing has. */
const SEARCHES = { watches: ['seeded', 'backfill', 'absent'], procedures: ['audit', 'hotfix', 'absent'] };

async function listDetailPaths({ operator, watchId, run: { vault_id, run_id } }) {
  const [command] = (await operator('command.list', { limit: 1 })).commands;
  const trayItems = (await operator('tray.list', {})).items;
  return [
    ...['problems', 'live', 'met', 'failed', 'unresolved'].map((status) => `watches?status=${status}`),
    'watches?template=file',
    `watches?agent=${command.agent_id}`,
    `watches/${watchId}`,
    `watches/commands/${command.agent_id}/${command.run}`,
    'watches/new',
    'templates/seeded',
    ...trayItems.map(({ id }) => `tray/${id}`),
    `procedures/${vault_id}/flow_hotfix`,
    `procedures/${vault_id}/flow_hotfix/edit`,
    `runs/${vault_id}/${run_id}`,
  ];
}

/** Runs in the page, where `performance.now()` is the time since navigation started. */
function getRenderTime() {
  return document.querySelector('main h1') && !document.querySelector('.loading') ? performance.now() : undefined;
}

/** Runs in the page. Returns the time from entering `text` until the list has changed, including the debounce. */
async function timeSearch(text) {
  const readResults = () => document.querySelector('main .rows, main .empty')?.textContent;
  const previousResults = readResults();
  const input = document.querySelector('input[type=search]');
  const start = performance.now();
  input.value = text;
  input.dispatchEvent(new Event('input'));
  while ([previousResults, undefined].includes(readResults())) await new Promise(requestAnimationFrame);
  return performance.now() - start;
}

async function loadPage(page, url) {
  await page.goto(url, { waitUntil: 'commit' });
  const renderMs = await (await page.waitForFunction(getRenderTime)).jsonValue();
  assert.deepEqual(await page.locator('main > [role=alert]').allInnerTexts(), [], `${url} shows an error`);
  return renderMs;
}

/** Returns the bytes of every file that an empty cache needs, from the sign-in form to the rendered Overview. */
async function measureFirstLoad(page, { url, operatorToken }) {
  const sizes = [];
  const recordSize = (request) => request.url().includes('/api/') || sizes.push(request.sizes());
  page.on('requestfinished', recordSize);
  await signInToHub(page, `${url}/hub/`, operatorToken);
  await page.locator('.timeline').waitFor();
  page.off('requestfinished', recordSize);
  assert(sizes.length >= 3);
  return (await Promise.all(sizes)).reduce((sum, { responseBodySize }) => sum + responseBodySize, 0);
}

const listLinkUrls = (page, selector) => page.locator(selector).evaluateAll((links) => links.map(({ href }) => href));

async function timePages(page, daemon, recordSamples) {
  const toUrl = (path) => `${daemon.url}/hub/${path}`;
  const urls = new Set([...(await listLinkUrls(page, '.side nav a')), ...(await listDetailPaths(daemon)).map(toUrl)]);
  for (const url of urls) {
    recordSamples(url.slice(daemon.url.length), await runSequentially(SAMPLE_COUNT, () => loadPage(page, url)));
    if (!url.includes('?')) for (const tabUrl of await listLinkUrls(page, '.tabs a')) urls.add(tabUrl);
  }
  for (const [path, words] of Object.entries(SEARCHES))
    for (const word of words) {
      const samples = await runSequentially(SAMPLE_COUNT, async () => {
        await loadPage(page, toUrl(path === 'procedures' ? `${path}/${daemon.run.vault_id}` : path));
        return page.evaluate(timeSearch, word);
      });
      recordSamples(`Typing "${word}" in /hub/${path}`, samples);
    }
}

export function benchmarkHub() {
  return withSeededDaemon(async (daemon) => {
    const { watches, procedures } = await enlargeWorkspace(daemon);
    console.log(`The Hub, with ${formatNumber(watches)} watches and ${formatNumber(procedures)} procedures`);
    const browser = await launchBrowser(execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim());
    try {
      const page = await browser.newPage();
      const firstLoadBytes = await measureFirstLoad(page, daemon);
      const label = `The first load (${formatNumber(firstLoadBytes)} bytes, as sent)`;
      reportWithTarget(label, firstLoadBytes / 1000, 'KB', { atMost: MAX_FIRST_LOAD_KB });

      const medians = [];
      await timePages(page, daemon, (name, samples) => {
        medians.push(getMedian(samples));
        reportResult(name, formatLatencies(samples));
      });
      reportWithTarget('The slowest median', Math.max(...medians), 'ms', { atMost: MAX_RENDER_MS });
    } finally {
      await browser.close();
    }
  });
}
