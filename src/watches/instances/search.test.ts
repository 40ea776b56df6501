import { expect, it } from 'vitest';
import { getRefusalCode } from '../../../test/support/test-daemon.ts';
import { createWaitFixture } from '../../../test/support/waits.ts';
import { DAY, HOUR } from '../../core/duration.ts';

const listKeys = ({ flows }) => flows.map(({ params }) => params.key);

it('lists problems first, then live watches, then finished ones, on pages of any size', async () => {
  const { setWait, operator, agent, advanceClock } = await createWaitFixture();
  await setWait('broken', 'error');
  await setWait('failed', 'failed');
  await setWait('older');
  await setWait('met', 'met');
  await setWait('expired', 'none', { expires_in: '1h' });
  const endedId = await setWait('ended');
  await setWait('newer');
  await advanceClock(2 * HOUR);
  await agent('flow.instance.end', { flow_id: endedId });

  const { flows } = await operator('flow.search');
  const pagedKeys = [];
  for (let cursor; cursor !== null;) {
    const page = await operator('flow.search', { limit: 1, cursor });
    pagedKeys.push(...listKeys(page));
    cursor = page.next_cursor;
  }

  expect(flows.map(({ summary, wait_status }) => `${summary}: ${wait_status}`)).toEqual([
    'broken is ready: failing',
    'failed is ready: failed',
    'newer is ready: waiting',
    'older is ready: waiting',
    'ended is ready: ended',
    'expired is ready: expired',
    'met is ready: met',
  ]);
  expect(pagedKeys).toEqual(listKeys({ flows }));
  expect(flows[1].result_title).toBe('failed has failed');
  expect(await getRefusalCode(operator('flow.search', { cursor: 'other' }))).toBe('invalid_params');

  const filterKeys = async (status) => listKeys(await operator('flow.search', { status }));
  expect(await filterKeys('problems')).toEqual(['broken', 'failed']);
  expect(await filterKeys('live')).toEqual(['broken', 'newer', 'older']);
  expect(await filterKeys('met')).toEqual(['met']);
  expect(await filterKeys('unresolved')).toEqual(['ended', 'expired']);
  await advanceClock(DAY);
  expect(await filterKeys('problems')).toEqual(['broken']);
  expect(await filterKeys('failed')).toEqual(['failed']);
});

it('finds every word literally, in any case, in the summary, values, note, id or agent name', async () => {
  const { setWait, operator, addPrincipal } = await createWaitFixture();
  const otherAgent = await addPrincipal('agent', { name: 'Billing' });
  await setWait('Über 100%');
  await setWait('100 more', 'none', { note: 'then Deploy' });
  const watchId = await setWait('a_b', 'met', {}, otherAgent);
  const searchKeys = async (q, filter = {}) => listKeys(await operator('flow.search', { q, ...filter }));

  expect(await searchKeys('ÜBER ready')).toEqual(['Über 100%']);
  expect(await searchKeys('100%')).toEqual(['Über 100%']);
  expect(await searchKeys('100_')).toEqual([]);
  expect(await searchKeys('deploy 100')).toEqual(['100 more']);
  expect(await searchKeys('billing met')).toEqual(['a_b']);
  expect(await searchKeys(watchId)).toEqual(['a_b']);
  expect(await searchKeys('', { agent_id: otherAgent.id })).toEqual(['a_b']);
  expect(await searchKeys('', { template: 'probe', version: 2 })).toEqual([]);
  expect(await searchKeys('', { template: 'file' })).toEqual([]);
});

it('lists every version of a template with the live watches that the caller may see', async () => {
  const { setWait, operator, registerTemplate, addPrincipal } = await createWaitFixture();
  await setWait('live');
  await setWait('finished', 'met');
  await registerTemplate({ version: 2 });
  const viewer = await addPrincipal('viewer');

  const firstPage = await operator('package.versions', { package: 'probe', limit: 1 });
  const request = { package: 'probe', cursor: firstPage.next_cursor };

  expect(firstPage.versions).toMatchObject([{ version: 2, state: 'pending', live_count: 0 }]);
  expect((await operator('package.versions', request)).versions).toMatchObject([{ version: 1, live_count: 1 }]);
  expect((await viewer('package.versions', request)).versions).toMatchObject([{ version: 1, live_count: 0 }]);
});

it('finds a word that hundreds of notes have', async () => {
  const { setWait, operator, agent, store } = await createWaitFixture();
  await setWait('other', 'none', { note: 'then merge' });
  const flow_id = await setWait('shared');
  const subscribers = Array.from({ length: 501 }, (_, index) => ({
    flow_id,
    agent_id: agent.id,
    session: `session ${index}`,
    note: 'then Deploy',
  }));
  await store.write((tx) => tx.insertInto('watch_subscribers').values(subscribers).execute());

  expect(listKeys(await operator('flow.search', { q: 'deploy' }))).toEqual(['shared']);
});
