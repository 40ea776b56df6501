import { describe, expect, it } from 'vitest';
import { getRefusalCode, getRefusal, createTestDaemon, START } from '../../../test/support/test-daemon.ts';
import { COUNTER_SCRIPT, NOTIFY_SCRIPT } from '../../../test/support/templates.ts';
import { computeWatchId } from '../../contract/hashes.ts';
import { DAY, HOUR } from '../../core/duration.ts';

const params = { n: { type: 'integer', min: 0, max: 99 } };

describe('flow.instantiate', () => {
  // @contract Instances
  // @contract flow.instantiate
  it("returns exactly the contract's fields for a watch that runs as the caller with the supplied params", async () => {
    const { installTemplate, instantiateWatch, agent, waitForCheck } = await createTestDaemon();
    await installTemplate({ params }, 'return [self, params, trigger];');
    const flow_id = computeWatchId('probe', agent.id, { n: 1 });
    expect(await instantiateWatch({ n: 1 })).toEqual({
      flow_id,
      template: 'probe',
      version: 1,
      agent_id: agent.id,
      params: { n: 1 },
      expires_at: START + DAY,
      new: true,
    });
    expect((await waitForCheck(flow_id)).result).toEqual([
      { agent_id: agent.id },
      { n: 1 },
      { kind: 'schedule', due: START, first: true },
    ]);
  });

  // @contract flow.instantiate
  it('is idempotent, and extends an expiry without ever shortening it', async () => {
    const { installTemplate, instantiateWatch, createWatch, listChecks } = await createTestDaemon();
    await installTemplate();
    const { flow_id } = await createWatch();
    expect(await instantiateWatch({}, { expires_in: '1h' })).toMatchObject({
      flow_id,
      new: false,
      expires_at: START + DAY,
    });
    expect(await createWatch({}, { expires_in: '3d' })).toMatchObject({ expires_at: START + 3 * DAY, incarnation: 1 });
    expect(await listChecks(flow_id)).toHaveLength(1);
  });

  // @contract Refusals
  it('validates the template, the agent, the params and the lifetime, in that order', async () => {
    const { installTemplate, instantiateWatch, operator, agent } = await createTestDaemon();
    await installTemplate({ params });
    const tryInstantiate = (overrides) =>
      getRefusalCode(
        instantiateWatch({}, { expires_in: '401d', agent_id: 'agent_0000000000000000', ...overrides }, operator),
      );
    expect(await tryInstantiate({ version: 2 })).toBe('package_unknown');
    expect(await tryInstantiate({})).toBe('agent_unknown');
    expect(await tryInstantiate({ agent_id: operator.id })).toBe('agent_unknown');
    expect(await tryInstantiate({ agent_id: agent.id })).toBe('param_missing');
    expect(await tryInstantiate({ agent_id: agent.id, params: { n: 1 } })).toBe('lifetime_too_long');
    expect(await tryInstantiate({ version: undefined })).toBe('invalid_params');
    expect(await tryInstantiate({ agent_id: undefined })).toBe('invalid_params');
  });

  it('rejects a package without params with package_not_template', async () => {
    const { installTemplate, instantiateWatch } = await createTestDaemon();
    await installTemplate({ params: undefined, template: undefined });
    expect(await getRefusalCode(instantiateWatch())).toBe('package_not_template');
  });

  it('returns a retryable agent_registry_unavailable when the principals table cannot be read', async () => {
    const { installTemplate, instantiateWatch, executeSql } = await createTestDaemon();
    await installTemplate();
    await executeSql('alter table principals rename to renamed_principals');
    expect(await getRefusal(instantiateWatch())).toMatchObject({
      code: 'agent_registry_unavailable',
      detail: { retryable: true },
    });
    await executeSql('alter table renamed_principals rename to principals');
    expect(await instantiateWatch()).toMatchObject({ new: true });
  });
});

describe('instance_limit_reached', () => {
  const limitedFields = { params, template: { max_per_agent: 2, max_live: 3, max_lifetime: '9d' } };

  it('enforces max_per_agent and then max_live under concurrent calls', async () => {
    const { installTemplate, instantiateWatch, addPrincipal } = await createTestDaemon();
    await installTemplate(limitedFields);
    const otherAgent = await addPrincipal('agent');
    const outcomes = await Promise.allSettled([1, 2, 3, 4, 5].map((n) => instantiateWatch({ n })));
    expect(outcomes.flatMap((outcome) => outcome.reason?.detail ?? [])).toEqual(
      Array.from({ length: 3 }, () => ({ limit: 2, scope: 'agent' })),
    );
    await instantiateWatch({ n: 1 }, {}, otherAgent);
    expect(await getRefusal(instantiateWatch({ n: 2 }, {}, otherAgent))).toMatchObject({
      code: 'instance_limit_reached',
      detail: { limit: 3, scope: 'template' },
    });
    expect(await instantiateWatch({ n: 1 }, {}, otherAgent)).toMatchObject({ new: false });
  });

  // @contract Refusals
  it('counts disabled and revoked watches but not ended or expired ones, including when a watch is reopened', async () => {
    const { installTemplate, instantiateWatch, agent, operator, advanceClock } = await createTestDaemon();
    await installTemplate(limitedFields);
    await installTemplate({ ...limitedFields, version: 2 });
    const firstWatch = await instantiateWatch({ n: 1 }, { expires_in: '9d' });
    await instantiateWatch({ n: 2 }, { expires_in: '1h' });
    await agent('flow.disable', { flow_id: firstWatch.flow_id });
    await operator('package.revoke', { package: 'probe', version: 1 });
    const tryInstantiate = (n) => instantiateWatch({ n }, { version: 2 });
    expect(await getRefusalCode(tryInstantiate(3))).toBe('instance_limit_reached');
    await advanceClock(HOUR);
    await tryInstantiate(3);
    await agent('flow.instance.end', { flow_id: firstWatch.flow_id });
    await tryInstantiate(4);
    expect(await getRefusalCode(tryInstantiate(1))).toBe('instance_limit_reached');
    expect(await getRefusalCode(tryInstantiate(2))).toBe('instance_limit_reached');
  });
});

