import { describe, expect, it } from 'vitest';
import { createCheckBlocker } from '../../../test/support/check-blocker.ts';
import { createTestDaemon, START } from '../../../test/support/test-daemon.ts';
import { COUNTER_SCRIPT, NOTIFY_SCRIPT } from '../../../test/support/templates.ts';
import { DAY, HOUR, MINUTE } from '../../core/duration.ts';

/** Lists the triggers of the checks that run after `downtimeMs`, with due times in hours from `START`. */
async function listTriggersAfterDowntime(schedule, downtimeMs) {
  const { installTemplate, createWatch, restartDaemon, clock, waitUntilIdle, listUnreadItems } =
    await createTestDaemon();
  await installTemplate({ trigger: { schedule } }, NOTIFY_SCRIPT);
  await createWatch({}, { expires_in: '300d' });
  const after = (await listUnreadItems()).length;
  await restartDaemon(async () => clock.advance(downtimeMs));
  await waitUntilIdle();
  return (await listUnreadItems({ after })).map(
    ({ data: { trigger } }) => `${(trigger.due - START) / HOUR}${trigger.catch_up ? ' late' : ''}`,
  );
}

describe.each([{ interval: '1h' }, { cron: '0 * * * *' }])('missed due times of %j', (timing) => {
  it.each([
    [{}, 5.5 * HOUR, ['5 late']],
    [{}, HOUR + MINUTE, ['1']],
    [{ missed: 'skip' }, 5.5 * HOUR, []],
    [{ missed: 'skip' }, 5 * HOUR + MINUTE, ['5']],
    [{ missed: 'each' }, 5.5 * HOUR, ['3 late', '4 late', '5 late']],
    [{ missed: 'each', each_cap: 10 }, 2.5 * HOUR, ['1 late', '2 late']],
    [{ missed: 'each', each_cap: 2 }, 5 * HOUR, ['3 late', '4 late', '5']],
  ])('under %j, after %d ms', async (policy, downtimeMs, expected) => {
    expect(await listTriggersAfterDowntime({ ...timing, ...policy }, downtimeMs)).toEqual(expected);
  });
});

describe('cron', () => {
  async function collectDueTimes(cron, from, count) {
    const { installTemplate, createWatch, clock, advanceClock, waitForCheck } = await createTestDaemon();
    clock.advance(Date.parse(from) - START);
    await installTemplate({ trigger: { schedule: { cron, tz: 'America/New_York' } } });
    const { flow_id } = await createWatch({}, { expires_in: '30d' });
    const times = [];
    while (times.length < count) {
      const due = (await waitForCheck(flow_id)).next_fire_at_ms;
      times.push(new Date(due).toISOString().slice(5, 16));
      await advanceClock(due - clock.now());
    }
    return times;
  }

  it('fires once on the day when its time does not exist', async () => {
    expect(await collectDueTimes('30 2 * * *', '2027-03-13T00:00:00Z', 3)).toEqual([
      '03-13T07:30',
      '03-14T07:00',
      '03-15T06:30',
    ]);
  });

  it('applies the daylight saving rule to each hour in a list', async () => {
    expect(await collectDueTimes('30 2,14 * * *', '2027-03-14T00:00:00Z', 2)).toEqual(['03-14T07:00', '03-14T18:30']);
  });

  it('fires once on the day when its time occurs twice', async () => {
    expect(await collectDueTimes('30 1 * * *', '2027-11-06T00:00:00Z', 3)).toEqual([
      '11-06T05:30',
      '11-07T05:30',
      '11-08T06:30',
    ]);
  });
});

