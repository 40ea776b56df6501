// Seeds the small store through public interfaces. The large store consists of copies of these rows.
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { approvePackage } from '../daemon.js';
import { runConcurrently, runSequentially } from '../measure.js';

export const WATCHES_PER_AGENT = 100;
const VERSION_COUNT = 20;
export const WEBHOOK_SECRET = 'a benchmark secret';
const CHECKS_PER_WATCH = 10;
const LONG_PROCEDURE_STEP_COUNT = 100;

/** Returns a random string that is valid as any name or id. */
export const generateName = () => `n${randomBytes(8).toString('hex')}`;

export function buildPackageSource(id, overrides) {
  const manifest = { id, version: 1, purpose: 'Delivers a notice', trigger: { schedule: { interval: '1d' } } };
  return {
    script: `await sink.digest(self.agent_id, { title: 'Something happened', body: 'Here is a line about it.' });`,
    manifest: JSON.stringify({ ...manifest, sinks: [{ agent: '$self', digest_max: 'wake' }], ...overrides }),
  };
}

export const buildTemplateSource = (id) =>
  buildPackageSource(id, {
    params: { key: { type: 'string', max_bytes: 32 } },
    template: { max_per_agent: WATCHES_PER_AGENT, max_lifetime: '30d' },
  });

export const buildWatchRequest = (name) => ({
  template: name,
  version: 1,
  params: { key: generateName() },
  expires_in: '7d',
});

export function buildProcedure(flow_id, { patch = 0, steps = 2, verification } = {}) {
  const buildStep = (_, stepIndex) => ({
    owned_job: `Part ${stepIndex + 1}`,
    instruction: 'Review the service, then write down what you saw.',
    trigger: 'The step before is done.',
    when_not_to_run: 'The service is down.',
    boundaries: ['Do not touch production data'],
    output_shape: 'A short note.',
    verification: { kind: 'human_review', evidence_required: false, description: 'It is agreed.', ...verification },
  });
  return {
    flow: { flow_id, title: 'Review', version: `1.0.${patch}`, scope: 'project', summary: `Edition ${patch}.` },
    steps: Array.from({ length: steps }, buildStep),
  };
}

async function addProcedure(operator, flowId, versionCount, procedureOptions) {
  await runSequentially(versionCount, async (patch) => {
    const { proposal_id } = await operator('procedure.import', buildProcedure(flowId, { patch, ...procedureOptions }));
    await operator('tray.decide', { id: proposal_id, approve: true });
  });
}

/** Each check delivers an item, and all but the newest few are acknowledged. */
async function addWatches(operator, agent) {
  const watchIds = await runSequentially(
    WATCHES_PER_AGENT,
    async () => (await agent('flow.instantiate', buildWatchRequest('seeded'))).flow_id,
  );
  await runConcurrently(watchIds.length, 50, async (index) => {
    await agent('flow.get', { flow_id: watchIds[index], wait_ms: 30_000 });
    await runSequentially(CHECKS_PER_WATCH - 1, () => operator('flow.check', { flow_id: watchIds[index] }));
  });
  const { items } = await agent('inbox.wait', { timeout_ms: 0, limit: 1000 });
  await agent('inbox.ack', { seqs: items.slice(0, -5).map(({ seq }) => seq) });
  return watchIds;
}

async function addRuns({ operator, agent }) {
  const startRun = async () => (await agent('run.start', { flow_id: 'flow_long' })).run.run_id;
  const [doneRunId, openRunId] = [await startRun(), await startRun()];
  await runSequentially(LONG_PROCEDURE_STEP_COUNT, () =>
    operator('run.advance', { run_id: doneRunId, to_status: 'done' }),
  );
  await runSequentially(LONG_PROCEDURE_STEP_COUNT / 2, () =>
    operator('run.advance', { run_id: openRunId, to_status: 'done' }),
  );
  return { doneRunId, openRunId };
}

/** Returns the daemon with the callers and ids that the timed calls need. */
export async function seedStore(daemon) {
  const { operator, agent, addAgents, project } = daemon;
  const getPrincipalId = async (caller) => (await caller('whoami', {})).id;
  execFileSync('git', ['init', '--quiet'], { cwd: project });
  for (const gate of ['runs', 'capture', 'test_pass']) await operator('gate.set', { gate, open: true });
  await operator('vault.policy', { session_extraction: true });
  for (const name of ['github-webhook', 'gitlab-webhook'])
    await operator('credential.set', { name, secret: WEBHOOK_SECRET });
  for (const source of [buildTemplateSource('seeded'), buildTemplateSource('timed'), buildPackageSource('plain')])
    await approvePackage(operator, source);

  const [[otherAgent], [core]] = [await addAgents(1), await addAgents(1, { role: 'core' })];
  await addWatches(operator, otherAgent);
  const endedWatchIds = await addWatches(operator, agent);
  for (const flow_id of endedWatchIds) await agent('flow.instance.end', { flow_id });
  const { flow_id: liveWatchId } = await agent('flow.instantiate', buildWatchRequest('timed'));

  await addProcedure(operator, 'flow_short', VERSION_COUNT);
  await addProcedure(operator, 'flow_long', VERSION_COUNT, { steps: LONG_PROCEDURE_STEP_COUNT });
  const verification = { kind: 'test_pass', evidence_required: true, check: { command: ['true'] } };
  await operator('vault.allow', { tools: ['true'] });
  await addProcedure(operator, 'flow_tested', 1, { steps: LONG_PROCEDURE_STEP_COUNT, verification });

  return {
    ...daemon,
    ...(await addRuns(daemon)),
    core,
    otherAgent,
    agentId: await getPrincipalId(agent),
    otherAgentId: await getPrincipalId(otherAgent),
    liveWatchId,
    endedWatchId: endedWatchIds[0],
  };
}
