import type { Home } from '../client/home.ts';
import { Refusal } from '../contract/refusal.ts';
import { copyToPostgres, type ProgressCallback } from '../store/postgres/copy-from-sqlite.ts';
import { renameSqliteStore } from '../store/sqlite/files.ts';
import { FIRST_DAEMON_ID } from '../store/store.ts';
import { POSTGRES_URL_PATTERN, saveSettings } from './config.ts';
import { stopDaemonAndLock } from './stop-and-lock.ts';

/** Moves the home's SQLite store into PostgreSQL, which its daemon uses from then on. */
export async function moveStore(
  home: Home,
  url: string,
  onProgress: ProgressCallback,
): Promise<{ rows: number; kept: string }> {
  if (!POSTGRES_URL_PATTERN.test(url)) throw new Refusal('invalid_params', '--to must start with postgres://.');
  using cleanup = new DisposableStack();
  cleanup.use(await stopDaemonAndLock(home));
  const rowCount = await copyToPostgres(home.getPath('heed.db'), url, onProgress);
  home.write('daemon.id', FIRST_DAEMON_ID);
  saveSettings(home, { database_url: url });
  // Renamed so that the SQLite store cannot be reopened and serve stale data.
  const retainedPath = home.getPath('heed-before-postgres.db');
  renameSqliteStore(home.getPath('heed.db'), retainedPath);
  return { rows: rowCount, kept: retainedPath };
}