describe('the schedule', () => {
  it('keeps a due time 30 days ahead across a restart', async () => {
    const { createBundledWatch, restartDaemon, advanceClock, listUnreadItems } = await createTestDaemon();
    await createBundledWatch('time', { at: '2027-03-31T00:00:00Z' }, { expires_in: '40d' });
    await restartDaemon();
    await advanceClock(30 * DAY - 1);
    expect(await listUnreadItems()).toEqual([]);
    await advanceClock(1);
    expect(await listUnreadItems()).toMatchObject([{ outcome: 'met', title: 'It is 2027-03-31T00:00:00Z' }]);
  });

  it('fires once after a system sleep, and reports the delay', async () => {
    const { createBundledWatch, advanceClock, listUnreadItems, operator } = await createTestDaemon();
    const { flow_id } = await createBundledWatch('time', { at: '2027-03-01T01:00:00Z' });
    expect((await operator('flow.check', { flow_id })).result).toBe('waiting for 2027-03-01T01:00:00Z');
    await advanceClock(8 * HOUR);
    expect(await listUnreadItems()).toMatchObject([{ outcome: 'met', title: expect.stringContaining('7h 0m late') }]);
  });

  it('neither stalls an interval nor fires a time early when the clock is set back', async () => {
    const {
      installTemplate,
      createWatch,
      createBundledWatch,
      advanceClock,
      listChecks,
      listUnreadItems,
      waitForCheck,
    } = await createTestDaemon();
    await installTemplate();
    const { flow_id } = await createWatch();
    await createBundledWatch('time', { at: '2027-03-01T01:00:00Z' });
    await advanceClock(-8 * HOUR);
    await expect.poll(async () => (await waitForCheck(flow_id)).next_fire_at_ms).toBe(START - 7 * HOUR);
    await advanceClock(HOUR);
    expect(await listChecks(flow_id)).toHaveLength(2);
    expect(await listUnreadItems()).toEqual([]);
  });

  it('checks each of many watches exactly once for each due time', async () => {
    const { installTemplate, instantiateWatch, addPrincipal, advanceClock, waitUntilIdle, listUnreadItems } =
      await createTestDaemon();
    await installTemplate({ params: { n: { type: 'integer', min: 0, max: 99 } } }, NOTIFY_SCRIPT);
    const agents = await Promise.all(Array.from({ length: 7 }, () => addPrincipal('agent')));
    await Promise.all(
      agents.flatMap((agent) => Array.from({ length: 100 }, (_, n) => instantiateWatch({ n }, {}, agent))),
    );
    await waitUntilIdle();
    await advanceClock(HOUR);
    for (const agent of agents) {
      const items = await listUnreadItems({}, agent);
      expect(items.map((item) => item.seq)).toEqual(Array.from({ length: 200 }, (_, index) => index + 1));
      expect(new Set(items.map(({ data }) => `${data.params.n} ${data.trigger.due}`)).size).toBe(200);
    }
  });

  it('reruns a check that was in flight at shutdown, and stores its item once', async () => {
    const { installTemplate, instantiateWatch, restartDaemon, root, waitUntilIdle, listUnreadItems, listChecks } =
      await createTestDaemon();
    const blocker = createCheckBlocker(root);
    await installTemplate(blocker.grant, `${NOTIFY_SCRIPT} ${blocker.pause}`);
    const { flow_id } = await instantiateWatch();
    await blocker.reached();
    await restartDaemon(async () => blocker.release());
    await waitUntilIdle();
    expect(await listUnreadItems()).toHaveLength(1);
    expect(await listChecks(flow_id)).toMatchObject([{ run_id: `${flow_id}:1`, state: 'succeeded' }]);
  });

  it('runs a separate check for each flow.check, and keeps only the last 20', async () => {
    const { runScript, operator, listChecks } = await createTestDaemon();
    const { flow_id } = await runScript(COUNTER_SCRIPT);
    const replies = await Promise.all(Array.from({ length: 30 }, () => operator('flow.check', { flow_id })));
    expect(replies.map((reply) => reply.result).toSorted((a, b) => a - b)).toEqual(
      Array.from({ length: 30 }, (_, index) => index + 2),
    );
    expect((await listChecks(flow_id)).map((check) => check.result)).toEqual(
      Array.from({ length: 20 }, (_, index) => 31 - index),
    );
  });
});
