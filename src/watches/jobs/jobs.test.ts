import { describe, expect, it } from 'vitest';
import { getRefusalCode, getRefusal, createTestDaemon } from '../../../test/support/test-daemon.ts';
import { buildTestManifest, COUNTER_SCRIPT, NOTIFY_SCRIPT } from '../../../test/support/templates.ts';
import { computePersonaId } from '../../contract/hashes.ts';
import { DAY, HOUR } from '../../core/duration.ts';

const nonTemplateFields = { params: undefined, template: undefined };
const installJob = (caller, fields = {}, script = '') =>
  caller('flow.install', {
    script,
    manifest: JSON.stringify(buildTestManifest({ id: 'job', sinks: [], ...nonTemplateFields, ...fields })),
  });

describe('flow.install', () => {
  it("runs the operator's job without an expiry, and preserves its stored values across versions", async () => {
    const { operator, waitForCheck, advanceClock } = await createTestDaemon();
    expect(await installJob(operator, {}, COUNTER_SCRIPT)).toMatchObject({
      flow_id: 'job',
      version: 1,
      state: 'approved',
    });
    expect(await waitForCheck('job')).toMatchObject({ kind: 'job', result: 1, template: null, expires_at: null });
    await installJob(operator, { version: 2 }, COUNTER_SCRIPT);
    await advanceClock(5000 * DAY);
    expect(await waitForCheck('job')).toMatchObject({ version: 2, result: 2, state: 'enabled' });
  });

  it("omits the operator's job from an agent's lists of watches and templates", async () => {
    const { operator, agent } = await createTestDaemon();
    await installJob(operator);
    expect((await agent('flow.list')).flows).toEqual([]);
    expect((await agent('package.list')).packages.map((listed) => listed.package)).not.toContain('job');
  });

  it("notifies the agents in a job's sinks when the job is failing", async () => {
    const { operator, agent, listUnreadItems, waitUntilIdle, advanceClock } = await createTestDaemon();
    await installJob(operator, { sinks: [{ agent: agent.id, digest_max: 'wake' }] }, 'throw 1;');
    await waitUntilIdle();
    for (const durationMs of [HOUR, HOUR]) await advanceClock(durationMs);
    expect(await listUnreadItems()).toMatchObject([{ kind: 'failing', flow_id: 'job' }]);
  });

  it("runs an agent's job as that agent only after approval in the tray", async () => {
    const { operator, agent, listUnreadItems, waitUntilIdle } = await createTestDaemon();
    const fields = { sinks: [{ agent: '$self', digest_max: 'wake' }] };
    const { state, proposal_id: id } = await installJob(agent, fields, NOTIFY_SCRIPT);
    expect(state).toBe('pending');
    expect((await operator('flow.list')).flows).toEqual([]);
    expect((await operator('tray.list')).items[0].text).toContain(`> ${NOTIFY_SCRIPT}`);
    await operator('tray.decide', { id, approve: true });
    await waitUntilIdle();
    expect((await listUnreadItems()).map((item) => item.kind)).toEqual(['decision', 'digest']);
  });

  it("rejects the id of another agent's job", async () => {
    const { operator, agent, addPrincipal } = await createTestDaemon();
    const { proposal_id: id } = await installJob(agent);
    await operator('tray.decide', { id, approve: true });
    const otherAgent = await addPrincipal('agent');
    expect(await getRefusalCode(installJob(otherAgent, { version: 2 }))).toBe('flow_id_reserved');
  });

  it.each(['params', 'template'])('rejects a manifest that has the field %s', async (field) => {
    const { operator } = await createTestDaemon();
    expect(await getRefusal(installJob(operator, { [field]: {} }))).toMatchObject({
      code: 'params_require_package',
      detail: { field },
    });
  });

  it.each([
    ['an id in the format of a watch id', { id: 'watch_78b36aaf3802c776' }, 'flow_id_reserved'],
    ['the id of a template', { id: 'file' }, 'flow_id_reserved'],
    ["$self in the operator's job", { status: ['$self'] }, 'manifest_invalid'],
    ['an unknown agent', { status: ['agent_0000000000000000'] }, 'agent_unknown'],
  ])('rejects %s', async (_description, fields, expectedCode) => {
    const { operator } = await createTestDaemon();
    expect(await getRefusalCode(installJob(operator, fields))).toBe(expectedCode);
  });

  it("reserves the job's id against template registration", async () => {
    const { operator, registerTemplate } = await createTestDaemon();
    await installJob(operator);
    expect(await getRefusalCode(registerTemplate({ id: 'job', version: 2 }))).toBe('flow_id_reserved');
  });
});

