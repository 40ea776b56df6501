import { restoreReleasedHome } from './released-home.ts';
import { createTestDaemon } from './test-daemon.ts';

/** Starts a test daemon on a home that 0.1.0 wrote. `beforeUpgrade` can change that home before it is migrated. */
export async function startUpgradedDaemon(beforeUpgrade = async (_home, _heed) => {}) {
  const heed = await createTestDaemon();
  let home;
  await heed.restartDaemon(async () => {
    await heed.database.clear();
    home = await restoreReleasedHome(heed.baseDirectory, heed.database);
    heed.clock.advance(home.writtenAt - heed.clock.now());
    await beforeUpgrade(home, heed);
  });
  const operator = heed.createCaller('operator', home.tables.principals.find(({ role }) => role === 'operator').id);
  return { heed, home, operator };
}
