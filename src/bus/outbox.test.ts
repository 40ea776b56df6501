import { expect, it } from 'vitest';
import { findFreePort } from '../../test/support/servers.ts';
import { getRefusalCode, getRefusal, createTestDaemon, START } from '../../test/support/test-daemon.ts';
import { sha256 } from '../core/digest.ts';
import { DAY, HOUR } from '../core/duration.ts';

const CREATED = 'flow_instance_created';
const listChanges = async (executeSql) =>
  (await executeSql('select * from outbox order by id')).map(
    ({ name, body }) => `${JSON.parse(body).seq} ${name.slice('flow_instance_'.length)}`,
  );

// @contract Lifecycle events
it('records each change with an increasing seq, and no event for a call that changes nothing', async () => {
  const { installTemplate, createWatch, agent, advanceClock, executeSql, instantiateWatch } = await createTestDaemon();
  await installTemplate();
  await installTemplate({ version: 2 }, 'await instance.end();');
  const { flow_id } = await createWatch({}, { expires_in: '1h' });
  await createWatch({}, { expires_in: '1h' });
  await createWatch({}, { expires_in: '2h' });
  await agent('flow.disable', { flow_id });
  await agent('flow.enable', { flow_id });
  await advanceClock(2 * HOUR);
  await createWatch();
  await agent('flow.instance.end', { flow_id });
  await agent('flow.instance.end', { flow_id });
  await createWatch();
  await instantiateWatch({}, { version: 2 });
  await getRefusalCode(instantiateWatch({}, { expires_in: '999d' }));
  await advanceClock(HOUR);
  expect(await listChanges(executeSql)).toEqual([
    '1 created',
    '2 extended',
    '3 expired',
    '4 extended',
    '5 ended',
    '6 created',
    '7 extended',
    '8 ended',
  ]);
});

// @contract flow.instance.live
it('lists every watch that has not ended, including expired ones', async () => {
  const { installTemplate, createWatch, agent, addPrincipal, advanceClock } = await createTestDaemon();
  await installTemplate({ params: { n: { type: 'integer', min: 0, max: 9 } } });
  const { flow_id } = await createWatch({ n: 1 });
  await agent('flow.instance.end', { flow_id: (await createWatch({ n: 2 })).flow_id });
  await advanceClock(DAY);
  expect(await (await addPrincipal('core'))('flow.instance.live')).toEqual({
    instances: [{ flow_id, template: 'probe', version: 1, agent_id: agent.id, expires_at: START + DAY, seq: 2 }],
  });
});

// @contract flow.instance.live
it('rejects flow.instance.live from an agent or operator', async () => {
  const { agent, operator } = await createTestDaemon();
  for (const caller of [agent, operator])
    expect(await getRefusalCode(caller('flow.instance.live'))).toBe('not_permitted');
});

async function createEventFixture() {
  const { installTemplate, createWatch, agent, operator, addPrincipal } = await createTestDaemon();
  const core = await addPrincipal('core');
  await installTemplate();
  const { flow_id } = await createWatch();
  const request = { event_key: `${flow_id}:1`, event_name: CREATED };
  return { core, agent, operator, flow_id, request };
}

// @contract Body retrieval: events_get
it('returns the exact event body to core', async () => {
  const { core, agent, flow_id, request } = await createEventFixture();
  const body = `{"agent_id":"${agent.id}","expires_at":${START + DAY},"flow_id":"${flow_id}","seq":1,"template":"probe","version":1}`;
  expect(await core('events_get', { ...request, version: 1 })).toEqual({
    ...request,
    body,
    digest: sha256(body),
    published_at: START,
  });
});

// @contract Body retrieval: events_get
it('returns event_name_mismatch to core for a wrong event_name', async () => {
  const { core, request } = await createEventFixture();
  expect(await getRefusal(core('events_get', { ...request, event_name: 'x' }))).toEqual({
    code: 'event_name_mismatch',
    message: `event_name mismatch: expected ${CREATED}, got x`,
  });
});

// @contract Body retrieval: events_get
it('returns event_not_visible for another role, version or event_key', async () => {
  const { core, agent, operator, request } = await createEventFixture();
  for (const { caller, overrides } of [
    { caller: core, overrides: { version: 2 } },
    { caller: core, overrides: { event_key: 'no:1' } },
    { caller: agent, overrides: {} },
    { caller: operator, overrides: { event_name: 'x' } },
  ]) {
    expect(await getRefusal(caller('events_get', { ...request, ...overrides }))).toEqual({
      code: 'event_not_visible',
      message: 'event not visible',
    });
  }
});

// @contract Body retrieval: events_get
it('prunes an event seven days after it was published, but never an unpublished event', async () => {
  const { installTemplate, createWatch, advanceClock, executeSql, restartDaemon, addPrincipal } =
    await createTestDaemon();
  await installTemplate({ trigger: { schedule: { interval: '300d' } } });
  const { flow_id } = await createWatch({}, { expires_in: '100d' });
  await restartDaemon(undefined, { nats: { url: `nats://127.0.0.1:${await findFreePort()}`, account: 'local' } });
  await createWatch({}, { expires_in: '200d' });
  await advanceClock(7 * DAY);
  expect(await listChanges(executeSql)).toEqual(['1 created', '2 extended']);
  await expect.poll(() => advanceClock(DAY).then(() => listChanges(executeSql))).toEqual(['2 extended']);
  expect(
    await (
      await addPrincipal('core')
    )('events_get', { event_key: `${flow_id}:2`, event_name: 'flow_instance_extended' }),
  ).toMatchObject({ published_at: null });
});
