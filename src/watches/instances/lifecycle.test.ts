import { describe, expect, it } from 'vitest';
import { createCheckBlocker } from '../../../test/support/check-blocker.ts';
import { getRefusalCode, createTestDaemon, START } from '../../../test/support/test-daemon.ts';
import { NOTIFY_SCRIPT } from '../../../test/support/templates.ts';
import { DAY, HOUR } from '../../core/duration.ts';

const listKinds = (items) => items.map((item) => item.kind);

describe('flow.instance.end', () => {
  // @contract flow.instance.end
  it('ends the watch permanently and idempotently, and retains its history', async () => {
    const { installTemplate, createWatch, agent, advanceClock, listChecks, listUnreadItems } = await createTestDaemon();
    await installTemplate();
    const { flow_id } = await createWatch();
    expect(await agent('flow.instance.end', { flow_id })).toEqual({ flow_id, ended: true });
    expect(await agent('flow.instance.end', { flow_id })).toEqual({ flow_id, ended: false });
    await agent('flow.enable', { flow_id });
    await advanceClock(2 * DAY);
    expect(await listChecks(flow_id)).toHaveLength(1);
    expect(await listUnreadItems()).toEqual([]);
    expect((await agent('flow.list')).flows).toMatchObject([
      { flow_id, state: 'ended', template: 'probe', version: 1, params: {}, expires_at: START + DAY },
    ]);
    expect((await agent('flow.list', { live: true })).flows).toEqual([]);
  });

  // @contract flow.instance.end
  it('lets the watch reopen as a new incarnation with the same id, stored values and expiry', async () => {
    const { installTemplate, createWatch, agent, instantiateWatch, waitForCheck } = await createTestDaemon();
    await installTemplate(
      {},
      `const previous = await kv.get('k'); await kv.set('k', 'stored'); return [previous, trigger.first];`,
    );
    const { flow_id } = await createWatch({}, { expires_in: '5d' });
    await agent('flow.instance.end', { flow_id });
    expect(await instantiateWatch()).toMatchObject({ flow_id, new: false, expires_at: START + 5 * DAY });
    expect(await waitForCheck(flow_id)).toMatchObject({ incarnation: 2, result: ['stored', true] });
  });

  // @contract Operations
  it('notifies the owner when the operator ends the watch', async () => {
    const { installTemplate, createWatch, operator, listUnreadItems } = await createTestDaemon();
    await installTemplate();
    const { flow_id } = await createWatch();
    await operator('flow.instance.end', { flow_id });
    expect(await listUnreadItems()).toMatchObject([{ kind: 'ended', data: { reason: 'operator' } }]);
  });

  // @contract Operations
  it('rejects an unknown id with not_found', async () => {
    const { operator } = await createTestDaemon();
    expect(await getRefusalCode(operator('flow.instance.end', { flow_id: 'nothing' }))).toBe('not_found');
  });
});

describe('instance.end()', () => {
  // @contract Script self-ending: instance.end()
  it.each([
    ['succeeds', ''],
    ['fails', 'throw 1;'],
  ])('lets the check continue, and ends the watch when the check %s', async (_outcome, finalStatement) => {
    const { runScript, waitForCheck, listUnreadItems } = await createTestDaemon();
    const { flow_id, calls } = await runScript(`await instance.end(); ${NOTIFY_SCRIPT} ${finalStatement}`);
    expect(calls[0]).toMatchObject({ kind: 'instance.end', result: true });
    expect((await waitForCheck(flow_id)).state).toBe('ended');
    expect(listKinds(await listUnreadItems())).toEqual(['digest', 'ended']);
  });

  // @contract Script self-ending: instance.end()
  it('cannot end a later incarnation', async () => {
    const { installTemplate, instantiateWatch, agent, root, listChecks, waitForCheck } = await createTestDaemon();
    const blocker = createCheckBlocker(root);
    await installTemplate(blocker.grant, `if (trigger.due === ${START}) await instance.end(); ${blocker.pause}`);
    const { flow_id } = await instantiateWatch();
    await blocker.reached();
    const reopenRequests = [
      agent('flow.instance.end', { flow_id }),
      agent('flow.disable', { flow_id }),
      instantiateWatch(),
      agent('flow.disable', { flow_id }),
    ];
    await Promise.all(reopenRequests);
    await expect.poll(() => listChecks(flow_id)).toMatchObject([{ state: 'cancelled', incarnation: 1 }]);
    blocker.release();
    expect(await waitForCheck(flow_id)).toMatchObject({ state: 'disabled', incarnation: 2 });
  });
});

