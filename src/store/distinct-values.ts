import { sql } from 'kysely';
import type { Schema } from './schema.ts';
import type { Reader } from './store.ts';

/**
 * Lists the non-empty values of an indexed text `column` with one index lookup for each. `select distinct` would read
 * every row.
 */
export async function listDistinctValues<Table extends keyof Schema>(
  db: Reader,
  table: Table,
  column: keyof Schema[Table] & string,
): Promise<string[]> {
  const values: string[] = [];
  for (;;) {
    const { value } = await db
      .selectFrom(sql.table(table).as('source'))
      .select(sql<string | null>`min(${sql.ref(column)})`.as('value'))
      .where(sql.ref(column), '>', values.at(-1) ?? '')
      .executeTakeFirstOrThrow();
    if (value === null) return values;
    values.push(value);
  }
}
