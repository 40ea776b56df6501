import { existsSync, realpathSync } from 'node:fs';
import { recordAuditEntry } from '../../access/audit.ts';
import { Outbox, type Publisher } from '../../bus/outbox.ts';
import { ensureDaemon } from '../../client/daemon-control.ts';
import type { Home } from '../../client/home.ts';
import type { Caller } from '../../contract/caller.ts';
import { Refusal } from '../../contract/refusal.ts';
import { systemClock } from '../../core/clock.ts';
import { generateId } from '../../core/digest.ts';
import { skipIfFileMissing } from '../../core/errors.ts';
import { flushToDisk } from '../../core/write-file.ts';
import { removeSqliteStore, renameSqliteStore, tryReadSqliteStore } from '../../store/sqlite/files.ts';
import { openSqliteStore } from '../../store/sqlite/store.ts';
import { readSavedFlags, readConfig } from '../config.ts';
import { stopDaemonAndLock } from '../stop-and-lock.ts';
import { authenticateOperator } from './authenticate-operator.ts';
import { reconcileRestoredStore } from './reconcile.ts';
import { loadReplacedState } from './replaced-state.ts';
import { prepareBackupCopy } from './prepare-backup-copy.ts';

/** Leaves events unpublished, for the daemon to send when it starts. */
const DEFERRED_PUBLISHER: Publisher = { requestPublish: () => undefined };

/** Returns the new path of the replaced store, or null if there was no store. */
async function replaceStore(
  home: Home,
  temporaryPath: string,
  backupPath: string,
  caller: Caller,
): Promise<string | null> {
  using cleanup = new DisposableStack();
  cleanup.use(await stopDaemonAndLock(home));
  const storePath = home.getPath('heed.db');
  const now = systemClock.now();
  const replaced = await tryReadSqliteStore(storePath, loadReplacedState);
  const outbox = new Outbox(
    systemClock,
    readConfig(home, readSavedFlags(home)).nats_url ? DEFERRED_PUBLISHER : undefined,
  );
  const restoredStore = await openSqliteStore(temporaryPath);
  await restoredStore
    .write(async (tx) => {
      await reconcileRestoredStore(tx, replaced, outbox, caller.id, now);
      await recordAuditEntry(tx, { caller, now }, 'store.restore', backupPath);
    })
    .finally(() => restoredStore.close());

  const retainedPath = home.getPath(`heed-before-restore-${new Date(now).toISOString().replace(/[-:.]/g, '')}.db`);
  renameSqliteStore(storePath, retainedPath);
  renameSqliteStore(temporaryPath, storePath);
  flushToDisk(home.directory);
  return existsSync(retainedPath) ? retainedPath : null;
}

/** Replaces the home's SQLite store with a backup, and restarts its daemon. `secret` must be the operator's. */
export async function restoreStore(home: Home, backupPath: string, secret: string): Promise<{ kept: string | null }> {
  const storePath = home.getPath('heed.db');
  if (skipIfFileMissing(() => realpathSync.native(backupPath) === realpathSync.native(storePath)))
    throw new Refusal('invalid_params', `${backupPath} is the current store, not a backup.`);
  home.create();
  const temporaryPath = home.getPath(generateId('.restore', 16));
  using cleanup = new DisposableStack();
  cleanup.defer(() => removeSqliteStore(temporaryPath));
  await prepareBackupCopy(backupPath, temporaryPath);
  const caller = await authenticateOperator(secret, storePath, temporaryPath);
  const retainedPath = await replaceStore(home, temporaryPath, backupPath, caller).catch(async (error: unknown) => {
    // The previous store is still in place, and its watches must not stay unchecked.
    await ensureDaemon(home).catch(() => undefined);
    throw error;
  });
  await ensureDaemon(home).catch((error: Error) => {
    throw new Refusal('daemon_unavailable', `${backupPath} was restored. ${error.message}`);
  });
  return { kept: retainedPath };
}