describe('a check in flight', () => {
  const stopActions = {
    ended: ({ agent }, flow_id) => agent('flow.instance.end', { flow_id }),
    revoked: ({ operator }) => operator('package.revoke', { package: 'probe', version: 1 }),
    expired: ({ clock }) => clock.advance(DAY),
  };

  it.each([
    ['ended', 'sink_flow_not_installed', 'cancelled', []],
    ['revoked', 'sink_flow_not_installed', 'version_revoked', ['revoked']],
    ['expired', 'sink_instance_expired', 'cancelled', ['expired']],
  ])(
    'of a watch that is %s has its sink calls rejected with %s and its effects discarded',
    async (state, sinkCode, otherCode, expectedKinds) => {
      const heed = await createTestDaemon();
      const blocker = createCheckBlocker(heed.root);
      await heed.installTemplate(
        blocker.grant,
        `${NOTIFY_SCRIPT} await kv.set('k', 1); ${blocker.pause} ${NOTIFY_SCRIPT}`,
      );
      const { flow_id } = await heed.instantiateWatch();
      await blocker.reached();
      await stopActions[state](heed, flow_id);
      await expect
        .poll(() => heed.listChecks(flow_id))
        .toMatchObject([{ state: 'cancelled', error: { code: sinkCode } }]);
      blocker.release();
      const [{ calls }] = await heed.listChecks(flow_id);
      expect(calls.map((call) => call.error?.code)).toEqual([undefined, undefined, otherCode, sinkCode]);
      expect(listKinds(await heed.listUnreadItems())).toEqual(expectedKinds);
      expect(await heed.store.read((db) => db.selectFrom('kv').select('entries').execute())).toEqual([
        { entries: '[]' },
      ]);
    },
  );

  it('of an expired watch gets the id and the extended expiry as the detail of sink_instance_expired', async () => {
    const heed = await createTestDaemon();
    const blocker = createCheckBlocker(heed.root);
    await heed.installTemplate(
      blocker.grant,
      `${blocker.pause} return await sink.digest('$self', {}).catch((error) => error.data.detail);`,
    );
    const request = { template: 'probe', version: 1, params: {} };
    await heed.agent('flow.instantiate', { ...request, expires_in: '1h' });
    await blocker.reached();
    const { flow_id, expires_at } = await heed.agent('flow.instantiate', { ...request, expires_in: '1d' });
    await heed.clock.advance(DAY);

    const detail = { flow_id, expires_at_ms: expires_at };
    await expect.poll(() => heed.listChecks(flow_id)).toMatchObject([{ result: detail, error: { detail } }]);
    blocker.release();
  });

  // @contract Stored-value compatibility and listing
  it('finishes on the version that admitted it, before a state reset', async () => {
    const { installTemplate, instantiateWatch, root, operator, listChecks } = await createTestDaemon();
    const blocker = createCheckBlocker(root);
    await installTemplate(blocker.grant, `${blocker.pause} await kv.set('k', 'old'); return 'one';`);
    await installTemplate({ version: 2, state_epoch: 2 }, `return ['two', await kv.get('k')];`);
    const { flow_id } = await instantiateWatch();
    await blocker.reached();
    await instantiateWatch({}, { version: 2 });
    const secondCheck = operator('flow.check', { flow_id });
    blocker.release();
    await secondCheck;
    expect((await listChecks(flow_id)).map((check) => check.result)).toEqual([['two', null], 'one']);
  });
});

