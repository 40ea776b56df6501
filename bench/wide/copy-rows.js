// Copies rows of a SQLite store without naming their columns, so that schema changes do not break the copy.
import assert from 'node:assert/strict';

const listColumns = (db, table) => db.prepare(`pragma table_info("${table}")`).all();

/** Whether the column is an auto-incremented primary key. */
const isSerial = ({ name, type, pk }) => name === 'id' && pk === 1 && /^integer$/i.test(type);

export function listTablesWithColumn(db, column) {
  const tables = db
    .prepare(`select name from sqlite_schema where type = 'table' order by rowid`)
    .all()
    .map(({ name }) => name);
  return tables.filter((table) => listColumns(db, table).some(({ name }) => name === column));
}

/**
 * Copies the rows that match `where`, once for each `copy.n` from 1 to `copies`. `set` maps column names to SQL
 * expressions; names that `table` lacks are ignored. In other text columns, `copy.n` is appended to `idToSuffix`.
 */
export function copyRows(db, table, { copies, where = 'true', idToSuffix, set = {} }) {
  assert(copies >= 1);
  const columns = listColumns(db, table).filter((column) => column.name in set || !isSerial(column));
  const buildColumnSql = ({ name, type }) =>
    set[name] ??
    (idToSuffix && /^text$/i.test(type)
      ? `replace("${name}", '${idToSuffix}', '${idToSuffix}_' || copy.n)`
      : `"${name}"`);
  db.exec(`
    with recursive copy(n) as (select 1 union all select n + 1 from copy where n < ${copies}),
      originals as materialized (select * from "${table}" where ${where})
    insert into "${table}" (${columns.map(({ name }) => `"${name}"`).join()})
    select ${columns.map(buildColumnSql).join()} from copy cross join originals`);
}
