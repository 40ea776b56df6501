// The resources that a scenario waits for, and the two programs that wait.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { CLI_PATH } from '../daemon.js';

const WAIT_ON_PATH = join(import.meta.dirname, '../peers/node_modules/wait-on/bin/wait-on');
const SERVER_PATH = join(import.meta.dirname, 'server.js');

/** The network namespace is new, so every port below the ephemeral range is free. */
let lastPort = 10_000;
export const allocatePort = () => ++lastPort;

/** Owns the processes and timers of one run of a scenario. */
export class Scenario {
  #resources = new DisposableStack();

  constructor(daemon) {
    this.daemon = daemon;
    this.directory = mkdtempSync(join(daemon.project, 'scenario-'));
  }

  startProcess(program, args, options) {
    const child = spawn(program, args, { cwd: this.directory, stdio: 'ignore', ...options });
    return this.#resources.adopt(child, () => child.kill('SIGKILL'));
  }

  /** Starts a server process. Returns a function that sends it a message and resolves when that has been applied. */
  async startServer() {
    const child = this.startProcess(process.execPath, [SERVER_PATH], { stdio: ['ignore', 'ignore', 'inherit', 'ipc'] });
    await once(child, 'message');
    return async (message) => {
      child.send(message);
      return (await once(child, 'message'))[0];
    };
  }

  /** Resolves when `side` has started waiting. `exit` resolves to its exit status and the time of its exit. */
  async startWaiter(side, args) {
    const [commandArgs, env, streamName] =
      side === 'Heed'
        ? [[CLI_PATH, 'watch', ...args, '--wait'], this.daemon.env, 'stderr']
        : [[WAIT_ON_PATH, '--log', ...args], { PATH: process.env.PATH }, 'stdout'];
    const child = this.startProcess(process.execPath, commandArgs, { env, stdio: ['ignore', 'pipe', 'pipe'] });
    const exit = once(child, 'exit').then(([status]) => ({ status, exitedAt: performance.now() }));
    await Promise.race([once(child[streamName], 'data'), exit]);
    return { exit };
  }

  [Symbol.dispose]() {
    this.#resources.dispose();
  }
}
