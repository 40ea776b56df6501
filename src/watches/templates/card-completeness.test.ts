import { expect, it } from 'vitest';
import { listMutations, MANIFEST_FIELDS } from '../../../test/support/manifest-mutations.ts';
import { createTestDaemon } from '../../../test/support/test-daemon.ts';
import { parseDurationOrThrow } from '../../core/duration.ts';
import { buildTemplateCard } from './card.ts';
import { listWidenings } from '../grants/index.ts';
import { NO_PARAMS } from '../instances/param-values.ts';
import { buildPlan } from '../instances/plan.ts';

/** Fields that the card may omit. A test below checks that they have no effect. */
const IGNORED_FIELDS = /^(\$schema|format|concurrency|ops)\b/;
/** Fields that the card shows and the comparison may omit, because no value allows more than another. */
const UNORDERED_FIELDS =
  /^(id|version|purpose|title|explanation|changes|summary.*|state_epoch|params\.\*\.(description|default|internal))$/;

const toNumber = (value) => (typeof value === 'string' ? parseDurationOrThrow(value) : value);
const rankAscending =
  (fallback) =>
  (value = fallback) =>
    toNumber(value);
const rankDescending = (value = Infinity) => -toNumber(value);
const rankAbsentHighest = (value) => Number(value === undefined);

/**
 * Ranks a field's values by how much they allow, with undefined for an absent value. For a field that is not listed,
 * the comparison must report adding it and every change to it.
 */
const RANKS = {
  'trigger.schedule.interval': rankDescending,
  'trigger.schedule.missed': (value = 'once') => ['skip', 'once', 'each'].indexOf(value),
  'trigger.schedule.each_cap': rankAscending(3),
  'trigger.schedule.on_change': (value = false) => Number(value),
  'pattern.match': rankAbsentHighest,
  'pattern.match.*': rankAbsentHighest,
  'pattern.max_age': rankAscending(Infinity),
  'pattern.lookback': rankAscending(0),
  max_rate: rankAscending(60),
  deadline: rankAscending('10m'),
  'sinks.*.digest_max': (value) => ['silent', 'piggyback', 'wake'].indexOf(value),
  'net.fetch.*.methods': rankAbsentHighest,
  'net.fetch.*.paths': rankAbsentHighest,
  'net.fetch.*.probe': rankDescending,
  'net.fetch.*.job_logs': (value = false) => Number(value),
  'net.loopback.min': rankDescending,
  'net.loopback.max': rankAscending(),
  'net.loopback.owner': (value = false) => Number(value),
  'net.loopback.get': (value = false) => Number(value),
  'process.exit': (value = false) => Number(value),
  'params.*.min': rankDescending,
  'params.*.max': rankAscending(),
  'params.*.max_bytes': rankAscending(),
  'params.*.max_ahead': rankAscending(),
  'template.max_per_agent': rankAscending(),
  'template.max_live': rankAscending(Infinity),
  'template.max_lifetime': rankAscending(),
};

const PATTERN = { module: 'ci', name: 'build', version: 2, match: { branch: 'main' }, max_age: '1h', lookback: '1h' };
const COMMON = {
  version: 2,
  purpose: 'A test',
  sinks: [{ agent: '$self', digest_max: 'piggyback' }, { kind: 'wait' }],
};
const TEMPLATE_LIMITS = { max_per_agent: 5, max_live: 50, max_lifetime: '1h' };

const JOBS = [
  {
    ...COMMON,
    id: 'interval-job',
    $schema: 'schema.json',
    format: 1,
    concurrency: 1,
    ops: [{ module: 'ci', op: 'events_get' }],
    title: 'A title',
    explanation: 'An explanation',
    changes: 'A change',
    trigger: { schedule: { interval: '1h', missed: 'each', each_cap: 5, on_change: true, hints: [PATTERN] } },
    status: ['$self'],
    fs: { read: ['/read'], write: ['/write'] },
    git: { read: ['/repository'] },
    net: {
      fetch: [
        { host: 'a.example', methods: ['HEAD'], credential: 'token', paths: ['/api'], probe: '1h' },
        { host: 'b.example', credential: 'github', queries: ['pull_request_state'], job_logs: true },
      ],
      loopback: { min: 3000, max: 4000 },
    },
    deadline: '1h',
    state_epoch: 3,
  },
  { ...COMMON, id: 'cron-job', trigger: { schedule: { cron: '0 9 * * *', tz: 'Europe/Paris', missed: 'skip' } } },
  { ...COMMON, id: 'one-shot-job', trigger: { schedule: { at: '2030-01-01T00:00:00Z' } } },
  { ...COMMON, id: 'event-job', trigger: { events: [PATTERN] }, max_rate: 10 },
];

