// Node.js reports a child that a real-time signal killed as having exited 0. Linux shows the real status in /proc until
// the child is reaped, so a worker thread starts the child and delays reaping it until that status has been read.
import { spawn, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Worker } from 'node:worker_threads';
import type { CommandResult } from '../../../contract/command.ts';
import { getBuiltFilePath } from '../../../core/installation.ts';
import { HAS_PROCFS, readStatFile } from '../../../core/process-info.ts';
import { findProcess, readPidNamespace } from '../../../core/process-table.ts';

/** The index of `exit_code` among the fields that follow the name in /proc/PID/stat. */
const WAIT_STATUS_INDEX = 49;
const SIGNAL_MASK = 0x7f;

type ExitStatus = Pick<CommandResult, 'status' | 'signal'>;
type CommandOptions = Pick<SpawnOptions, 'cwd' | 'env' | 'detached'> & { stdio: ('ignore' | number)[] };

export interface SpawnedCommand {
  pid: number | undefined;
  exit: Promise<ExitStatus>;
}

export interface SpawnRequest {
  program: string;
  args: string[];
  options: CommandOptions;
  /** Becomes 1 when the worker may reap the child. */
  reapFlag: Int32Array;
}

export interface SpawnReply {
  pid?: number;
  exit?: ExitStatus;
  error?: { message: string; code: string | undefined };
}

/** Read once, because a repeated command can outlive the installation that started it. */
let workerSource: string | undefined;

/** Waits until the child `pid` is a zombie. Returns the signal that killed it, or 0 if none did or /proc hides it. */
async function waitForFatalSignal(pid: number): Promise<number> {
  await new Promise<void>((resolve) => {
    function resolveIfExited(): void {
      if (findProcess(pid)) return;
      process.off('SIGCHLD', resolveIfExited);
      resolve();
    }
    process.on('SIGCHLD', resolveIfExited);
    resolveIfExited();
  });
  return Number(readStatFile(`/proc/${pid}/stat`)?.fields[WAIT_STATUS_INDEX]) & SIGNAL_MASK;
}

async function spawnInWorker(program: string, args: string[], options: CommandOptions): Promise<SpawnedCommand> {
  const reapFlag = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
  const workerData: SpawnRequest = { program, args, options: { env: { ...process.env }, ...options }, reapFlag };
  workerSource ??= readFileSync(getBuiltFilePath('spawn-worker.cjs'), 'utf8');
  const worker = new Worker(workerSource, { eval: true, workerData, env: {}, execArgv: [] });

  async function readReply(): Promise<SpawnReply> {
    const [reply] = (await once(worker, 'message')) as [SpawnReply];
    if (reply.error) throw Object.assign(new Error(reply.error.message), { code: reply.error.code });
    return reply;
  }

  async function waitForExit(pid: number): Promise<ExitStatus> {
    const signalNumber = await waitForFatalSignal(pid).finally(() => {
      Atomics.store(reapFlag, 0, 1);
      Atomics.notify(reapFlag, 0);
    });
    const { exit = { status: null, signal: null } } = await readReply();
    return signalNumber !== 0 && exit.status === 0 ? { status: null, signal: `SIG${signalNumber}` } : exit;
  }

  const { pid = 0 } = await readReply();
  return { pid, exit: waitForExit(pid) };
}

/** Starts a program, or rejects with the error of `spawn`. A signal that has no name is reported by number, as in `SIG34`. */
export async function spawnCommand(program: string, args: string[], options: CommandOptions): Promise<SpawnedCommand> {
  if (HAS_PROCFS && readPidNamespace()) return spawnInWorker(program, args, options);
  const child = spawn(program, args, options);
  await once(child, 'spawn');
  const exit = once(child, 'exit').then(() => ({ status: child.exitCode, signal: child.signalCode }));
  return { pid: child.pid, exit };
}
