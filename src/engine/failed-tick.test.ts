import { expect, it, vi } from 'vitest';
import { createCheckBlocker } from '../../test/support/check-blocker.ts';
import { NOTIFY_SCRIPT } from '../../test/support/templates.ts';
import { createTestDaemon } from '../../test/support/test-daemon.ts';

it('discards a check that had started when its tick failed, although the next lease has the same number', async () => {
  const daemon = await createTestDaemon();
  const { store, publishEvents } = daemon;
  const blocker = createCheckBlocker(daemon.root);
  const trigger = { events: [{ module: 'ci', name: 'build', version: 1 }] };
  await daemon.installTemplate({ ...blocker.grant, trigger }, `${blocker.pause} ${NOTIFY_SCRIPT}`);
  await daemon.createWatch();
  await daemon.waitUntilIdle();

  const write = store.write.bind(store);
  vi.spyOn(store, 'write').mockImplementationOnce((work, options) =>
    write(async (tx) => {
      await work(tx);
      await blocker.reached();
      throw new Error('the commit failed');
    }, options),
  );
  await expect(publishEvents([{ body: 'rolled back' }])).rejects.toThrow('the commit failed');
  await publishEvents([{ body: 'stored' }]);
  blocker.release();
  await daemon.waitUntilIdle();

  expect((await daemon.listUnreadItems()).map(({ data }) => data.trigger.event.body)).toEqual(['stored']);
  expect(daemon.errors.splice(0)).toMatchObject([{ message: 'the engine tick failed; retrying' }]);
});