const PARAMS = {
  path: { type: 'path', under: ['/first', '/second'] },
  repo: { type: 'repo', under: ['/repositories'] },
  url: { type: 'url', hosts: ['a.example', 'b.example'] },
  every: { type: 'duration', min: '5m', max: '10h' },
  count: { type: 'integer', min: 1, max: 9, default: 5, internal: true, description: 'A count' },
  text: { type: 'string', max_bytes: 10, list: true },
  choice: { type: 'enum', values: ['a', 'b'] },
  time: { type: 'timestamp', max_ahead: '1h' },
};

const TEMPLATES = [
  ...JOBS.filter(({ id }) => id !== 'one-shot-job').map((job) => ({ ...job, id: `template-${job.id}`, params: {} })),
  {
    ...COMMON,
    id: 'script-only-params',
    summary: ['{path}', { text: 'has {text}', when: { choice: 'a' }, unless: { count: 5 } }],
    trigger: { schedule: { interval: '1h' } },
    params: PARAMS,
  },
  {
    ...COMMON,
    id: 'local-grants',
    params: { port: PARAMS.count, path: PARAMS.text, pid: PARAMS.count, identity: PARAMS.text, worktree: PARAMS.text },
    trigger: { schedule: { interval: '1h' } },
    net: { loopback: { min: 3000, max: 4000, get: true, owner: true } },
    process: { exit: true },
  },
  {
    ...COMMON,
    id: 'agent-grants',
    params: { target: PARAMS.text, ids: PARAMS.text, others: PARAMS.text },
    trigger: { events: [{ module: 'agent', name: '$params.target', version: 1 }] },
    agent: { session: '$params.target', members: '$params.ids', fail_on: '$params.others' },
  },
  {
    ...COMMON,
    id: 'placeholders',
    params: PARAMS,
    trigger: { schedule: { interval: '$params.every', hints: [{ ...PATTERN, match: { branch: '$params.choice' } }] } },
    fs: { read: ['$params.path'], write: ['$params.path'] },
    git: { read: ['$params.repo'] },
    net: { fetch: [{ host: '$params.url' }] },
  },
].map((manifest) => ({ ...manifest, template: TEMPLATE_LIMITS }));

const MUTATIONS = [...JOBS, ...TEMPLATES].flatMap(listMutations);
const EFFECTIVE_MUTATIONS = MUTATIONS.filter(({ field }) => !IGNORED_FIELDS.test(field));

/** Lists the [previous, next] manifests between which a mutation widens. */
function listWideningPairs({ field, value, replacement, original, mutated }) {
  const getRank = RANKS[field.replace(/^trigger\.(events|schedule\.hints)\.\*\./, 'pattern.')];
  const rankChange = getRank ? getRank(replacement) - getRank(value) : -Number(replacement === undefined);
  return [...(rankChange >= 0 ? [[original, mutated]] : []), ...(rankChange <= 0 ? [[mutated, original]] : [])];
}

it('mutates every field of the manifest schema, so a new field must be added to a manifest in this file', () => {
  const isMutated = (field) => MUTATIONS.some((mutation) => `${mutation.field}.`.startsWith(`${field}.`));
  // These two have one possible value, and are removed with their array element.
  expect(MANIFEST_FIELDS.filter((field) => !isMutated(field))).toEqual(['sinks.*.kind', 'ops.*.op']);
});

it('changes the card whenever a field changes', async () => {
  const { store } = await createTestDaemon();
  const renderCard = async (manifest) => {
    const source = { package: manifest.id, version: manifest.version, script: '', code_hash: '', approval: 'pending' };
    return (await store.read((db) => buildTemplateCard(db, { ...source, manifest: JSON.stringify(manifest) }))).text;
  };

  const hiddenChanges = [];
  for (const { label, original, mutated } of EFFECTIVE_MUTATIONS)
    if ((await renderCard(original)) === (await renderCard(mutated))) hiddenChanges.push(label);

  expect(hiddenChanges).toEqual([]);
});

it('reports every widening in the comparison', () => {
  const unreported = EFFECTIVE_MUTATIONS.filter(({ field }) => !UNORDERED_FIELDS.test(field)).filter((mutation) =>
    listWideningPairs(mutation).some(([previous, next]) => listWidenings(previous, next).length === 0),
  );

  expect(unreported.map(({ label }) => label)).toEqual([]);
});

it('reports no widening for an unchanged manifest', () => {
  expect(MUTATIONS.flatMap(({ mutated }) => listWidenings(mutated, mutated))).toEqual([]);
});

it('gives the fields that the card omits no effect on the plan', () => {
  const buildTestPlan = (manifest) => buildPlan(manifest, 'agent_1', NO_PARAMS);
  for (const { label, original, mutated } of MUTATIONS.filter(({ field }) => IGNORED_FIELDS.test(field)))
    expect(buildTestPlan(mutated), label).toEqual(buildTestPlan(original));
});
