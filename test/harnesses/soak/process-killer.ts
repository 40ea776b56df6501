import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../../../src/core/duration.ts';
import { createSeededRandom } from '../../simulation/random.ts';
import { listHeedProcesses } from './processes.ts';

const TARGETS = [
  { kind: 'daemon', roles: ['daemon'], maxIntervalMs: 20 * SECOND },
  { kind: 'Claude Code waiter', roles: ['wake'], maxIntervalMs: 15 * SECOND },
  { kind: 'Codex waiter', roles: ['queue'], maxIntervalMs: 15 * SECOND },
  { kind: 'per-event hook', roles: ['start', 'prompt', 'call', 'tool', 'stop'], maxIntervalMs: 4 * SECOND },
];
/** Short, so that a small soak also kills every kind of process. */
const MAX_FIRST_INTERVAL_MS = 3 * SECOND;
/** About the lifetime of a hook, so that kills hit every stage of it. */
const MAX_KILL_DELAY_MS = 150;
const POLL_MS = 25;

/** Sends SIGKILL to the processes of `home` at seeded random times until `signal` aborts, and reports each kill. */
export function killProcessesRandomly({ home, seed, signal, onKill }) {
  async function killRepeatedly({ kind, roles, maxIntervalMs }) {
    const random = createSeededRandom(`${kind} ${seed}`);
    const listTargets = () => listHeedProcesses(home).filter(({ role }) => roles.includes(role));
    const pause = (durationMs) => sleep(durationMs, undefined, { signal });
    await pause(random.nextInt(MAX_FIRST_INTERVAL_MS));
    for (;;) {
      while (listTargets().length === 0) await pause(POLL_MS);
      await pause(random.nextInt(MAX_KILL_DELAY_MS));
      const target = random.pick(listTargets());
      if (!target || !sendKillSignal(target.pid)) continue;
      onKill({ ...target, kind });
      await pause(random.nextInt(maxIntervalMs));
    }
  }

  return Promise.all(TARGETS.map(killRepeatedly)).catch((error) => {
    if (!signal.aborted) throw error;
  });
}

/** Returns false if the process has already exited. */
function sendKillSignal(pid) {
  try {
    return process.kill(pid, 'SIGKILL');
  } catch (error) {
    if (error.code === 'ESRCH') return false;
    throw error;
  }
}
