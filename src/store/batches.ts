import { sql, type Compilable, type Insertable, type InsertQueryBuilder, type InsertResult } from 'kysely';
import type { Schema } from './schema.ts';
import type { Tx } from './store.ts';

/** Bounds the memory usage of one statement. */
const ROWS_PER_STATEMENT = 1000;

/** Executes one statement per batch of `rows`, and none if `rows` is empty. */
export async function executeInBatches<Row, Result>(
  rows: readonly Row[],
  buildStatement: (batch: Row[]) => { execute(): Promise<Result[]> },
): Promise<Result[]> {
  const results: Result[] = [];
  for (let start = 0; start < rows.length; start += ROWS_PER_STATEMENT) {
    for (const result of await buildStatement(rows.slice(start, start + ROWS_PER_STATEMENT)).execute())
      results.push(result);
  }
  return results;
}

/**
 * Rows bound as one parameter, so that the SQL text does not depend on the row count. `usage` selects what the
 * parameter compiles to: an insert's values, or a condition that matches these keys. All rows must have the same
 * columns.
 */
export class RowsParameter {
  readonly table: string;
  readonly columns: string[];
  readonly rows: readonly Record<string, unknown>[];
  readonly usage: 'values' | 'keys';

  constructor(table: string, rows: readonly object[], usage: RowsParameter['usage']) {
    this.table = table;
    this.columns = Object.keys(rows[0] ?? {});
    this.rows = rows as Record<string, unknown>[];
    this.usage = usage;
  }
}

/** `name` distinguishes cached statements with the same table and columns. The rows must be the only parameter. */
function executeWithRows<Result>(
  tx: Tx,
  name: string,
  table: string,
  rows: readonly object[],
  usage: RowsParameter['usage'],
  build: (parameter: RowsParameter) => Compilable<Result>,
) {
  return executeInBatches(rows, (batch) => {
    const parameter = new RowsParameter(table, batch, usage);
    return {
      execute: () =>
        tx.executeCached(
          `${name} ${table} ${parameter.columns.join()}`,
          () => build(parameter),
          () => [parameter],
        ),
    };
  });
}

type Insert<Table extends keyof Schema> = InsertQueryBuilder<Schema, Table, InsertResult>;

/** `addClauses` must not bind parameters. It is called once per `name`, `table` and set of columns. */
export function insertWithClauses<Table extends keyof Schema, Result>(
  tx: Tx,
  table: Table,
  rows: readonly Partial<Insertable<Schema[Table]>>[],
  name: string,
  addClauses: (insert: Insert<Table>, columns: string[]) => Compilable<Result>,
): Promise<Result[]> {
  return executeWithRows(tx, name, table, rows, 'values', (parameter) =>
    addClauses(
      tx
        .insertInto(table)
        .columns(parameter.columns as never[])
        .expression(sql`${parameter}`),
      parameter.columns,
    ),
  );
}

export async function insertAll<Table extends keyof Schema>(
  tx: Tx,
  table: Table,
  rows: readonly Insertable<Schema[Table]>[],
): Promise<void> {
  await insertWithClauses(tx, table, rows, 'insert', (insert) => insert);
}

export async function insertMissing<Table extends keyof Schema>(
  tx: Tx,
  table: Table,
  rows: readonly Insertable<Schema[Table]>[],
): Promise<void> {
  await insertWithClauses(tx, table, rows, 'insert missing', (insert) =>
    insert.onConflict((conflict) => conflict.doNothing()),
  );
}

const KEY_COLUMNS = { watch_schedules: ['flow_id'], kv: ['flow_id'], checks: ['flow_id', 'slot'] };

/** Inserts `rows`. On a key conflict, updates only the columns that `rows` contain. */
export async function upsertRows<Table extends keyof typeof KEY_COLUMNS>(
  tx: Tx,
  table: Table,
  rows: Partial<Schema[Table]>[],
): Promise<void> {
  await insertWithClauses<keyof typeof KEY_COLUMNS, InsertResult>(tx, table, rows, 'upsert', (insert, columns) => {
    const assignments = columns
      .filter((column) => !KEY_COLUMNS[table].includes(column))
      .map((column) => [column, sql.ref(`excluded.${column}`)] as const);
    return insert.onConflict((conflict) =>
      conflict.columns(KEY_COLUMNS[table] as 'flow_id'[]).doUpdateSet(Object.fromEntries(assignments)),
    );
  });
}

export async function deleteAll<Table extends keyof Schema>(
  tx: Tx,
  table: Table,
  keys: Partial<Schema[Table]>[],
): Promise<void> {
  const anyTable: keyof Schema = table;
  await executeWithRows(tx, 'delete', table, keys, 'keys', (parameter) =>
    tx.deleteFrom(anyTable).where(sql<boolean>`${parameter}`),
  );
}
