import { expect, it } from 'vitest';
import { createCheckBlocker } from '../../../test/support/check-blocker.ts';
import { createTestDaemon } from '../../../test/support/test-daemon.ts';
import { HOUR, MINUTE } from '../../core/duration.ts';

const COUNTER_SCRIPT = `const count = ((await kv.get('count')) ?? 0) + 1;
  await kv.set('count', count);
  await sink.digest(self.agent_id, { title: 'received', body: '', data: [trigger.event.body, count, globalThis.leaked ?? null] });
  globalThis.leaked = true;`;

/**
 * Creates a watch and publishes 12 events, with bodies 0 to 11, in one batch. Each check runs `buildPrefix`'s code
 * first.
 */
async function createBacklog(buildPrefix, buildManifest = () => ({})) {
  const daemon = await createTestDaemon();
  const trigger = { events: [{ module: 'ci', name: 'build', version: 1 }] };
  await daemon.installTemplate(
    { trigger, ...buildManifest(daemon) },
    `const n = trigger.event.body; ${buildPrefix(daemon)}; ${COUNTER_SCRIPT}`,
  );
  const { flow_id } = await daemon.createWatch();
  await daemon.publishEvents(Array.from({ length: 12 }, (_, body) => ({ body })));
  const listReceived = async () => {
    await daemon.waitUntilIdle();
    const items = await daemon.listUnreadItems();
    return items.filter(({ kind }) => kind === 'digest').map(({ data }) => data);
  };
  return { ...daemon, flow_id, listReceived };
}
const buildExpectedData = (numbers) => numbers.map((n, index) => [n, index + 1, null]);
const createRange = (count) => [...Array(count).keys()];

it('checks a backlog in order, each event on a pristine heap and with its own history', async () => {
  const { listReceived, listChecks, flow_id } = await createBacklog(() => '');
  expect(await listReceived()).toEqual(buildExpectedData(createRange(12)));
  expect((await listChecks(flow_id)).map(({ run_id, trigger }) => [run_id, trigger.event.body]).toReversed()).toEqual(
    createRange(12).map((n) => [`${flow_id}:${n + 1}`, n]),
  );
});

it.each([
  ['throws', 'throw new Error("no")'],
  ['hangs', 'new Promise(() => { for (;;); })'],
])('fails only the event whose check %s', async (_description, code) => {
  const { listReceived, listChecks, flow_id } = await createBacklog(() => `if (n === 3) ${code}`);
  expect(await listReceived()).toEqual(buildExpectedData(createRange(12).filter((n) => n !== 3)));
  expect((await listChecks(flow_id)).filter(({ state }) => state === 'failed')).toMatchObject([
    { trigger: { event: { body: 3 } } },
  ]);
});

it('checks no event after the one that ends the watch', async () => {
  const { listReceived } = await createBacklog(() => 'if (n === 2) await instance.end()');
  expect(await listReceived()).toEqual(buildExpectedData(createRange(3)));
});

it('runs a check that makes a deferred call under its own lease, after the previous events have committed', async () => {
  let blocker;
  const { listReceived, listUnreadItems, agent, flow_id } = await createBacklog(
    () => `if (n === 4) { ${blocker.pause} }`,
    ({ root }) => (blocker = createCheckBlocker(root)).grant,
  );
  await blocker.reached();
  expect(await listUnreadItems()).toHaveLength(4);
  await agent('flow.disable', { flow_id });
  blocker.release();
  expect(await listReceived()).toEqual(buildExpectedData(createRange(5)));
  await agent('flow.enable', { flow_id });
  expect(await listReceived()).toEqual(buildExpectedData(createRange(12)));
});

it('applies max_rate, and resumes within a minute after the clock is set back', async () => {
  const { listReceived, clock, advanceClock, publishEvents } = await createBacklog(
    () => '',
    () => ({ max_rate: 5 }),
  );
  expect(await listReceived()).toHaveLength(5);
  await advanceClock(MINUTE);
  expect(await listReceived()).toHaveLength(10);
  await advanceClock(MINUTE);
  clock.advance(-HOUR);
  await publishEvents([{ body: 12 }]);
  await advanceClock(0);
  await advanceClock(MINUTE);
  expect(await listReceived()).toEqual(buildExpectedData(createRange(13)));
});
