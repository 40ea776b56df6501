import { readFileSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection } from '../../../client/connection.ts';
import type { CommandProcesses, CommandResult, StopReason } from '../../../contract/command.ts';
import { systemClock } from '../../../core/clock.ts';
import { getLogLockPath } from '../../../core/command-logs.ts';
import { DeadlineTimer } from '../../../core/deadline-timer.ts';
import { getErrorMessage, skipIfFileMissing } from '../../../core/errors.ts';
import { tryAcquireLock } from '../../../core/file-lock.ts';
import { findProcess, isPinnedProcessRunning, readPidNamespace } from '../../../core/process-table.ts';
import { interceptStopSignals } from '../../stop-signals.ts';
import { CommandLog } from './command-log.ts';
import { DaemonLink } from './daemon-link.ts';
import { describeResult } from './describe-execution.ts';
import { describeSpawnError, isSpawnFailureStatus, parseInvocation } from './invocation.ts';
import { describePreloadError, enableLineBuffering } from './line-buffering.ts';
import { openFifo, OutputPipe, type PipeDescriptors } from './output-pipe.ts';
import { OutputSummary } from './output-summary.ts';
import { pinProcess, terminateGroup, waitForGroupExit } from './process-group.ts';
import { spawnCommand } from './spawn-command.ts';
import { INHERITED_DESCRIPTORS, Standby, takeCheckpoint } from './standby.ts';
import type { SupervisorCheckpoint, SupervisorSpec } from './supervisor-state.ts';

const ADOPTED_POLL_INTERVAL_MS = 250;

type ExitStatus = NonNullable<SupervisorCheckpoint['exitStatus']>;

export interface SupervisorOptions {
  /** This process shares its process group with the caller's shell, so the command needs a group of its own. */
  isForeground: boolean;
  /** Called once the command has been started and a signal to this process would end it. */
  onStarted?: () => void;
}

/** Runs the command of `heed exec`, copies its output to the log, ends it on request and reports its result. */
export class Supervisor {
  readonly #spec: SupervisorSpec;
  readonly #argv: string[];
  readonly #options: SupervisorOptions;
  readonly #link: DaemonLink;
  readonly #retryController = new AbortController();
  #state: SupervisorCheckpoint = { attemptCount: 0, command: null };
  #summary = new OutputSummary();
  #standby: Standby | undefined;
  #groupId: number | undefined;
  #lastAttempt: string | undefined;
  #startup: Promise<unknown> | undefined;
  #termination: Promise<unknown> | undefined;
  #result: CommandResult | undefined;

  constructor(connection: Connection, spec: SupervisorSpec, argv: string[], options: SupervisorOptions) {
    this.#spec = spec;
    this.#argv = argv;
    this.#options = options;
    this.#link = new DaemonLink(connection, spec, (reason) => this.#stop(reason));
  }

