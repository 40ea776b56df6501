import { DatabaseSync } from 'node:sqlite';
import { hasResultCode } from './sqlite.ts';

/** Two daemons that start simultaneously can each briefly hold a partial lock. */
const BUSY_TIMEOUT_MS = 200;

/**
 * Acquires the lock at `path`, or returns undefined if another process holds it. This is SQLite's file lock, which the
 * OS releases however the process exits, so it is never stale.
 */
export function tryAcquireLock(path: string, busyTimeoutMs = BUSY_TIMEOUT_MS): Disposable | undefined {
  const connection = new DatabaseSync(path, { timeout: busyTimeoutMs });
  try {
    connection.exec('pragma journal_mode = MEMORY');
    connection.exec('begin exclusive');
    return connection;
  } catch (error) {
    connection.close();
    if (hasResultCode(error, 'BUSY')) return undefined;
    throw error;
  }
}

/** Whether a process holds the lock at `path`. Needs no write access, and works across PID namespaces. */
export function isLockHeld(path: string): boolean {
  let connection: DatabaseSync | undefined;
  try {
    connection = new DatabaseSync(path, { readOnly: true });
    connection.exec('pragma schema_version');
    return false;
  } catch (error) {
    return hasResultCode(error, 'BUSY');
  } finally {
    connection?.close();
  }
}
