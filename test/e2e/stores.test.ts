// Every later release must open a release's store intact. HEED_KEEP_STORE=1 adds this release's store to stores/.
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { brotliCompressSync, brotliDecompressSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { Secrets } from '../../src/access/secrets.ts';
import { HOUR } from '../../src/core/duration.ts';
import { VERSION } from '../../src/core/installation.ts';
import { buildDraft, buildStep } from '../support/bundles.ts';
import { writeTestFile } from '../support/files.ts';
import { createTestDaemon } from '../support/test-daemon.ts';

const RELEASED_STORES_DIRECTORY = join(import.meta.dirname, '../stores');
const STORE_FILE_NAMES = ['heed.db', 'secrets.key'];
const SECRET = 'not a real secret';

const COUNTER_SCRIPT = `
  const count = ((await kv.get('count')) ?? 0) + 1;
  await kv.set('count', count);
  await sink.digest(self.agent_id, { title: 'Zählung ' + count + ' ✓', body: '', data: { count } });`;
const BUILD_EVENT_TRIGGER = { events: [{ module: 'ci', name: 'build', version: 1, match: { branch: 'main' } }] };

/** Creates one in-progress resource of each type. The result is saved as facts.json, so its keys must not change. */
async function populateStore(heed) {
  const { operator, agent } = heed;
  const session = 'conversation';
  await operator('credential.set', { name: 'github', secret: SECRET });
  await operator('gate.set', { gate: 'capture', open: true });
  await operator('vault.policy', { vault_id: 'default', session_extraction: true });

  await heed.installTemplate({ id: 'hourly' }, COUNTER_SCRIPT);
  await heed.installTemplate({ id: 'builds', trigger: BUILD_EVENT_TRIGGER }, COUNTER_SCRIPT);
  const hourly = (await heed.createBundledWatch('hourly', {}, { note: 'a note' })).flow_id;
  const builds = (await heed.createBundledWatch('builds', {})).flow_id;
  await heed.publishEvents([{ event_key: 'seen', headers: { branch: 'main' } }]);
  await heed.takeNextItem({ flow_id: builds });

  const steps = [buildStep('First'), buildStep('Second')];
  for (const version of ['1.0.0', '1.0.1']) await heed.saveProcedure(buildDraft({ version, summary: version }, steps));
  const flow_id = 'flow_release';
  const { state_id: base_state_id } = await agent('procedure.get', { flow_id });
  const edit = { ...buildDraft({ version: '1.0.2' }, steps), base_state_id, intent: 'undecided' };
  const { proposal_id } = await agent('procedure.propose', edit);
  const { run_id } = (await agent('run.start', { flow_id, session })).run;
  const completeStep = async (stepIndex) =>
    (await agent('run.advance', { run_id, to_status: 'done', session })).run.step_states[stepIndex];
  await heed.decideProposal((await completeStep(0)).waiting);
  const { waiting: signOff } = await completeStep(1);
  await agent('capture.extract', { session, title: 'Tidy up daily' });

  const reads = [
    ['agent', 'flow.get', { flow_id: hourly }],
    ['agent', 'flow.history', { flow_id: builds }],
    ['agent', 'inbox.wait', { timeout_ms: 0 }],
    ['agent', 'procedure.list', {}],
    ['agent', 'procedure.versions', { flow_id }],
    ['agent', 'procedure.export', { flow_id, version: '1.0.0' }],
    ['agent', 'run.get', { run_id }],
    ['agent', 'run.history', { run_id }],
    ['agent', 'capture.list', {}],
    ['operator', 'tray.list', { id: proposal_id }],
    ['operator', 'package.list', {}],
    ['operator', 'principal.list', {}],
    ['operator', 'credential.list', {}],
    ['operator', 'gate.list', {}],
    ['operator', 'audit.list', {}],
  ];
  for (const read of reads) read.push(await heed[read[0]](read[1], read[2]));
  return { agent_id: agent.id, operator_id: operator.id, hourly, builds, run_id, signOff, reads };
}

async function writeStore() {
  const heed = await createTestDaemon();
  const facts = await populateStore(heed);
  const files = {};
  await heed.restartDaemon(async () => {
    for (const name of STORE_FILE_NAMES) files[name] = readFileSync(join(heed.home, name));
  });
  return { files, facts: JSON.parse(JSON.stringify(facts)) };
}

function saveReleasedStore({ files, facts }) {
  for (const name of STORE_FILE_NAMES)
    writeTestFile(join(RELEASED_STORES_DIRECTORY, VERSION, `${name}.br`), brotliCompressSync(files[name]));
  writeTestFile(join(RELEASED_STORES_DIRECTORY, VERSION, 'facts.json'), JSON.stringify(facts));
}

async function expectStoreIntact({ files, facts }) {
  const heed = await createTestDaemon();
  await heed.restartDaemon(async () => {
    rmSync(heed.home, { recursive: true });
    for (const name of STORE_FILE_NAMES) writeTestFile(join(heed.home, name), files[name]);
  });
  const [agent, operator] = [
    heed.createCaller('agent', facts.agent_id),
    heed.createCaller('operator', facts.operator_id),
  ];
  for (const [role, name, request, reply] of facts.reads)
    expect(await { agent, operator }[role](name, request), name).toMatchObject(reply);
  expect(await heed.store.read((db) => new Secrets(join(heed.home, 'secrets.key')).get(db, 'github'))).toBe(SECRET);

  const headers = { branch: 'main' };
  const published = await heed.publishEvents([{ event_key: 'seen', headers }, { headers }], operator);
  expect(published).toMatchObject({ accepted: 1, duplicates: 1 });
  expect((await heed.takeNextItem({ flow_id: facts.builds }, agent)).data).toEqual({ count: 2 });
  await heed.advanceClock(HOUR);
  expect((await heed.listUnreadItems({ flow_id: facts.hourly }, agent)).map(({ data }) => data.count)).toEqual([1, 2]);
  await heed.decideProposal(facts.signOff, operator);
  expect((await agent('run.get', { run_id: facts.run_id })).run.status).toBe('done');
}

it('opens a store that it has just written, and resumes its watches and run', async () => {
  const store = await writeStore();
  await expectStoreIntact(store);
  if (process.env.HEED_KEEP_STORE) saveReleasedStore(store);
});

it.each(readdirSync(RELEASED_STORES_DIRECTORY))(
  'opens a store of release %s, and resumes its watches and run',
  async (release) => {
    const readFixture = (name) => readFileSync(join(RELEASED_STORES_DIRECTORY, release, name));
    const files = Object.fromEntries(
      STORE_FILE_NAMES.map((name) => [name, brotliDecompressSync(readFixture(`${name}.br`))]),
    );
    await expectStoreIntact({ files, facts: JSON.parse(readFixture('facts.json')) });
  },
);