  async run(): Promise<CommandResult> {
    const { logPath, killAt = Infinity } = this.#spec;
    const checkpoint = takeCheckpoint();
    const lock = tryAcquireLock(getLogLockPath(logPath));
    const log = new CommandLog(logPath, () => this.#link.flushWatches());
    if (checkpoint) {
      this.#state = checkpoint;
      this.#summary.append(skipIfFileMissing(() => readFileSync(logPath)) ?? Buffer.alloc(0));
    }
    const descriptors = checkpoint ? INHERITED_DESCRIPTORS : openFifo(dirname(logPath));
    const pipe = new OutputPipe(descriptors, (chunk) => {
      this.#summary.append(chunk);
      return log.append(chunk);
    });
    // The deadline and the handlers remain while a background child outlives the command, so that they end it too.
    using deadlineTimer = new DeadlineTimer(systemClock, () => this.#stop('timed_out'));
    deadlineTimer.scheduleNoLaterThan(killAt);
    using signalListener = interceptStopSignals((signal) => this.#stop('killed', signal));
    try {
      return await this.#runAndReport(pipe, descriptors);
    } finally {
      void this.#termination?.then(() => signalListener[Symbol.dispose]());
      pipe.closeWriters();
      await pipe.closed;
      // A child with redirected output is otherwise left with no recorded process by which `heed kill` finds it.
      if (!this.#options.isForeground && this.#groupId !== undefined)
        await waitForGroupExit(this.#groupId, this.#listOwnPids());
      lock?.[Symbol.dispose]();
      rmSync(getLogLockPath(logPath), { force: true });
    }
  }

  async #runAndReport(pipe: OutputPipe, descriptors: PipeDescriptors): Promise<CommandResult> {
    using resources = new DisposableStack();
    resources.use(this.#link);
    if (!this.#options.isForeground) {
      // A replacement is a member of the first supervisor's group.
      this.#groupId = (readPidNamespace() && findProcess(process.pid)?.processGroup) || process.pid;
      this.#standby = resources.use(new Standby(this.#spec, this.#argv, descriptors, this.#state));
    }

    const exitStatus = await this.#runAttempts(pipe);
    const { stopReason, attemptCount } = this.#state;
    // An attempt that was under way when its watch ended has a result of its own.
    const stop_reason = stopReason === 'watch_ended' && exitStatus.status === 0 ? undefined : stopReason;
    const result = { ...exitStatus, stop_reason, ...(this.#spec.retry && { attempt_count: attemptCount }) };
    this.#result = result;
    await this.#termination;
    await pipe.drain();
    const first_error = this.#summary.formatFirstError();
    const isPreloadSuspect = this.#spec.lineBuffering && exitStatus.status !== 0;
    const remedy = isPreloadSuspect && describePreloadError(`${first_error}\n${this.#summary.formatTail()}`);
    if (remedy) await pipe.writeLine(remedy).then(() => pipe.drain());
    await this.#link
      .finish({ ...result, tail: this.#summary.formatTail(), first_error })
      .catch((error: unknown) =>
        pipe.writeLine(`the result (${describeResult(result)}) could not be reported: ${getErrorMessage(error)}`),
      );
    return result;
  }

  async #runAttempts(pipe: OutputPipe): Promise<ExitStatus> {
    let exitStatus = await (this.#state.attemptCount > 0 ? this.#adoptAttempt() : this.#runAttempt(pipe));
    // Repeating a misspelt program would stay silent until the watch expires.
    while (exitStatus.status !== 0 && !isSpawnFailureStatus(exitStatus.status) && this.#willRetry()) {
      await pipe.drain();
      const heading = `Attempt ${this.#state.attemptCount} ended with ${describeResult(exitStatus)}.`;
      this.#lastAttempt = `${heading}\n${this.#summary.formatTail()}`.trimEnd();
      this.#updateState({});
      await this.#waitForRetry();
      if (!this.#willRetry()) break;
      this.#summary = new OutputSummary();
      exitStatus = await this.#runAttempt(pipe);
    }
    return exitStatus;
  }

  async #runAttempt(pipe: OutputPipe): Promise<ExitStatus> {
    const { isForeground, onStarted } = this.#options;
    // Saved first, so that a replacement never starts a command a second time.
    this.#saveState({ attemptCount: this.#state.attemptCount + 1, command: null, exitStatus: undefined });
    const invocation = parseInvocation(this.#argv, process.env, { isRepeated: this.#spec.retry !== undefined });
    const { program, args, env } = this.#spec.lineBuffering ? enableLineBuffering(invocation) : invocation;
    let exitStatus: ExitStatus;
    try {
      const stdio = ['ignore' as const, pipe.commandFd, pipe.commandFd];
      const startup = spawnCommand(program, args, { env, stdio, detached: isForeground }).then((command) => {
        if (isForeground) this.#groupId = command.pid;
        this.#updateState({ command: pinProcess(command.pid) });
        return command;
      });
      this.#startup = startup;
      const { exit } = await startup;
      if (this.#state.attemptCount === 1) onStarted?.();
      exitStatus = await exit;
    } catch (error) {
      const { message, status } = describeSpawnError(error, invocation.program);
      await pipe.writeLine(message);
      exitStatus = { status, signal: null };
    }
    this.#saveState({ exitStatus });
    return exitStatus;
  }

  /** Waits for the attempt of a supervisor that was killed. Only a parent can read a process's exit status. */
  async #adoptAttempt(): Promise<ExitStatus> {
    const { command, exitStatus, stopReason } = this.#state;
    if (stopReason) this.#stop(stopReason);
    else this.#updateState({});
    if (exitStatus) return exitStatus;
    if (command) while (isPinnedProcessRunning(command)) await sleep(ADOPTED_POLL_INTERVAL_MS);
    return { status: null, signal: null };
  }

  #willRetry(): boolean {
    return this.#spec.retry !== undefined && !this.#retryController.signal.aborted;
  }

  async #waitForRetry(): Promise<void> {
    const { intervalMs = 0, expiresAt = 0 } = this.#spec.retry ?? {};
    await sleep(intervalMs, undefined, { signal: this.#retryController.signal }).catch(() => undefined);
    if (this.#link.isDisconnected && Date.now() >= expiresAt) this.#stop('watch_ended');
  }

  /** The end of the watch only prevents further attempts. Any other `reason` ends the process group. */
  #stop(reason: StopReason, signal: NodeJS.Signals = 'SIGTERM'): void {
    if (this.#termination) return;
    this.#retryController.abort();
    if (reason !== 'watch_ended') this.#termination = this.#terminateCommand(signal);
    if (!this.#result) this.#updateState({ stopReason: reason });
  }

  async #terminateCommand(signal: NodeJS.Signals): Promise<void> {
    // A command that is being started would miss the signal.
    await Promise.allSettled([this.#startup]);
    const groupId = this.#groupId;
    if (groupId === undefined) return;
    // A foreground command leads its group, so after its exit a process with that pid belongs to another group.
    if (this.#options.isForeground && this.#state.exitStatus && pinProcess(groupId)) return;
    await terminateGroup(groupId, signal, this.#listOwnPids());
  }

  #listOwnPids(): number[] {
    return [process.pid, this.#standby?.pid ?? process.pid];
  }

  #saveState(changes: Partial<SupervisorCheckpoint>): void {
    this.#state = { ...this.#state, ...changes };
    this.#standby?.saveCheckpoint(this.#state);
  }

  /** Saves `changes`, and reports the state to the daemon. */
  #updateState(changes: Partial<SupervisorCheckpoint>): void {
    this.#saveState(changes);
    const progress = {
      processes: this.#readProcesses(),
      attempt_count: this.#state.attemptCount,
      will_retry: this.#willRetry(),
      is_stopping: this.#termination !== undefined,
    };
    this.#link.hold({ progress, last_attempt: this.#lastAttempt });
  }

  #readProcesses(): CommandProcesses | null {
    const namespace = readPidNamespace();
    const supervisor = pinProcess(process.pid);
    if (!namespace || !supervisor || this.#groupId === undefined) return null;
    return { namespace, group_id: this.#groupId, supervisor, command: this.#state.command };
  }
}