describe('flow.instance.ensure and remove', () => {
  it("use the contract's id format", () => {
    expect(computePersonaId('dark-wake', 'agent_47120287c700722b')).toBe('dark-wake_d04794834aa77fe7');
  });

  it('are idempotent, and preserve the stored values', async () => {
    const { installTemplate, addPrincipal, agent, waitForCheck, executeSql } = await createTestDaemon();
    const core = await addPrincipal('core');
    for (const version of [1, 2]) await installTemplate({ ...nonTemplateFields, version }, COUNTER_SCRIPT);
    const personaInput = { package: 'probe', agent_id: agent.id };
    const flow_id = computePersonaId('probe', agent.id);
    expect(await core('flow.instance.ensure', { ...personaInput, version: 1 })).toEqual({
      flow_id,
      new: true,
      previous_version: null,
    });
    await waitForCheck(flow_id);
    expect(await core('flow.instance.ensure', { ...personaInput, version: 2 })).toEqual({
      flow_id,
      new: false,
      previous_version: 1,
    });
    expect(await core('flow.instance.remove', personaInput)).toEqual({ flow_id, removed: true });
    expect(await core('flow.instance.remove', personaInput)).toEqual({ flow_id, removed: false });
    await core('flow.instance.ensure', { ...personaInput, version: 2 });
    expect(await waitForCheck(flow_id)).toMatchObject({ kind: 'persona', result: 2, version: 2 });
    expect(await core('flow.instance.live')).toEqual({ instances: [] });
    expect(await executeSql('select id from outbox')).toEqual([]);
  });

  it.each([
    ['a template', 'operator', 'package_has_params'],
    ['an agent as the caller', 'agent', 'not_permitted'],
  ])('reject %s', async (_description, role, expectedCode) => {
    const heed = await createTestDaemon();
    const request = { package: 'file', version: 1, agent_id: heed.agent.id };
    expect(await getRefusalCode(heed[role]('flow.instance.ensure', request))).toBe(expectedCode);
  });
});

describe.each(['job', 'persona'])('a job of kind %s', (kind) => {
  /** The job's script calls `instance.end()`. */
  async function createDaemonWithJob() {
    const heed = await createTestDaemon();
    const script = 'await instance.end();';
    await heed.installTemplate(nonTemplateFields, script);
    const { flow_id } =
      kind === 'job'
        ? await installJob(heed.operator, {}, script)
        : await heed.operator('flow.instance.ensure', { package: 'probe', version: 1, agent_id: heed.agent.id });
    return { ...heed, flow_id };
  }

  it('gets not_a_template_instance from instance.end()', async () => {
    const { flow_id, waitForCheck } = await createDaemonWithJob();
    expect(await waitForCheck(flow_id)).toMatchObject({
      state: 'enabled',
      last_run: { error_kind: 'not_a_template_instance' },
    });
  });

  it('cannot be ended with flow.instance.end', async () => {
    const { flow_id, operator, addPrincipal } = await createDaemonWithJob();
    const otherAgent = await addPrincipal('agent');
    expect(await getRefusalCode(operator('flow.instance.end', { flow_id }))).toBe('package_not_template');
    expect(await getRefusalCode(otherAgent('flow.instance.end', { flow_id }))).toBe('not_permitted');
  });
});
