import { sql, type Expression, type SqlBool } from 'kysely';

/** Builds the condition that `column` contains `text` literally. With `foldsCase`, SQLite ignores only ASCII case. */
export function buildContainsFilter(column: string, text: string, foldsCase = false): Expression<SqlBool> {
  const pattern = `%${text.replaceAll(/[!%_]/g, '!$&')}%`;
  return foldsCase
    ? sql<SqlBool>`lower(${sql.ref(column)}) like lower(${pattern}) escape '!'`
    : sql<SqlBool>`${sql.ref(column)} like ${pattern} escape '!'`;
}
