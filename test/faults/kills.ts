import { equal } from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { CLI_PATH, withDaemon } from '../../bench/daemon.js';
import { findFreePort } from '../support/servers.ts';
import { EventLoad } from './event-load.ts';

/**
 * An item count, not a duration, so that it is independent of host load. Low counts kill the daemon during recovery.
 */
const MAX_ITEMS_BEFORE_KILL = 200;
/** A random delay, so that a kill does not always directly follow a response. */
const MAX_KILL_DELAY_MS = 20;
const ROUNDS_PER_REPORT = 25;

class DaemonKilledError extends Error {}

/** Starts a daemon, and passes `callback` callers that reject once it exits, and a function that kills it. */
async function withDaemonProcess({ env, operator, agent }, callback) {
  const child = spawn(process.execPath, [CLI_PATH, 'serve'], { env });
  let log = '';
  child.stderr.on('data', (chunk) => (log += chunk));
  const closePromise = once(child, 'close');
  const kill = () => child.kill('SIGKILL');
  const exitRejection = closePromise.then(() =>
    Promise.reject(child.killed ? new DaemonKilledError() : new Error(`The daemon exited unexpectedly.\n${log}`)),
  );
  // A truncated response never settles, so race each call against the exit.
  const rejectOnExit = (call) => (name, request) =>
    Promise.race([
      exitRejection,
      call(name, request).catch((error) => (child.killed ? exitRejection : Promise.reject(error))),
    ]);
  try {
    await Promise.race([exitRejection, once(child.stdout, 'data')]);
    await callback({ operator: rejectOnExit(operator), agent: rejectOnExit(agent) }, kill);
    equal(log.match(/^.*"level":[56]0.*$/m)?.[0], undefined, `The daemon logged an error.\n${log}`);
  } finally {
    kill();
    await closePromise;
  }
}

function ignoreKillError(error) {
  if (!(error instanceof DaemonKilledError)) throw error;
}

async function runKillRounds(daemon, roundCount, reportProgress) {
  const load = new EventLoad();
  let interruptedKillCount = 0;
  await load.createWatches(daemon);
  daemon.heed('stop');
  for (let round = 1; round <= roundCount; round++) {
    await withDaemonProcess(daemon, (callers, kill) => {
      const killAfterDelay = () => sleep(randomInt(MAX_KILL_DELAY_MS)).then(kill);
      const loops = load.startLoops(callers, randomInt(MAX_ITEMS_BEFORE_KILL), killAfterDelay);
      return Promise.all(loops.map((loop) => loop.catch(ignoreKillError)));
    });
    if (load.hasUnreadEvents) interruptedKillCount++;
    if (round % ROUNDS_PER_REPORT === 0) reportProgress(`${round} of ${roundCount} kills, ${load.sentCount} events`);
  }
  await withDaemonProcess(daemon, (callers) => load.drain(callers));
  return { eventCount: load.sentCount, interruptedKillCount, duplicateCount: load.duplicateCount };
}

/** Kills a real daemon `roundCount` times under load. Rejects unless each accepted event yields one item, in order. */
export async function runKillSoak(roundCount, reportProgress) {
  // The kernel could assign an ephemeral port to another process while the daemon is down.
  const config = { port: await findFreePort() };
  return withDaemon((daemon) => runKillRounds(daemon, roundCount, reportProgress), { config });
}
