import { existsSync, watch } from 'node:fs';
import { pino } from 'pino';
import { SHUTDOWN_TIMEOUT_MS } from '../client/daemon-control.ts';
import type { Home } from '../client/home.ts';
import { systemClock } from '../core/clock.ts';
import { configureHeaps } from '../core/daemon-memory.ts';
import { retainBuiltFiles } from '../core/retained-files.ts';
import { readSavedFlags, type ServeFlags } from './config.ts';
import { startDaemon, type Daemon } from './daemon.ts';
import { saveEnvironment } from './saved-environment.ts';

/**
 * Runs the daemon until shutdown. Returns false immediately if the home already has a daemon. Without `explicitFlags`,
 * uses the flags of the last `heed serve`, so that a restart after a crash opens the same store.
 */
export async function runDaemon(
  home: Home,
  explicitFlags: ServeFlags | undefined,
  onListening: (daemon: Daemon) => void,
): Promise<boolean> {
  retainBuiltFiles();
  configureHeaps();
  const flags = explicitFlags ?? readSavedFlags(home);
  const log = pino({ base: { pid: process.pid }, timestamp: pino.stdTimeFunctions.isoTime }, process.stderr);
  const { promise: shutdownReason, resolve: requestShutdown } = Promise.withResolvers<string>();
  for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, () => requestShutdown(signal));
  // This also bounds a start-up that hangs. It is later than the deadline of `heed stop`, which then removes daemon.json.
  void shutdownReason.then(() =>
    setTimeout(() => {
      log.error({ timeout_ms: 2 * SHUTDOWN_TIMEOUT_MS }, 'the shutdown timed out');
      process.exit(1);
    }, 2 * SHUTDOWN_TIMEOUT_MS).unref(),
  );

  const daemon = await startDaemon(home, flags, systemClock, log);
  if (!daemon) return false;
  await using resources = new AsyncDisposableStack();
  resources.use(daemon);
  if (explicitFlags) {
    home.write('flags.json', JSON.stringify(explicitFlags));
    saveEnvironment(home, process.env);
  }
  // If the lock file is deleted, a second daemon could start, and this daemon's writes would be lost.
  const lockFile = home.getPath('daemon.lock');
  const stopIfLockDeleted = () => existsSync(lockFile) || requestShutdown('its home was deleted');
  try {
    watch(lockFile, stopIfLockDeleted).unref();
  } catch (err) {
    log.warn({ err }, 'daemon.lock cannot be watched, so deletion of the home will not be detected');
  }
  // The home may have been deleted during start-up, before the file was watched.
  stopIfLockDeleted();
  onListening(daemon);
  log.info({ url: daemon.url, version: daemon.version }, 'started');
  log.info({ reason: await shutdownReason }, 'stopping');
  return true;
}
