import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { findHomeDaemon, stopDaemon } from '../../src/client/daemon-control.ts';
import { Home } from '../../src/client/home.ts';
import { findRequestDirectory, POINTER_FILE } from '../../src/client/spool/protocol.ts';
import { skipIfFileMissing } from '../../src/core/errors.ts';
import { sendSignal } from '../../src/core/processes.ts';
import { tryDeleteRequestDirectory } from '../../src/daemon/spool/request-directory.ts';

function hasEnvironmentEntry(pid, entry) {
  try {
    return readFileSync(`/proc/${pid}/environ`, 'utf8').split('\0').includes(entry);
  } catch {
    return false;
  }
}

const listPids = () => (skipIfFileMissing(() => readdirSync('/proc')) ?? []).map(Number).filter(Number.isInteger);

/** Returns the pid of the daemon, which writes the compile cache as it exits. */
async function stopHomeDaemon(home) {
  const daemon = home.readDaemonInfo()?.pid === process.pid ? undefined : await findHomeDaemon(home);
  if (daemon) await stopDaemon(home, daemon);
  return daemon?.pid;
}

/** A killed daemon leaves its request directory in /tmp until its next start. */
function deleteSpoolDirectory(home) {
  const directory = existsSync(home.getPath(POINTER_FILE)) && findRequestDirectory(home);
  if (directory) tryDeleteRequestDirectory(directory);
}

/**
 * Stops the daemon of a fixture, and then every process that inherited its unique `HOME`. A detached hook or supervisor
 * would otherwise start the daemon again after the test. Without /proc, only the daemon is stopped.
 */
export async function stopFixtureProcesses({ HOME, HEED_HOME }) {
  // A test may have damaged the home, in which case the daemon is killed with the other processes.
  const stoppedPid = await stopHomeDaemon(new Home(HEED_HOME)).catch(() => undefined);
  for (;;) {
    const pids = listPids().filter((pid) => pid !== stoppedPid && hasEnvironmentEntry(pid, `HOME=${HOME}`));
    if (pids.length === 0) break;
    for (const pid of pids) sendSignal(pid, 'SIGKILL');
    await sleep(10);
  }
  deleteSpoolDirectory(new Home(HEED_HOME));
}
