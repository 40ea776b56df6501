import { describe, expect, it } from 'vitest';
import { createTestDaemon, START } from '../../../test/support/test-daemon.ts';
import { HOUR, MINUTE } from '../../core/duration.ts';

/** Creates a watch that is checked every minute for an hour. Its checks fail from the time `failsAt`. */
async function createHourLongWatch(failsAt = Infinity) {
  const heed = await createTestDaemon();
  await heed.installTemplate(
    { trigger: { schedule: { interval: '1m' } } },
    `if (Date.now() >= ${failsAt}) throw new Error('no route');`,
  );
  const { flow_id } = await heed.createWatch({}, { expires_in: '1h' });
  const advanceMinutes = async (minuteCount) => {
    for (let minute = 0; minute < minuteCount; minute++) await heed.advanceClock(MINUTE);
  };
  const getExpiryNotice = async () => (await heed.listUnreadItems()).find((item) => item.kind === 'expired');
  return { ...heed, flow_id, advanceMinutes, getExpiryNotice };
}

describe('an expiry notice', () => {
  it('reports no unchecked period if the watch was checked until its expiry', async () => {
    const { advanceMinutes, getExpiryNotice } = await createHourLongWatch();
    await advanceMinutes(60);
    expect((await getExpiryNotice()).body).toBe('Set it again if you still need it.');
  });

  it('reports the last check before the machine was suspended', async () => {
    const { advanceMinutes, advanceClock, getExpiryNotice } = await createHourLongWatch();
    await advanceMinutes(2);
    await advanceClock(8 * HOUR);
    expect(await getExpiryNotice()).toMatchObject({
      body: expect.stringMatching(/unchecked since 2027-03-01T00:02:00Z, .*suspended.*To check now: heed watch probe/s),
      data: { unchecked_since: START + 2 * MINUTE, unchecked_reason: 'offline' },
    });
  });

  it('reports that the watch was disabled', async () => {
    const { agent, flow_id, advanceClock, getExpiryNotice } = await createHourLongWatch();
    await agent('flow.disable', { flow_id });
    await advanceClock(HOUR);
    expect((await getExpiryNotice()).data).toMatchObject({ unchecked_since: START, unchecked_reason: 'disabled' });
  });

  it('reports the last successful check and the error if checks were failing', async () => {
    const { advanceMinutes, getExpiryNotice } = await createHourLongWatch(START + 58 * MINUTE);
    await advanceMinutes(60);
    expect((await getExpiryNotice()).body).toMatch(
      /since 2027-03-01T00:57:00Z, because its checks were failing.*no route/s,
    );
  });

  it('includes "or earlier" if the last successful check was evicted from the history', async () => {
    const { advanceMinutes, getExpiryNotice } = await createHourLongWatch(START + MINUTE);
    await advanceMinutes(60);
    expect((await getExpiryNotice()).body).toMatch(/since \S+ or earlier, because its checks were failing/);
  });
});