describe('expiry', () => {
  it('discards the effects of a check that finishes after expires_at, before the expiry timer fires', async () => {
    const { root, clock, installTemplate, instantiateWatch, listChecks, listUnreadItems } = await createTestDaemon();
    const blocker = createCheckBlocker(root);
    await installTemplate(blocker.grant, `${NOTIFY_SCRIPT} ${blocker.pause}`);
    const { flow_id } = await instantiateWatch({}, { expires_in: '1h' });
    await blocker.reached();
    const expiryTime = clock.now() + HOUR;
    clock.now = () => expiryTime;
    blocker.release();
    await expect.poll(() => listChecks(flow_id)).toMatchObject([{ state: 'cancelled' }]);
    expect(listKinds(await listUnreadItems())).not.toContain('digest');
  });

  // @contract Instances
  it('stops checks and notifies the owner once, even across a restart', async () => {
    const {
      installTemplate,
      createWatch,
      advanceClock,
      listUnreadItems,
      listChecks,
      waitForCheck,
      restartDaemon,
      operator,
    } = await createTestDaemon();
    await installTemplate();
    const { flow_id } = await createWatch({}, { expires_in: '1h' });
    await advanceClock(HOUR);
    await restartDaemon();
    await advanceClock(DAY);
    expect(await listChecks(flow_id)).toHaveLength(1);
    expect(await listUnreadItems()).toMatchObject([{ kind: 'expired', action: 'wake', flow_id, incarnation: 1 }]);
    expect((await waitForCheck(flow_id)).state).toBe('expired');
    expect(await getRefusalCode(operator('flow.check', { flow_id }))).toBe('state_conflict');
  });

  // @contract Instances
  it('is reversed by instantiating the watch again', async () => {
    const { installTemplate, createWatch, advanceClock, restartDaemon } = await createTestDaemon();
    await installTemplate();
    await createWatch({}, { expires_in: '1h' });
    await advanceClock(HOUR);
    await restartDaemon();
    expect(await createWatch()).toMatchObject({ state: 'enabled', last_run: { state: 'succeeded' } });
  });
});

describe('disabling', () => {
  // @contract Listing, disabling and enabling
  it('pauses checks until the watch is enabled', async () => {
    const { installTemplate, createWatch, agent, advanceClock, listChecks, waitForCheck, listUnreadItems } =
      await createTestDaemon();
    await installTemplate();
    const { flow_id } = await createWatch();
    expect(await agent('flow.disable', { flow_id })).toEqual({ flow_id, state: 'disabled', changed: true });
    expect(await agent('flow.disable', { flow_id })).toMatchObject({ changed: false });
    await advanceClock(5 * HOUR);
    expect(await listChecks(flow_id)).toHaveLength(1);
    await agent('flow.enable', { flow_id });
    await waitForCheck(flow_id);
    expect(await listChecks(flow_id)).toHaveLength(2);
    expect(listKinds(await listUnreadItems())).toEqual(['disabled']);
  });

  it('by the operator cannot be undone by the agent, even by ending and reopening', async () => {
    const { installTemplate, createWatch, agent, operator } = await createTestDaemon();
    await installTemplate();
    const { flow_id } = await createWatch();
    await operator('flow.disable', { flow_id });
    await agent('flow.disable', { flow_id });
    expect(await getRefusalCode(agent('flow.enable', { flow_id }))).toBe('not_permitted');
    await agent('flow.instance.end', { flow_id });
    expect(await createWatch()).toMatchObject({ state: 'disabled', last_run: null });
    expect(await operator('flow.enable', { flow_id })).toMatchObject({ state: 'enabled' });
  });
});

describe('failures', () => {
  it('produce one failing notice at the third consecutive failure, and one recovered notice at the next success', async () => {
    const { installTemplate, createWatch, operator, listUnreadItems } = await createTestDaemon();
    await installTemplate(
      {},
      `const n = (await kv.get('n') ?? 0) + 1; await kv.set('n', n); if (n <= 6) throw new Error('down');`,
    );
    const { flow_id } = await createWatch();
    const runChecksAndListKinds = async (checkCount) => {
      for (let index = 0; index < checkCount; index++) await operator('flow.check', { flow_id });
      return listKinds(await listUnreadItems());
    };
    expect(await runChecksAndListKinds(1)).toEqual([]);
    expect(await runChecksAndListKinds(4)).toEqual(['failing']);
    expect((await operator('flow.health')).flows).toMatchObject([
      { consecutive_failures: 6, last_run: { state: 'failed', error_kind: 'script_error' } },
    ]);
    expect(await runChecksAndListKinds(3)).toEqual(['failing', 'recovered']);
  });
});

it("records each check's params in flow.history", async () => {
  const heed = await createTestDaemon();
  await heed.installTemplate({ params: { n: { type: 'integer', min: 0, max: 9, default: 7 } } });
  const { flow_id } = await heed.instantiateWatch();

  await expect.poll(() => heed.listChecks(flow_id)).toMatchObject([{ params: { n: 7 } }]);
});
