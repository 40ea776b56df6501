import { join } from 'node:path';
import { expect, it } from 'vitest';
import { writeTestFile } from '../../../test/support/files.ts';
import { createTestDaemon } from '../../../test/support/test-daemon.ts';

it.each([{ text: 'DONE', from: 'end' }, { until: 'changed' }])(
  'reports a write while no daemon ran to the session that had set %j, and not to one that sets it afterwards',
  async (params) => {
    const heed = await createTestDaemon({ realTime: true });
    const path = join(heed.root, 'build.log');
    const setWatch = (session) => heed.createBundledWatch('file', { path, ...params }, { session });
    await setWatch('earlier');
    await heed.restartDaemon(async () => writeTestFile(path, 'DONE\n'));

    const watch = await setWatch('later');

    expect(watch).toMatchObject({ state: 'enabled', incarnation: 2, sessions: ['later'] });
    expect(await heed.listUnreadItems({ session: 'earlier' })).toMatchObject([{ outcome: 'met' }]);
    expect(await heed.listUnreadItems({ session: 'later' })).toEqual([]);
  },
);

it('shares a watch from before a restart with a new session if nothing has changed', async () => {
  const heed = await createTestDaemon({ realTime: true });
  const setWatch = (session) => heed.createBundledWatch('file', { path: join(heed.root, 'marker') }, { session });
  await setWatch('earlier');
  await heed.restartDaemon();
  const { incarnation, sessions } = await setWatch('later');
  expect([incarnation, sessions.toSorted()]).toEqual([1, ['earlier', 'later']]);
});
