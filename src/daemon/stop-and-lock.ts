import { findHomeDaemon, stopDaemon } from '../client/daemon-control.ts';
import type { Home } from '../client/home.ts';
import { Refusal } from '../contract/refusal.ts';
import { tryAcquireLock } from '../core/file-lock.ts';

const LOCK_TIMEOUT_MS = 30_000;

/** Stops the home's daemon and takes its lock, so that no hook or client can start another until that is released. */
export async function stopDaemonAndLock(home: Home): Promise<Disposable> {
  const lockPath = home.getPath('daemon.lock');
  // A hook can start a daemon between the stop and the lock.
  for (const deadline = performance.now() + LOCK_TIMEOUT_MS; performance.now() < deadline;) {
    const daemon = await findHomeDaemon(home);
    if (daemon) await stopDaemon(home, daemon);
    const lock = tryAcquireLock(lockPath);
    if (lock) return lock;
  }
  throw new Refusal('state_conflict', `Another process holds ${lockPath}. Run \`heed stop\`, then try again.`);
}
