import { existsSync, readdirSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { createDirectory, writeTestFile } from '../../../test/support/files.ts';
import { createCheckBlocker } from '../../../test/support/check-blocker.ts';
import { listenOnLoopback } from '../../../test/support/listen.ts';
import { getRefusalCode, getRefusal, createTestDaemon, START } from '../../../test/support/test-daemon.ts';
import { buildTestManifest } from '../../../test/support/templates.ts';
import { HOUR } from '../../core/duration.ts';

const params = { n: { type: 'integer', min: 0, max: 9 } };
const requestDryRun = (caller, request) => caller('flow.dry_run', { flow_id: 'probe', ...request });
const getDryRunChecks = async (caller, request) => (await requestDryRun(caller, request)).summary.runs;

describe('a dry run of a template', () => {
  // @contract Dry runs
  it("captures every allowed host call without executing it or changing the store's contents", async () => {
    const { registerTemplate, agent, root, dumpTables, waitUntilIdle } = await createTestDaemon();
    const outputDirectory = createDirectory(root, 'out');
    // A real git call on this repository would block until the test ends.
    const { grant } = createCheckBlocker(root);
    const connections = [];
    const server = createServer((socket) => connections.push(socket));
    const port = await listenOnLoopback(server);
    writeTestFile(join(outputDirectory, 'input'), 'secret');

    const allowedCalls = [
      `fs.stat(params.path)`,
      `fs.read(params.path + '/input')`,
      `fs.write(params.path + '/new', 'x')`,
      `git.revParse('${grant.git.read[0]}', 'HEAD')`,
      `net.listening(${port})`,
      `sink.digest(self.agent_id, { title: 't', body: '' })`,
      `sink.wait.resolve('met')`,
      'instance.end()',
    ];
    const calls = [
      ...allowedCalls,
      `fs.read('${root}/beside')`,
      `sink.status('$self', 's')`,
      `kv.set('k', 1)`,
      `kv.get('k')`,
    ];
    await registerTemplate(
      {
        ...grant,
        params: { path: { type: 'path', under: [root] } },
        fs: { read: ['$params.path'], write: ['$params.path'] },
        net: { loopback: { min: port, max: port } },
      },
      `return [params, self, await Promise.all([${calls.join(',')}].map((call) => call.catch((error) => error.data.code)))];`,
    );
    await waitUntilIdle();
    // On PostgreSQL the daemon renews its lease in the background.
    const dumpStableTables = async () => ({ ...(await dumpTables()), daemons: undefined });
    const tablesBefore = await dumpStableTables();
    const { summary, ...reply } = await requestDryRun(agent, { params: { path: `${root}/./out/` }, trigger: {} });

    expect(reply).toEqual({ flow_id: 'probe', version: 1, state_reset: false });
    expect(summary.runs).toMatchObject([{ trigger: {}, state: 'succeeded', error: null }]);
    const capturedActions = allowedCalls.map(() => 'captured');
    expect(summary.runs[0].result).toEqual([
      { path: outputDirectory },
      { agent_id: agent.id },
      [...capturedActions, 'denied', 'denied', true, 1],
    ]);
    expect(summary.runs[0].calls.map((call) => call.action)).toEqual([
      ...capturedActions,
      'refused',
      'refused',
      'local',
      'local',
    ]);
    expect(summary.runs[0].calls[2]).toMatchObject({
      position: 2,
      kind: 'fs.write',
      args: [`${outputDirectory}/new`, 'x'],
    });
    expect(await dumpStableTables()).toEqual(tablesBefore);
    expect(readdirSync(outputDirectory)).toEqual(['input']);
    expect(connections).toEqual([]);
    expect(existsSync(`${outputDirectory}/new`)).toBe(false);
  });

  // @contract Dry runs
  it('validates params with the same error as flow.instantiate', async () => {
    const { installTemplate, agent, instantiateWatch } = await createTestDaemon();
    await installTemplate({ params });
    const dryRunRefusal = await getRefusal(requestDryRun(agent, { params: { n: 10 } }));
    expect(dryRunRefusal).toEqual(await getRefusal(instantiateWatch({ n: 10 })));
  });

  // @contract Dry runs
  it.each([
    [{}, START],
    [{ due: 5 }, 5],
  ])("completes a one-shot's trigger %j", async (trigger, due) => {
    const { registerTemplate, agent } = await createTestDaemon();
    await registerTemplate(
      { params: { at: { type: 'timestamp', max_ahead: '9d' } }, trigger: { schedule: { at: '$params.at' } } },
      'return trigger;',
    );
    const runs = await getDryRunChecks(agent, { params: { at: '2027-03-05T00:00:00Z' }, trigger });
    expect(runs.map(({ result }) => result)).toEqual([{ kind: 'schedule', due, dry_run: true }]);
  });

  it('rejects the parameter __proto__ with param_unknown, as flow.instantiate does', async () => {
    const { installTemplate, agent } = await createTestDaemon();
    await installTemplate();
    const request = JSON.parse('{"params": {"__proto__": 1}}');
    const expected = { code: 'param_unknown', detail: { param: '__proto__', bound: null } };
    expect(await getRefusal(requestDryRun(agent, request))).toMatchObject(expected);
    expect(
      await getRefusal(agent('flow.instantiate', { ...request, template: 'probe', version: 1, expires_in: '1h' })),
    ).toMatchObject(expected);
  });

  it('defaults to the latest registered version', async () => {
    const { installTemplate, registerTemplate, agent } = await createTestDaemon();
    await installTemplate({ params }, 'return 1;');
    await registerTemplate({ params, version: 2 }, 'return 2;');
    const request = { params: { n: 2 }, trigger: {} };
    expect(await getDryRunChecks(agent, request)).toMatchObject([{ result: 2 }]);
    expect(await getDryRunChecks(agent, { ...request, version: 1 })).toMatchObject([{ result: 1 }]);
  });

  // @contract Dry runs
  it('ignores the max_per_agent quota', async () => {
    const { installTemplate, createWatch, agent } = await createTestDaemon();
    await installTemplate({ params, template: { max_per_agent: 1, max_lifetime: '1d' } }, 'return 1;');
    await createWatch({ n: 1 });
    expect(await getDryRunChecks(agent, { params: { n: 2 }, trigger: {} })).toMatchObject([{ result: 1 }]);
  });

  it.each([
    ['a request without params', 'agent', {}, { code: 'template_values_required' }],
    ['the operator', 'operator', { params: {} }, { code: 'not_permitted' }],
    ['a template field', 'agent', { params: {}, template: {} }, { code: 'invalid_params' }],
    ['params that are a list', 'agent', { params: [] }, { code: 'invalid_params' }],
    ['live mode', 'agent', { params: {}, mode: 'live' }, { detail: { field: 'mode' } }],
    ['an unregistered template', 'agent', { flow_id: 'absent' }, { code: 'package_unknown' }],
  ])('rejects %s', async (_description, role, request, expected) => {
    const heed = await createTestDaemon();
    await heed.registerTemplate();
    expect(await getRefusal(requestDryRun(heed[role], request))).toMatchObject(expected);
  });

  it.each([
    [{ interval: '$params.every' }, '6h', [-4, -2, 0]],
    [{ interval: '1h' }, undefined, [-9, -8, -7, -6, -5, -4, -3, -2, -1, 0]],
    [{ cron: '30 */3 * * *' }, '6h', [-5.5, -2.5]],
    [{ cron: '0 9 * * *' }, '6h', []],
    [{ at: '$params.at' }, '6h', [0]],
  ])(
    'replays the schedule %j over the window %s with one temporary kv store',
    async (schedule, window, expectedHourOffsets) => {
      const { registerTemplate, agent } = await createTestDaemon();
      const timingParams = {
        every: { type: 'duration', min: '1m', max: '1d' },
        at: { type: 'timestamp', max_ahead: '9d' },
      };
      await registerTemplate(
        { params: timingParams, trigger: { schedule } },
        `const n = await kv.get('n') ?? 0; await kv.set('n', n + 1); return n;`,
      );
      const runs = await getDryRunChecks(agent, { params: { every: '2h', at: '2027-03-05T00:00:00Z' }, window });
      expect(runs).toMatchObject(
        expectedHourOffsets.map((hourOffset, index) => ({
          result: index,
          trigger: { kind: 'schedule', due: START + hourOffset * HOUR, dry_run: true },
        })),
      );
    },
  );
});

describe('a dry run of a watch', () => {
  async function createDaemonWithWatch() {
    const heed = await createTestDaemon();
    await heed.installTemplate(
      { params },
      `const previous = await kv.get('k'); await kv.set('k', 1); if (trigger.end) await instance.end(); return [params, self, previous];`,
    );
    const { flow_id } = await heed.createWatch({ n: 4 });
    return { ...heed, flow_id };
  }

  // @contract Dry runs
  it.each(['agent', 'operator'])(
    "uses the watch's params and owner and an empty kv store when the %s calls",
    async (role) => {
      const heed = await createDaemonWithWatch();
      expect(await getDryRunChecks(heed[role], { flow_id: heed.flow_id, trigger: {} })).toMatchObject([
        { result: [{ n: 4 }, { agent_id: heed.agent.id }, null] },
      ]);
    },
  );

  // @contract Dry runs
  it('captures instance.end() and leaves the watch enabled', async () => {
    const { agent, flow_id, waitForCheck } = await createDaemonWithWatch();
    const [check] = await getDryRunChecks(agent, { flow_id, trigger: { end: true } });
    expect(check.calls.at(-1)).toMatchObject({ kind: 'instance.end', action: 'captured' });
    expect((await waitForCheck(flow_id)).state).toBe('enabled');
  });

  // @contract Dry runs
  it.each([
    [{ params: { n: 4 } }, 'params_not_allowed'],
    [{ params: null }, 'params_not_allowed'],
    [{ mode: 'live' }, 'invalid_params'],
  ])('rejects %j with %s', async (request, expectedCode) => {
    const { agent, flow_id } = await createDaemonWithWatch();
    expect(await getRefusalCode(requestDryRun(agent, { flow_id, ...request }))).toBe(expectedCode);
  });

  it('rejects an agent that does not own the watch', async () => {
    const { addPrincipal, flow_id } = await createDaemonWithWatch();
    const otherAgent = await addPrincipal('agent');
    expect(await getRefusalCode(requestDryRun(otherAgent, { flow_id, params: {} }))).toBe('not_permitted');
  });

  // @contract Stored-value compatibility and listing
  it('reports state_reset without resetting the state', async () => {
    const { installTemplate, createWatch, agent, waitForCheck } = await createTestDaemon();
    await installTemplate({ state_epoch: 1 });
    await installTemplate({ version: 2, state_epoch: 2 });
    const getStateReset = async (request) => (await requestDryRun(agent, { trigger: {}, ...request })).state_reset;
    expect(await getStateReset({ params: {} })).toBe(false);

    const { flow_id } = await createWatch();
    await agent('flow.instance.end', { flow_id });
    expect(await getStateReset({ params: {} })).toBe(true);
    expect(await getStateReset({ params: {}, version: 1 })).toBe(false);
    expect(await getStateReset({ flow_id })).toBe(false);
    expect(await getStateReset({ flow_id, version: 2 })).toBe(true);
    expect((await waitForCheck(flow_id)).state_epoch).toBe(1);
  });
});

describe('package.get', () => {
  // @contract Stored-value compatibility and listing
  it("reports each watch's state epoch without resetting the state", async () => {
    const { installTemplate, createWatch, agent, addPrincipal, waitForCheck } = await createTestDaemon();
    const core = await addPrincipal('core');
    await installTemplate({ state_epoch: 1 });
    await installTemplate({ version: 2, state_epoch: 2 });
    expect(await core('package.get', { package: 'probe' })).not.toHaveProperty('instance_state_epochs');

    const { flow_id } = await createWatch();
    await agent('flow.instance.end', { flow_id });
    expect(await core('package.get', { package: 'probe', version: 2 })).toMatchObject({
      state_epoch: 2,
      instance_state_epochs: { [flow_id]: 1 },
    });
    expect((await waitForCheck(flow_id)).state_epoch).toBe(1);
  });

  it('rejects an agent', async () => {
    const { installTemplate, agent } = await createTestDaemon();
    await installTemplate();
    expect(await getRefusalCode(agent('package.get', { package: 'probe' }))).toBe('not_permitted');
  });
});

describe('a dry run of a job', () => {
  async function createDaemonWithJob() {
    const heed = await createTestDaemon();
    const manifest = JSON.stringify(buildTestManifest({ params: undefined, template: undefined, sinks: [] }));
    await heed.operator('flow.install', { manifest, script: 'await instance.end();' });
    return heed;
  }

  // @contract Dry runs
  it.each(['params', 'template'])('rejects %s with params_require_package', async (field) => {
    const { operator } = await createDaemonWithJob();
    expect(await getRefusal(requestDryRun(operator, { [field]: {} }))).toMatchObject({
      code: 'params_require_package',
      detail: { field },
    });
  });

  // @contract Dry runs
  it('rejects instance.end() with not_a_template_instance', async () => {
    const { operator } = await createDaemonWithJob();
    expect(await getDryRunChecks(operator, { trigger: {} })).toMatchObject([
      { error: { code: 'not_a_template_instance' }, calls: [{ action: 'refused' }] },
    ]);
  });
});
