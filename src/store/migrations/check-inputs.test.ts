import { expect, it, onTestFinished } from 'vitest';
import { createTestDatabase } from '../../../test/support/database.ts';
import { createTempDirectory } from '../../../test/support/files.ts';
import { restoreReleasedHome } from '../../../test/support/released-home.ts';

it("gives each of 0.1.0's checks its watch's params", async () => {
  const baseDirectory = createTempDirectory();
  const database = await createTestDatabase(createTempDirectory());
  await restoreReleasedHome(baseDirectory, database);
  const store = await database.open();
  onTestFinished(() => store.close());

  const rows = await store.read((db) =>
    db
      .selectFrom('checks')
      .innerJoin('watches', 'watches.flow_id', 'checks.flow_id')
      .select(['checks.params as actual', 'watches.params as expected'])
      .execute(),
  );

  expect(rows.some(({ expected }) => expected !== '{}')).toBe(true);
  expect(rows.map(({ actual }) => actual)).toEqual(rows.map(({ expected }) => expected));
});
