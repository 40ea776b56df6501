import { expect, it } from 'vitest';
import { buildTestManifest } from '../../../test/support/templates.ts';
import { parseManifest } from '../../contract/parse-manifest.ts';
import { readBundledTemplates } from './bundled/drafts.ts';
import { formatWatchSummary } from './summary.ts';

const MANIFESTS = readBundledTemplates().map(({ manifest }) => JSON.parse(manifest));
const COMMIT = '3f2a1bc'.padEnd(40, '0');
const LOG = { path: '/code/shop/build.log' };
const REPO = { repo: 'acme/shop' };

const CASES = [
  ['all', { watches: 'port_1\nfile_2' }, 'all are met: port_1, file_2'],
  ['any', { watches: 'port_1\nfile_2' }, 'one has an outcome: port_1, file_2'],
  ['command', { name: 'npm test' }, 'command “npm test” exits'],
  ['command', { name: 'build', worktree: 'trees/fix' }, 'command “build” exits in trees/fix'],
  ['command', { name: 'build', worktree: '/code/shop-fix' }, 'command “build” exits in shop-fix'],
  ['event', { name: 'deployed', repeat: 'yes' }, 'event “deployed” is emitted (repeating)'],
  ['file', LOG, 'shop/build.log exists'],
  ['file', { ...LOG, text: '$& {path}' }, 'shop/build.log contains “$& {path}”'],
  ['file', { ...LOG, quiet_for: '10s' }, 'shop/build.log is quiet for 10s'],
  ['file', { path: '/code/shop-fix/a.log', until: 'matches', text: 'a|b' }, 'shop-fix/a.log matches /a|b/'],
  ['file', { path: '/logs/p/dev.run_0123456789ab.log', until: 'changed' }, 'the log of dev changes'],
  ['file', { path: `/srv/${'a'.repeat(200)}/out`, until: 'missing' }, `…${'a'.repeat(75)}/out is missing`],
  ['git', { repo: '/code/shop', ref: 'main' }, 'main of shop moves'],
  ['git', { repo: '/code/shop', until: 'new_tag', text: 'v*' }, 'shop has a new tag matching v*'],
  ['github-ci', { ...REPO, ref: COMMIT, branch: 'fix' }, 'CI finishes on acme/shop at 3f2a1bc (fix)'],
  ['github-issue', { ...REPO, number: 3, until: 'closed' }, 'issue acme/shop#3 is closed'],
  ['github-pr', { ...REPO, number: 12, until: 'merged' }, 'pull request acme/shop#12 is merged'],
  ['github-pr', { ...REPO, branch: 'acme:fix', head: COMMIT }, 'pull request in acme/shop for acme:fix has activity'],
  ['github-release', REPO, 'acme/shop publishes a release'],
  ['github-release', { ...REPO, tag: 'v2' }, 'acme/shop publishes release v2'],
  ['gitlab-ci', { ...REPO, ref: 'main' }, 'pipeline finishes on acme/shop at main'],
  ['gitlab-mr', { ...REPO, head: COMMIT, until: 'approved' }, 'merge request in acme/shop at 3f2a1bc is approved'],
  ['interval', { every: '15m' }, 'every 15m'],
  ['port', { port: 3000 }, 'port 3000 opens'],
  ['port', { port: 3000, path: '/health', text: 'ok' }, 'port 3000 answers /health with 2xx containing “ok”'],
  ['process', { pid: 42 }, 'process 42 exits'],
  ['session', { target: 'review' }, 'conversation review is idle'],
  ['time', { at: '2027-03-01T09:00:00Z' }, 'it is 2027-03-01T09:00:00Z'],
  ['url', { url: 'https://a.example/status', until: 'up' }, 'a.example/status is up'],
];

function formatWithDefaults(manifest, values) {
  const defaults = Object.entries(manifest.params).map(([name, param]) => [name, param.default]);
  return formatWatchSummary(manifest, { ...Object.fromEntries(defaults), ...values }, '/code/shop');
}

const findManifest = (name) => MANIFESTS.find(({ id }) => id === name);

it.each(CASES)('describes a %s watch of %j', (name, values, expected) => {
  expect(formatWithDefaults(findManifest(name), values)).toBe(expected);
});

it('has a case for every bundled template', () => {
  expect(MANIFESTS.map(({ id }) => id).filter((id) => !CASES.some(([name]) => name === id))).toEqual([]);
});

it('describes a template without a summary by the values that were chosen', () => {
  const manifest = { ...findManifest('file'), summary: undefined };

  expect(formatWithDefaults(manifest, { ...LOG, text: 'DONE', since: 5 })).toBe('file: path shop/build.log, text DONE');
  expect(formatWatchSummary(buildTestManifest(), {})).toBe('probe: A test template');
});

it.each(['{other}', { text: 'a', when: { other: 1 } }])('refuses the summary part %j', (part) => {
  const manifest = JSON.stringify(buildTestManifest({ summary: [part] }));

  expect(() => parseManifest(manifest)).toThrow(/summary\[0] names "other"/);
});
