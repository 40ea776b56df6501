import { deepStrictEqual, ok } from 'node:assert/strict';
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate as yieldToEventLoop, setTimeout as sleep } from 'node:timers/promises';
import { createLocalCall } from '../../src/contract/operations/invoke.ts';
import { ManualClock } from '../support/manual-clock.ts';
import { startHeed } from '../../src/daemon/assemble.ts';
import { openSqliteStore } from '../../src/store/sqlite/store.ts';
import { SimulatedCrashError, CrashableStore } from './crashable-store.ts';
import '../support/warm-quickjs.ts';

const IDLE_TIMEOUT_MS = 30_000;

/** An in-process daemon on the manual clock, which can crash and restart on the same store. */
class SimulatedDaemon {
  clock = new ManualClock(Date.parse('2027-03-01T00:00:00Z'));
  errors = [];
  #heed;
  #principalCount = 0;

  constructor(home) {
    this.home = home;
  }

  async start() {
    const { home, clock } = this;
    const recordError = ({ err }, message) => {
      if (!(err instanceof SimulatedCrashError)) this.errors.push({ message, err });
    };
    this.crashableStore = new CrashableStore(await openSqliteStore(join(home, 'heed.db')));
    this.#heed = await startHeed(
      { store: this.crashableStore.store, clock, log: { info() {}, warn() {}, error: recordError } },
      {
        forbidden: [home],
        bundledTemplates: [],
        homeDirectory: home,
        logsRoot: `${home}-logs`,
        net: { connectTo: {}, env: {} },
      },
    );
  }

  async stop() {
    await this.#heed?.[Symbol.asyncDispose]();
    this.#heed = undefined;
    await this.crashableStore?.store.close();
  }

  /** Returns a function that calls operations as this principal, and that remains valid after a restart. */
  createCaller(role, id = role) {
    const call = (name, request = {}) => createLocalCall(this.#heed.handlers, { id, name: role, role })(name, request);
    return Object.assign(call, { id });
  }

  async addPrincipal(role, overrides = {}) {
    return this.createCaller(
      role,
      (await this.operator('principal.add', { name: `${role} ${++this.#principalCount}`, role, ...overrides })).id,
    );
  }

  /** Resolves when the daemon has crashed, or is idle until the clock advances. */
  async waitUntilIdle() {
    const { crashableStore } = this;
    const deadline = performance.now() + IDLE_TIMEOUT_MS;
    while (!crashableStore.hasCrashed) {
      ok(performance.now() < deadline, `The daemon is not idle after ${IDLE_TIMEOUT_MS} ms.`);
      const { finishedWriteCount } = crashableStore;
      const hasNoNewWrites = () => crashableStore.startedWriteCount === finishedWriteCount;
      // A timer that is already due takes one event loop iteration to fire, and another to write.
      await yieldToEventLoop().then(yieldToEventLoop);
      if (!hasNoNewWrites()) continue;
      const { running_checks, overdue_ms } = await this.operator('daemon.statistics');
      if (running_checks > 0 || overdue_ms > 0) await sleep(1);
      else if (hasNoNewWrites()) return;
    }
  }
}

/** Fails if the daemon logs an error other than a simulated crash. */
export async function withSimulatedDaemon(callback) {
  // Use tmpfs, where fsync is free. The simulation injects process crashes, not disk failures.
  const baseDirectory = realpathSync(
    mkdtempSync(join(existsSync('/dev/shm') ? '/dev/shm' : tmpdir(), 'heed-simulation-')),
  );
  const [home, project] = [join(baseDirectory, 'home'), join(baseDirectory, 'project')];
  for (const path of [home, project]) mkdirSync(path);
  const daemon = new SimulatedDaemon(home);
  try {
    await daemon.start();
    await daemon.createCaller('setup')('project.init', { project, roots: [project], starters: false });
    const { principals } = await daemon.createCaller('operator')('principal.list');
    daemon.operator = daemon.createCaller('operator', principals.find(({ role }) => role === 'operator').id);
    const result = await callback(daemon);
    deepStrictEqual(daemon.errors, []);
    return result;
  } finally {
    await daemon.stop();
    rmSync(baseDirectory, { recursive: true, force: true });
  }
}
