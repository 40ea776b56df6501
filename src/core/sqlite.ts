import type { DatabaseSync, SQLOutputValue } from 'node:sqlite';

const RESULT_CODES = { BUSY: 5, READONLY: 8, CORRUPT: 11, NOTADB: 26 };

/** Whether `error` has this primary result code, which is the low byte of SQLite's extended code. */
export const hasResultCode = (error: unknown, name: keyof typeof RESULT_CODES): boolean =>
  error instanceof Error && 'errcode' in error && (Number(error.errcode) & 0xff) === RESULT_CODES[name];

/** Returns the first column of the first row. */
export const queryValue = (connection: DatabaseSync, sql: string): SQLOutputValue | undefined =>
  Object.values(connection.prepare(sql).get() ?? {})[0];
