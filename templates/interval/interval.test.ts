import { expect, it } from 'vitest';
import { HOUR, MINUTE } from '../../src/core/duration.ts';
import { createTestDaemon, getRefusal } from '../../test/support/test-daemon.ts';

it('ticks after each period until it expires, and coalesces missed and unread ticks', async () => {
  const { createBundledWatch, advanceClock, listUnreadItems, takeNextItem } = await createTestDaemon();
  await createBundledWatch('interval', { every: '30m' }, { expires_in: '5h' });
  await advanceClock(29 * MINUTE);
  expect(await listUnreadItems()).toEqual([]);

  await advanceClock(MINUTE);
  expect(await takeNextItem()).toMatchObject({ action: 'wake', data: { elapsed_ms: 30 * MINUTE, is_late: false } });

  await advanceClock(30 * MINUTE);
  await advanceClock(3 * HOUR);
  expect(await listUnreadItems()).toMatchObject([{ data: { elapsed_ms: 4 * HOUR, is_late: true } }]);

  await takeNextItem();
  await advanceClock(HOUR);
  expect(await listUnreadItems()).toMatchObject([{ kind: 'expired' }]);
});

it.for(['29m', '30m'])('refuses the lifetime %s, which ends before the first tick', async (expires_in) => {
  const { createBundledWatch, agent } = await createTestDaemon();
  const { message } = await getRefusal(createBundledWatch('interval', { every: '30m' }, { expires_in }));
  expect(message).toContain('before its first tick');
  expect((await agent('flow.list')).flows).toEqual([]);
});
