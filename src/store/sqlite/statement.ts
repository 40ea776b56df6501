import type { DatabaseSync, SQLInputValue } from 'node:sqlite';
import type { SqliteStatement } from 'kysely';
import { hasResultCode } from '../../core/sqlite.ts';
import { RowsParameter } from '../batches.ts';
import { areWritesDisabled, CORRUPTION_MESSAGE, isCorruptionError } from './corruption.ts';

/** The right operand of `in` for a list that is bound as one parameter. */
export const JSON_LIST_SQL = '(select value from json_each(?))';

const toBinding = (value: unknown): SQLInputValue =>
  Array.isArray(value) ? JSON.stringify(value) : ((value ?? null) as SQLInputValue);

/**
 * Returns one value list per execution. A `RowsParameter` executes once per row, which in-process is faster than one
 * multi-row statement.
 */
function expandBindings(parameters: readonly unknown[]): SQLInputValue[][] {
  const [rows] = parameters;
  if (rows instanceof RowsParameter)
    return rows.rows.map((row) => rows.columns.map((column) => toBinding(row[column])));
  return [parameters.map(toBinding)];
}

/** Disables writes after a corruption error, since writing could destroy data that is still recoverable. */
function withCorruptionGuard<T>(connection: DatabaseSync, run: (parameters: readonly unknown[]) => T): typeof run {
  return (parameters) => {
    try {
      return run(parameters);
    } catch (error) {
      if (isCorruptionError(error)) connection.exec('pragma query_only = on');
      else if (!hasResultCode(error, 'READONLY') || !areWritesDisabled(connection)) throw error;
      throw new Error(`${connection.location()} cannot be used: ${CORRUPTION_MESSAGE}`, { cause: error });
    }
  };
}

function compileStatement(connection: DatabaseSync, text: string): SqliteStatement {
  // The driver returns rows as arrays faster than as objects, which it also creates without a prototype.
  const statement = connection.prepare(text, { returnArrays: true });
  const columnNames = statement.columns().map(({ name }) => name);
  const emptyRow = JSON.parse(JSON.stringify(Object.fromEntries(columnNames.map((name) => [name, null])))) as Record<
    string,
    unknown
  >;
  const toRow = (values: unknown): object => {
    const row = { ...emptyRow };
    for (let index = 0; index < columnNames.length; index++)
      row[columnNames[index] ?? ''] = (values as unknown[])[index];
    return row;
  };
  const readAllRows = (parameters: readonly unknown[]): object[] => {
    const rows: object[] = [];
    for (const values of expandBindings(parameters))
      for (const rawRow of statement.all(...values)) rows.push(toRow(rawRow));
    return rows;
  };
  return {
    reader: columnNames.length > 0,
    all: withCorruptionGuard(connection, readAllRows),
    iterate: (parameters) => readAllRows(parameters).values(),
    run: withCorruptionGuard(connection, (parameters) => ({
      changes: expandBindings(parameters).reduce((sum, values) => sum + Number(statement.run(...values).changes), 0),
      lastInsertRowid: 0,
    })),
  };
}

/** `json_each` builds a temporary index, which costs more than one lookup, so lists of one value get a statement without it. */
export function prepareStatement(connection: DatabaseSync, text: string): SqliteStatement {
  const statement = compileStatement(connection, text);
  if (!text.includes(JSON_LIST_SQL)) return statement;
  let singleValueStatement: SqliteStatement | undefined;
  const selectStatement = (parameters: readonly unknown[]): [SqliteStatement, readonly unknown[]] => {
    if (parameters.some((value) => Array.isArray(value) && value.length !== 1)) return [statement, parameters];
    singleValueStatement ??= compileStatement(connection, text.replaceAll(JSON_LIST_SQL, '(+?)'));
    return [singleValueStatement, parameters.flat()];
  };
  return {
    ...statement,
    all(parameters) {
      const [selected, values] = selectStatement(parameters);
      return selected.all(values);
    },
    run(parameters) {
      const [selected, values] = selectStatement(parameters);
      return selected.run(values);
    },
  };
}
