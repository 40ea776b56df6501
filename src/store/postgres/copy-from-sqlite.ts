import { DatabaseSync } from 'node:sqlite';
import { sql, type Transaction } from 'kysely';
import { getErrorMessage } from '../../core/errors.ts';
import { queryValue } from '../../core/sqlite.ts';
import { openPostgresWriter, WRITE_LOCK } from './store.ts';
import type { Schema } from '../schema.ts';
import { BUSY_TIMEOUT_MS, openSqliteStore } from '../sqlite/store.ts';

const BATCH_CHARACTERS = 1_000_000;

export type ProgressCallback = (copiedCount: number, totalCount: number) => void;

/** Yields the rows of `table` as JSON, in batches of about `BATCH_CHARACTERS` regardless of row size. */
function* readRowBatches(source: DatabaseSync, table: string): Generator<string[]> {
  let batch: string[] = [];
  let characterCount = 0;
  for (const row of source.prepare(`select * from "${table}"`).iterate()) {
    const text = JSON.stringify(row);
    batch.push(text);
    characterCount += text.length;
    if (characterCount < BATCH_CHARACTERS) continue;
    yield batch;
    batch = [];
    characterCount = 0;
  }
  if (batch.length > 0) yield batch;
}

/** Copied rows keep their ids, so each identity sequence must continue after the highest id. */
async function advanceIdentitySequences(tx: Transaction<Schema>): Promise<void> {
  const { rows } = await sql<{ table_name: string }>`select table_name from information_schema.columns
    where table_schema = current_schema() and is_identity = 'YES' and column_name = 'id'`.execute(tx);
  for (const { table_name: table } of rows)
    await sql`select setval(pg_get_serial_sequence(${table}, 'id'), max(id)) from ${sql.table(table)}`.execute(tx);
}

async function copyTables(
  source: DatabaseSync,
  tx: Transaction<Schema>,
  onProgress: ProgressCallback,
): Promise<number> {
  await sql`select pg_advisory_xact_lock(${WRITE_LOCK}); set local idle_in_transaction_session_timeout = 0`.execute(tx);
  if (await tx.selectFrom('principals').select('id').limit(1).executeTakeFirst())
    throw new Error('the target database is not empty (table principals has rows)');
  if (await tx.selectFrom('daemons').select('id').where('lease_until', '>', Date.now()).executeTakeFirst())
    throw new Error('a daemon is using the database');
  // In creation order, so that each table follows the tables that it references.
  const tables = source
    .prepare(`select name from sqlite_schema where type = 'table' order by rowid`)
    .all()
    .map(({ name }) => String(name))
    .filter((name) => !/^(kysely|sqlite)_/.test(name));
  const countRows = (table: string): number => Number(queryValue(source, `select count(*) from "${table}"`));
  const totalCount = tables.reduce((sum, table) => sum + countRows(table), 0);

  await sql`truncate ${sql.join(tables.map((table) => sql.table(table)))}`.execute(tx);
  let copiedCount = 0;
  for (const table of tables) {
    for (const batch of readRowBatches(source, table)) {
      const rows = sql`json_populate_recordset(null::${sql.table(table)}, ${`[${batch.join()}]`})`;
      await sql`insert into ${sql.table(table)} overriding system value select * from ${rows}`.execute(tx);
      copiedCount += batch.length;
      onProgress(copiedCount, totalCount);
    }
  }
  await advanceIdentitySequences(tx);
  return copiedCount;
}

/** Atomically copies a store that no daemon is using into an empty database. Returns the row count. */
export async function copyToPostgres(path: string, url: string, onProgress: ProgressCallback): Promise<number> {
  // Migrates the source to the target's schema version.
  await (await openSqliteStore(path)).close();
  const target = await openPostgresWriter(url);
  const source = new DatabaseSync(path, { timeout: BUSY_TIMEOUT_MS });
  try {
    return await target.transaction().execute((tx) => copyTables(source, tx, onProgress));
  } catch (error) {
    throw new Error(`Nothing was moved: ${getErrorMessage(error)}.`, { cause: error });
  } finally {
    source.close();
    await target.destroy();
  }
}
