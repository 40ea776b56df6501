import { expect, it, onTestFinished } from 'vitest';
import { createTestDatabase } from '../../../test/support/database.ts';
import { createTempDirectory } from '../../../test/support/files.ts';
import { insertReleasedRows } from '../../../test/support/released-home.ts';

it("gives each of 0.1.0's candidates its scope, whatever its title holds", async () => {
  const scopes = ['personal', 'project', 'org'];
  const database = await createTestDatabase(createTempDirectory());
  await insertReleasedRows(database, {
    candidates: scopes.map((scope_hint) => ({
      candidate_id: `cand_${scope_hint}`,
      vault_id: 'default',
      person_id: 'p',
      session: 's',
      is_listed: 1,
      structure: '[]',
      record: JSON.stringify({ scope_hint, suggested_title: '"scope_hint":"org"' }),
    })),
  });
  const store = await database.open();
  onTestFinished(() => store.close());

  const rows = await store.read((db) => db.selectFrom('candidates').select('scope').orderBy('id').execute());

  expect(rows.map(({ scope }) => scope)).toEqual(scopes);
});