describe('versions', () => {
  // @contract Instances
  it('pins a watch to its version until it is instantiated again, and then preserves its state', async () => {
    const { installTemplate, createWatch, advanceClock, waitForCheck } = await createTestDaemon();
    await installTemplate({}, COUNTER_SCRIPT);
    const { flow_id } = await createWatch();
    await installTemplate({ version: 2 }, COUNTER_SCRIPT.replace('return count', 'return -count'));
    await advanceClock(HOUR);
    expect(await waitForCheck(flow_id)).toMatchObject({ version: 1, result: 2 });
    await createWatch({}, { version: 2 });
    await advanceClock(HOUR);
    expect(await waitForCheck(flow_id)).toMatchObject({ version: 2, result: -3, incarnation: 1 });
  });

  // @contract Instances
  it('leaves a watch unchanged if its params are invalid for the newer version', async () => {
    const { installTemplate, createWatch, instantiateWatch, waitForCheck } = await createTestDaemon();
    await installTemplate({ params });
    await installTemplate({ version: 2, params: { n: { type: 'integer', min: 0, max: 5 } } });
    const originalWatch = await createWatch({ n: 9 });
    expect(await getRefusalCode(instantiateWatch({ n: 9 }, { version: 2, expires_in: '9d' }))).toBe(
      'param_out_of_bounds',
    );
    expect(await waitForCheck(originalWatch.flow_id)).toEqual(originalWatch);
  });

  // @contract Stored-value compatibility and listing
  it("clears only the upgraded or downgraded watch's stored values, at its first check under another state_epoch", async () => {
    const { installTemplate, createWatch, operator } = await createTestDaemon();
    await installTemplate({ params }, COUNTER_SCRIPT);
    const upgradedWatch = await createWatch({ n: 1 });
    const unchangedWatch = await createWatch({ n: 2 });
    const getCheckResult = async ({ flow_id }) => (await operator('flow.check', { flow_id })).result;
    await installTemplate({ params, version: 2, state_epoch: 7 }, COUNTER_SCRIPT);
    expect((await operator('package.card', { package: 'probe' })).warnings).toEqual([
      "Upgrading clears this flow's stored values (every instance)",
    ]);
    expect(await getCheckResult(upgradedWatch)).toBe(2);

    expect(await createWatch({ n: 1 }, { version: 2 })).toMatchObject({ state_epoch: 1, last_state_reset_at: null });
    expect(await getCheckResult(upgradedWatch)).toBe(1);
    expect(await getCheckResult(upgradedWatch)).toBe(2);
    expect(await getCheckResult(unchangedWatch)).toBe(2);
    expect((await operator('flow.health', { flow_id: upgradedWatch.flow_id })).flows).toMatchObject([
      { state_epoch: 7, last_state_reset_at: '2027-03-01T00:00:00Z' },
    ]);
    await createWatch({ n: 1 }, { version: 1 });
    expect(await getCheckResult(upgradedWatch)).toBe(1);
  });
});

describe('a one-shot watch', () => {
  const oneShotFields = {
    params: { at: { type: 'timestamp', max_ahead: '90d' } },
    trigger: { schedule: { at: '$params.at' } },
  };
  const at = '2027-03-01T02:00:00Z';

  // @contract One-shot schedules
  it('fires once at its time and ends, after which the same timestamp is out of bounds', async () => {
    const { installTemplate, createWatch, advanceClock, listUnreadItems, waitForCheck, instantiateWatch } =
      await createTestDaemon();
    await installTemplate(oneShotFields, `${NOTIFY_SCRIPT} await sink.wait.resolve('met');`);
    const { flow_id } = await createWatch({ at });
    await advanceClock(2 * HOUR - 1);
    expect(await listUnreadItems()).toEqual([]);
    await advanceClock(1);
    await advanceClock(5 * HOUR);
    expect(await listUnreadItems()).toMatchObject([
      { outcome: 'met', data: { trigger: { kind: 'schedule', due: Date.parse(at) } } },
    ]);
    expect(await waitForCheck(flow_id)).toMatchObject({ state: 'ended', next_fire_at_ms: null });
    expect(await getRefusalCode(instantiateWatch({ at }))).toBe('param_out_of_bounds');
  });

  // @contract One-shot schedules
  it('ends even if its check fails, and reports the error', async () => {
    const { installTemplate, createWatch, advanceClock, listUnreadItems } = await createTestDaemon();
    await installTemplate(oneShotFields, `throw new Error('check failed');`);
    await createWatch({ at });
    await advanceClock(2 * HOUR);
    expect(await listUnreadItems()).toMatchObject([
      { kind: 'ended', action: 'wake', body: expect.stringContaining('check failed (line 1)') },
    ]);
  });
});
