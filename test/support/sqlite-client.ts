import { DatabaseSync } from 'node:sqlite';
import { BUSY_TIMEOUT_MS } from '../../src/store/sqlite/store.ts';

/** Opens a file that a daemon may be writing. */
export const connectSqlite = (path) => new DatabaseSync(path, { timeout: BUSY_TIMEOUT_MS });

export function executeSqliteScript(path, sql) {
  using connection = connectSqlite(path);
  connection.exec(sql);
}
