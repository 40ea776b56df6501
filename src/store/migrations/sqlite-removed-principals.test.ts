import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { brotliDecompressSync } from 'node:zlib';
import { expect, it, onTestFinished } from 'vitest';
import { writeTestFile, createTempDirectory } from '../../../test/support/files.ts';
import { selectPrincipals } from '../../access/principals.ts';
import { openSqliteStore } from '../sqlite/store.ts';

it('opens a 0.1.0 store that holds duplicate and blank names', async () => {
  const archive = readFileSync(join(import.meta.dirname, '../../../test/stores/0.1.0/heed.db.br'));
  const path = writeTestFile(join(createTempDirectory(), 'heed.db'), brotliDecompressSync(archive));
  const database = new DatabaseSync(path);
  database.exec(`insert into principals (id, name, role, scopes, vaults, created_at) values
    ('agent_1', 'api', 'agent', '[]', '[]', 1), ('agent_2', 'api', 'agent', '[]', '[]', 1),
    ('person_1', ' ', 'editor', '[]', '[]', 1)`);
  database.close();

  const store = await openSqliteStore(path);
  onTestFinished(() => store.close());

  const rows = await store.read((db) => selectPrincipals(db).where('created_at', '=', 1).orderBy('id').execute());
  expect(rows.map(({ name }) => name)).toEqual(['api', 'api', ' ']);
});
