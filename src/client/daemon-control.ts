import { spawn } from 'node:child_process';
import { closeSync, existsSync, fstatSync, openSync, readFileSync, renameSync, rmSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Refusal } from '../contract/refusal.ts';
import { MALLOC_ENVIRONMENT, SEMI_SPACE_SIZE_FLAG } from '../core/daemon-memory.ts';
import { getErrorMessage } from '../core/errors.ts';
import { getBuiltFilePath } from '../core/installation.ts';
import { hasFileOpen, isProcessRunning, sendSignal } from '../core/processes.ts';
import { isTimeoutError, requestHealth } from './deadline.ts';
import { createHomeTransport } from './home-transport.ts';
import { LAUNCHER_FILE, type DaemonInfo, type Home } from './home.ts';
import { shouldReplaceDaemon } from './replacement.ts';
import { createSandboxRefusal, isSandboxed, isSandboxRefusal, isWriteDenied, START_HINT } from './sandbox.ts';
import { hasStartFailedRecently, recordStartResult } from './start-failure.ts';

const START_TIMEOUT_MS = 30_000;
/** A daemon that exceeds this timeout is killed. The store recovers as it does from a crash. */
export const SHUTDOWN_TIMEOUT_MS = 10_000;
const POLL_INTERVAL_MS = 10;
/** After this, a client starts a daemon without the start lock, whose holder may be suspended. */
const START_LOCK_TIMEOUT_MS = 10_000;
const RESPAWN_DELAY_MS = 3000;
const MAX_LOG_BYTES = 5 * 1024 * 1024;
/** A background daemon exits with this status (EX_TEMPFAIL) if its database is unreachable. */
export const STORE_OUTAGE_EXIT_CODE = 75;

const createUnavailableError = (message: string) => new Refusal('daemon_unavailable', message);

/**
 * Checks health over HTTP, because a pid may be reused or hidden by a sandbox. The result has `timeoutError` if the
 * daemon is suspended or hung.
 */
export async function probeDaemon(
  home: Home,
  signal?: AbortSignal,
): Promise<{ info: DaemonInfo; timeoutError?: Refusal } | undefined> {
  const info = home.readDaemonInfo();
  if (!info) return undefined;
  try {
    const health = await requestHealth(info.url, { signal, transport: createHomeTransport(home) });
    return health.pid === info.pid ? { info } : undefined;
  } catch (error) {
    signal?.throwIfAborted();
    if (isSandboxRefusal(error)) throw error;
    return isTimeoutError(error) && (isHoldingLock(home, info) || isSandboxed(home))
      ? { info, timeoutError: error }
      : undefined;
  }
}

const isHoldingLock = (home: Home, { pid }: DaemonInfo): boolean | undefined =>
  hasFileOpen(pid, home.getPath('daemon.lock'));

/** Returns the daemon of `home`, whether or not it responds. */
export async function findHomeDaemon(home: Home): Promise<DaemonInfo | undefined> {
  const info = home.readDaemonInfo();
  return info && isHoldingLock(home, info) ? info : (await probeDaemon(home))?.info;
}

export async function stopDaemon(home: Home, daemon: DaemonInfo): Promise<void> {
  const { pid } = daemon;
  // The daemon removes daemon.json last. An exited process keeps its pid until its parent reaps it.
  const isRegistered = (): boolean => home.readDaemonInfo()?.pid === pid;
  const isDaemon = (): boolean => isHoldingLock(home, daemon) ?? isProcessRunning(pid);
  const waitWhile = async (condition: () => boolean): Promise<boolean> => {
    const deadline = performance.now() + SHUTDOWN_TIMEOUT_MS;
    while (condition()) {
      if (performance.now() > deadline) return false;
      await sleep(POLL_INTERVAL_MS);
    }
    return true;
  };

  if (isDaemon()) {
    sendSignal(pid, 'SIGTERM');
    // A suspended process handles no signal until it is resumed.
    sendSignal(pid, 'SIGCONT');
    if (await waitWhile(() => isRegistered() && isProcessRunning(pid))) return;
    if (isDaemon()) sendSignal(pid, 'SIGKILL');
    if (!(await waitWhile(isDaemon)))
      throw createUnavailableError(`The daemon (process ${pid}) did not stop. See ${home.getPath('daemon.log')}.`);
    // A waiting client would interpret a stale daemon.json as a crash, and restart the daemon.
    if (isRegistered()) rmSync(home.getPath('daemon.json'), { force: true });
  } else if ((await probeDaemon(home))?.info.pid === pid) {
    throw createUnavailableError(
      `The daemon at ${daemon.url} runs in another process namespace. Run \`heed stop\` there.`,
    );
  }
}

export interface StartOptions {
  signal?: AbortSignal | undefined;
  /** Gives up if a start has failed recently, including the one for whose lock this call was waiting. */
  backsOff?: boolean;
}

/** Returns the running daemon, or starts one if there is none or its build is older than this client's. */
export async function ensureDaemon(home: Home, options: StartOptions = {}): Promise<DaemonInfo> {
  const probe = await probeDaemon(home, options.signal);
  if (probe?.timeoutError) throw probe.timeoutError;
  // A daemon that a sandboxed process started would be confined too, and would end with the command.
  if (isSandboxed(home)) {
    if (probe) return probe.info;
    const cause = isWriteDenied(home.directory) ? `, and its home cannot be written: ${home.directory}` : '';
    throw createSandboxRefusal('daemon_unavailable', `The daemon is not running${cause}. ${START_HINT}`);
  }
  if (probe && !shouldReplaceDaemon(probe.info)) return probe.info;
  // A client that cannot signal the daemon, as in a container, can still use it.
  if (probe && isHoldingLock(home, probe.info) === false && home.readDaemonInfo()?.pid === probe.info.pid)
    return probe.info;
  if (probe) await stopDaemon(home, probe.info);
  return startDaemon(home, options);
}

