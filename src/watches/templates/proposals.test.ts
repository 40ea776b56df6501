import { expect, it } from 'vitest';
import { createDirectory } from '../../../test/support/files.ts';
import { getRefusalCode, createTestDaemon } from '../../../test/support/test-daemon.ts';
import { buildTestManifest } from '../../../test/support/templates.ts';
import { listWidenings } from '../grants/index.ts';

const proposeTemplate = (agent, fields, script = '// mine') =>
  agent('package.propose', { script, manifest: JSON.stringify(buildTestManifest(fields)), intent: 'to wait less' });

it('registers a proposed version only after approval', async () => {
  const { installTemplate, agent, operator, root, takeNextItem, instantiateWatch } = await createTestDaemon();
  await installTemplate();
  const { proposal_id: id } = await proposeTemplate(agent, { version: 2, fs: { read: [root] } });
  expect(await getRefusalCode(instantiateWatch({}, { version: 2 }))).toBe('package_unknown');
  await operator('tray.decide', { id, approve: true });
  expect((await takeNextItem()).kind).toBe('decision');
  expect((await instantiateWatch({}, { version: 2 })).new).toBe(true);
});

it("shows the intent, the added grants and the script on a proposal's card", async () => {
  const { installTemplate, agent, operator, root } = await createTestDaemon();
  await installTemplate({ fs: { read: [createDirectory(root, 'docs')] } });
  await proposeTemplate(agent, { version: 2, fs: { read: [root] } });
  const [{ text }] = (await operator('tray.list')).items;
  expect(text).toContain('> to wait less');
  expect(text).toContain(`Beyond the approved version 1, it allows\n  fs.read: all of ${root}\n`);
  expect(text).toContain('> // mine');
});

it('rejects a proposal with an invalid manifest', async () => {
  const { agent } = await createTestDaemon();
  expect(await getRefusalCode(proposeTemplate(agent, { trigger: {} }))).toBe('manifest_invalid');
});

it('rejects a conflicting version at submission and at approval', async () => {
  const { agent, operator, registerTemplate } = await createTestDaemon();
  const { proposal_id: id } = await proposeTemplate(agent);
  await registerTemplate({}, '// another');
  expect(await getRefusalCode(proposeTemplate(agent))).toBe('package_version_conflict');
  expect(await getRefusalCode(operator('tray.decide', { id, approve: true }))).toBe('package_version_conflict');
});

const createPathFields = (...roots) => ({ params: { p: { type: 'path', under: roots } }, fs: { read: ['$params.p'] } });
const createEventFields = (match) => ({ trigger: { events: [{ module: 'ci', name: 'build', version: 1, match }] } });
const createFetchFields = (...fetch) => ({ params: { url: { type: 'url', hosts: ['a.example'] } }, net: { fetch } });
const FETCH_GRANT = { host: 'a.example', methods: ['GET'] };

it.each([
  [createPathFields('/a'), createPathFields('/a/b', '/ab'), ['fs.read: a path under /ab']],
  [createPathFields('/a'), createPathFields('/a/../b'), ['fs.read: a path under /a/../b']],
  [createPathFields('/a'), { fs: { read: ['/a'] } }, ['fs.read: all of /a']],
  [
    { fs: { read: ['/a'] } },
    { ...createPathFields('/a'), fs: { read: ['$params.p'], write: ['$params.p'] } },
    ['fs.write: a path under /a'],
  ],
  [{ sinks: [{ agent: '$self', digest_max: 'piggyback' }] }, {}, ['sink.digest: wake for $self', 'sink.wait']],
  [{}, { sinks: [{ agent: '$self', digest_max: 'silent' }], trigger: { schedule: { interval: '2h' } } }, []],
  [{}, { trigger: { schedule: { interval: '5m' } } }, ['shortest interval: 5m, was 1h']],
  [
    { template: { max_per_agent: 5, max_live: 9, max_lifetime: '400d' } },
    {},
    ['max_per_agent: 100, was 5', 'max_live: none, was 9'],
  ],
  [createEventFields({ repo: 'a' }), createEventFields({}), ['is triggered by ci.build v1']],
  [createEventFields({}), createEventFields({ repo: 'a' }), []],
  [{}, createPathFields(), [expect.stringMatching(/^fs\.read: a path /)]],
  [createPathFields(), createPathFields(), []],
  [
    createPathFields('/a'),
    {
      params: { ...createPathFields('/a').params, q: createPathFields('/a').params.p },
      fs: { read: ['$params.p', '$params.q'] },
    },
    ['fs.read: 2 parameters for each watch, was 1'],
  ],
  [createFetchFields({ host: 'a.example' }), createFetchFields(FETCH_GRANT), []],
  [
    createFetchFields({ ...FETCH_GRANT, host: '$params.url' }),
    createFetchFields(FETCH_GRANT),
    ['net.fetch: GET on a.example, for every watch'],
  ],
  [
    createFetchFields(FETCH_GRANT, { ...FETCH_GRANT, methods: ['HEAD'], credential: 'token' }),
    createFetchFields({ ...FETCH_GRANT, credential: 'token' }),
    ['net.fetch: GET on a.example, with the credential token under /'],
  ],
  [
    createFetchFields({ ...FETCH_GRANT, credential: 'token', probe: '5s' }),
    createFetchFields({ ...FETCH_GRANT, credential: 'token', paths: ['/api'], probe: '1m' }),
    [],
  ],
  [
    createFetchFields({ ...FETCH_GRANT, probe: '1m' }),
    createFetchFields(FETCH_GRANT),
    ['net.fetch: GET on a.example, without sharing responses between checks'],
  ],
])('compares %j with %j and reports the widenings %j', (previous, next, expected) => {
  expect(listWidenings(buildTestManifest(previous), buildTestManifest(next))).toEqual(expected);
});