/** A long-lived client can outlive its Node binary or its installation. The launcher resolves the current paths. */
function getServeCommand(home: Home): [program: string, ...args: string[]] {
  const entry = getBuiltFilePath('heed.cjs');
  if (existsSync(process.execPath) && existsSync(entry)) return [process.execPath, SEMI_SPACE_SIZE_FLAG, entry];
  return existsSync(home.getPath(LAUNCHER_FILE)) ? [home.getPath(LAUNCHER_FILE)] : ['heed'];
}

function openLog(home: Home): number {
  const path = home.getPath('daemon.log');
  try {
    home.create();
    if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) > MAX_LOG_BYTES) renameSync(path, `${path}.old`);
    return openSync(path, 'a', 0o600);
  } catch (error) {
    throw createUnavailableError(
      `The daemon cannot start, because its home cannot be written: ${getErrorMessage(error)}. ${START_HINT}`,
    );
  }
}

/**
 * Returns a function that reports whether the process has exited with status 0, as it does when the home is already
 * locked. The function throws if the process failed.
 */
function spawnDaemon(home: Home): () => boolean {
  const logFd = openLog(home);
  const logOffset = fstatSync(logFd).size;
  const [program, ...args] = getServeCommand(home);
  const child = spawn(program, [...args, 'serve', '--background'], {
    cwd: '/',
    detached: true,
    stdio: ['ignore', logFd, logFd],
    env: { ...MALLOC_ENVIRONMENT, ...process.env, HEED_HOME: home.directory },
  });
  closeSync(logFd);
  let spawnError: Error | undefined;
  child.on('error', (error) => (spawnError = error)).unref();
  return () => {
    if (spawnError)
      throw createUnavailableError(`The daemon could not start: ${spawnError.message}. Is Heed still installed?`);
    if (!child.exitCode && !child.signalCode) return child.exitCode === 0;
    const lastLogLine = readFileSync(home.getPath('daemon.log'))
      .subarray(logOffset)
      .toString()
      .trim()
      .split('\n')
      .at(-1);
    const fallback = `It ended with ${child.signalCode ?? `status ${child.exitCode}`} and logged nothing. Check that the disk of ${home.directory} is not full.`;
    const message = `The daemon could not start. ${lastLogLine?.replace(/^heed: /, '') || fallback}`;
    // A running daemon reports a database outage as `internal` too, and waits retry that code.
    throw child.exitCode === STORE_OUTAGE_EXIT_CODE
      ? new Refusal('internal', message)
      : createUnavailableError(message);
  };
}

/** Returns undefined if another client is starting the daemon. */
async function tryAcquireStartLock(home: Home): Promise<Disposable | undefined> {
  const { tryAcquireLock } = await import('../core/file-lock.ts');
  try {
    home.create();
    return tryAcquireLock(home.getPath('start.lock'), 0);
  } catch {
    // The lock only saves work, and the start reports why the home is unusable.
    return new DisposableStack();
  }
}

/** Records the result while it holds the start lock, so that the next holder sees it. */
async function startDaemon(home: Home, options: StartOptions): Promise<DaemonInfo> {
  using resources = new DisposableStack();
  const info = await waitForStart(home, options, resources).catch((error: unknown) => {
    if (error instanceof Refusal) recordStartResult(home, { hasFailed: true });
    throw error;
  });
  if (!info) throw createUnavailableError(`The daemon could not start. See ${home.getPath('daemon.log')}.`);
  recordStartResult(home, { hasFailed: false });
  return info;
}

/** Adds the start lock to `resources`. Returns undefined if it backs off. */
async function waitForStart(
  home: Home,
  { signal, backsOff }: StartOptions,
  resources: DisposableStack,
): Promise<DaemonInfo | undefined> {
  const startedAt = performance.now();
  let maySpawn = false;
  let hasExited: (() => boolean) | undefined;
  let spawnedAt = 0;
  while (performance.now() < startedAt + START_TIMEOUT_MS) {
    maySpawn ||=
      resources.use(await tryAcquireStartLock(home)) !== undefined ||
      performance.now() > startedAt + START_LOCK_TIMEOUT_MS;
    // Probed after the lock is acquired, because its previous holder has usually started the daemon.
    const probe = await probeDaemon(home, signal);
    if (probe && !probe.timeoutError) return probe.info;
    if (backsOff && !hasExited && hasStartFailedRecently(home)) return undefined;
    // A child exits at once if daemon.lock is held, which may be by a daemon that is shutting down.
    if (maySpawn && (!hasExited || (hasExited() && performance.now() > spawnedAt + RESPAWN_DELAY_MS))) {
      hasExited = spawnDaemon(home);
      spawnedAt = performance.now();
    }
    await sleep(POLL_INTERVAL_MS, undefined, { signal });
  }
  throw createUnavailableError(
    `The daemon did not respond within ${START_TIMEOUT_MS / 1000} s. See ${home.getPath('daemon.log')}.`,
  );
}
