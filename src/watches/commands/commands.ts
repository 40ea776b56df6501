import type { CommandExecution, StopReason } from '../../contract/command.ts';
import type { CallContext, Input, Reply } from '../../contract/operations/index.ts';
import { Refusal } from '../../contract/refusal.ts';
import { SECOND } from '../../core/duration.ts';
import { fromJson, toJson } from '../../core/json.ts';
import { isPinnedProcessRunning, readPidNamespace } from '../../core/process-table.ts';
import { Waiters } from '../../core/waiters.ts';
import { isWatchLive } from '../../engine/watch-state.ts';
import type { Reader, Tx } from '../../store/store.ts';
import type { WatchDependencies } from '../dependencies.ts';
import { publishCommandEvents, type CommandEventDetails } from './command-events.ts';
import {
  findCommand,
  requireVisibleCommand,
  resolveWorktree,
  toExecution,
  updateCommand,
  type CommandRow,
} from './executions.ts';

const LONG_POLL_TIMEOUT_MS = 50 * SECOND;

/** Timeouts for a supervisor's next long poll: after the previous poll, and after supervisor or daemon startup. */
const RECONNECT_TIMEOUT_MS = 3 * SECOND;
const STARTUP_TIMEOUT_MS = 20 * SECOND;

const getWaiterKey = (agentId: string, commandOrWatchId: string): string => `${agentId} ${commandOrWatchId}`;

/** Whether the command or its supervisor is running. Undefined if their pids are not valid in this process. */
function inspectProcesses({ progress }: CommandRow): { isRunning: boolean; isSupervised: boolean } | undefined {
  const processes = progress && fromJson(progress).processes;
  if (!processes || processes.namespace !== readPidNamespace()) return undefined;
  return {
    isRunning: processes.command !== null && isPinnedProcessRunning(processes.command),
    isSupervised: isPinnedProcessRunning(processes.supervisor),
  };
}

/**
 * Records the executions of `heed exec`, and publishes their lifecycle as `command` events. A supervisor holds a long
 * poll open, which, unlike a process id, proves liveness across containers and reboots. Stop requests are the replies
 * to that poll, so the daemon never signals a process that an agent has named.
 */
export class Commands implements AsyncDisposable {
  readonly #dependencies: WatchDependencies;
  readonly #waiters = new Waiters();
  readonly #timerCancellers = new Set<() => void>();
  #isStopped = false;

  constructor(dependencies: WatchDependencies) {
    this.#dependencies = dependencies;
  }

  start(): Promise<void> {
    const { store, log } = this.#dependencies;
    for (const signal of ['commandFinished', 'commandKillRequested', 'watchSilenced', 'itemDelivered'] as const)
      store.on(signal, (agentId: string, id: string | null) => this.#waiters.wake(getWaiterKey(agentId, id ?? '')));
    store.on('resync', () => {
      this.#waiters.wakeAll();
      this.#startOrphanTimeouts(store.cluster.liveDaemonIds).catch((err: unknown) =>
        log.warn({ err }, 'failed to load running commands'),
      );
    });
    const { liveDaemonIds, daemonId } = store.cluster;
    return this.#startOrphanTimeouts(liveDaemonIds.filter((id) => id !== daemonId));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#isStopped = true;
    for (const cancelTimer of this.#timerCancellers) cancelTimer();
  }

  /** Returns true if an earlier execution of the name is running in the worktree. A repeated call changes nothing. */
  startCommand({ caller }: CallContext, input: Input<'command.start'>): Promise<boolean> {
    const { store, engine, clock } = this.#dependencies;
    const { name, run, log, worktree: root, ...spec } = input;
    return store.write(async (tx) => {
      const worktree = await resolveWorktree(tx, caller.id, root);
      const agentCommands = tx.selectFrom('commands').where('agent_id', '=', caller.id);
      const runningRow = await agentCommands
        .select('run')
        .where((eb) => eb.and({ name, worktree, phase: 'running' }))
        .where('run', '!=', run)
        .executeTakeFirst();
      if (!(await findCommand(tx, caller.id, run))) {
        const lastRow = await agentCommands.select('seq').orderBy('seq', 'desc').limit(1).executeTakeFirst();
        const row: CommandRow = {
          agent_id: caller.id,
          run,
          seq: (lastRow?.seq ?? 0) + 1,
          name,
          worktree,
          log,
          phase: 'running',
          started_at: clock.now(),
          finished_at: null,
          hold_count: 0,
          daemon_id: tx.daemonId,
          kill_requested: 0,
          spec: toJson({ ...spec, session: caller.session }),
          progress: null,
          result: null,
        };
        await tx.insertInto('commands').values(row).execute();
        await publishCommandEvents(tx, engine, row);
        tx.afterCommit(() => this.#startSupervisorTimeout(row, STARTUP_TIMEOUT_MS));
      }
      return runningRow !== undefined;
    });
  }

  /** The supervisor's long poll. It returns early when the command has finished or must stop. */
  async holdCommand({ caller, signal }: CallContext, input: Input<'command.hold'>): Promise<Reply<'command.hold'>> {
    const { store } = this.#dependencies;
    const row = await store.write((tx) => this.#recordHold(tx, caller.id, input));
    if (!row) return { current: false, stop_reason: null };
    try {
      const { retry_flow_id = row.run } = fromJson(row.spec);
      using commandWait = this.#waiters.start(getWaiterKey(caller.id, row.run), LONG_POLL_TIMEOUT_MS, signal());
      using watchWait = this.#waiters.start(getWaiterKey(caller.id, retry_flow_id), LONG_POLL_TIMEOUT_MS, signal());
      const acceptsStop = input.progress?.is_stopping === false;
      const stop_reason = acceptsStop ? await store.read((db) => this.#findStopReason(db, row, input)) : null;
      // After a wake-up, the supervisor's next poll finds the reason.
      if (!stop_reason) await Promise.race([commandWait.done, watchWait.done]);
      return { current: true, stop_reason };
    } finally {
      this.#startSupervisorTimeout(row, RECONNECT_TIMEOUT_MS);
    }
  }

  /** Returns false if the execution is unknown or has a result. One that had vanished gets its real result. */
  finishCommand(agentId: string, input: Input<'command.finish'>): Promise<boolean> {
    const { name: _name, run, tail, first_error, ...result } = input;
    return this.#dependencies.store.write(async (tx) => {
      const row = await findCommand(tx, agentId, run);
      if (!row || row.phase === 'exited') return false;
      await this.#recordEnd(tx, row, { phase: 'exited', result: toJson(result) }, { tail, first_error });
      return true;
    });
  }

  /** Waits up to `wait_ms` for the execution to end. */
  async getCommand({ caller, signal }: CallContext, input: Input<'command.get'>): Promise<CommandExecution> {
    const loadRow = () => this.#dependencies.store.read((db) => requireVisibleCommand(db, caller, input));
    using wait = this.#waiters.start(getWaiterKey(input.agent_id ?? caller.id, input.run), input.wait_ms, signal());
    const row = await loadRow();
    if (row.phase !== 'running' || input.wait_ms === 0) return toExecution(row);
    await wait.done;
    return toExecution(await loadRow());
  }

  async requestKill(tx: Tx, row: CommandRow): Promise<void> {
    if (row.worktree === null)
      throw new Refusal(
        'state_conflict',
        `Heed 0.1.0 started ${row.run}, and its supervisor takes no kill requests. Signal the process group whose id heed exec printed as "pid".`,
      );
    await updateCommand(tx, row, { kill_requested: 1 });
    tx.signal('commandKillRequested', row.agent_id, row.run);
  }

  /** Returns undefined if the execution is unknown or has exited. One that had vanished is running again. */
  async #recordHold(tx: Tx, agentId: string, input: Input<'command.hold'>): Promise<CommandRow | undefined> {
    const previousRow = await findCommand(tx, agentId, input.run);
    if (!previousRow || previousRow.phase === 'exited') return undefined;
    const row = await updateCommand(tx, previousRow, {
      phase: 'running',
      finished_at: null,
      hold_count: previousRow.hold_count + 1,
      daemon_id: tx.daemonId,
      ...(input.progress && { progress: toJson(input.progress) }),
      ...(input.last_attempt && { spec: toJson({ ...fromJson(previousRow.spec), last_attempt: input.last_attempt }) }),
    });
    if (previousRow.phase === 'vanished') await publishCommandEvents(tx, this.#dependencies.engine, row);
    return row;
  }

  async #findStopReason(db: Reader, row: CommandRow, input: Input<'command.hold'>): Promise<StopReason | null> {
    if ((await findCommand(db, row.agent_id, row.run))?.kill_requested) return 'killed';
    const { retry_flow_id } = fromJson(row.spec);
    if (retry_flow_id === undefined || !input.progress?.will_retry) return null;
    const watch = await db
      .selectFrom('watches')
      .select(['phase', 'expires_at'])
      .where((eb) => eb.and({ flow_id: retry_flow_id, agent_id: row.agent_id }))
      .executeTakeFirst();
    return watch && isWatchLive(watch, this.#dependencies.clock.now()) ? null : 'watch_ended';
  }

  async #recordEnd(tx: Tx, row: CommandRow, changes: Partial<CommandRow>, details: CommandEventDetails): Promise<void> {
    const { engine, clock } = this.#dependencies;
    const endedRow = await updateCommand(tx, row, { ...changes, finished_at: clock.now() });
    await publishCommandEvents(tx, engine, endedRow, details);
    tx.signal('commandFinished', row.agent_id, row.run);
  }

  /** Starts a timeout for each command whose supervisor last polled a daemon outside `connectedDaemonIds`. */
  async #startOrphanTimeouts(connectedDaemonIds: readonly string[]): Promise<void> {
    const rows = await this.#dependencies.store.read((db) =>
      db.selectFrom('commands').selectAll().where('phase', '=', 'running').execute(),
    );
    for (const row of rows)
      if (!connectedDaemonIds.includes(row.daemon_id)) this.#startSupervisorTimeout(row, STARTUP_TIMEOUT_MS);
  }

  #startSupervisorTimeout(row: CommandRow, timeoutMs: number): void {
    if (this.#isStopped) return;
    const { store, clock, log } = this.#dependencies;
    const deadline = clock.now() + timeoutMs;
    const cancelTimer = clock.setTimer(deadline, () => {
      this.#timerCancellers.delete(cancelTimer);
      if (clock.now() < deadline) return this.#startSupervisorTimeout(row, timeoutMs);
      store
        .write((tx) => this.#handleSupervisorTimeout(tx, row, timeoutMs))
        .catch((err: unknown) => {
          log.error({ err }, 'failed to publish the vanished event of a command; retrying');
          // The failure would also have blocked the supervisor's poll, so use the longer timeout.
          this.#startSupervisorTimeout(row, STARTUP_TIMEOUT_MS);
        });
    });
    this.#timerCancellers.add(cancelTimer);
  }

  /** Reports the command as vanished, unless its supervisor has polled any daemon since `polledRow` was read. */
  async #handleSupervisorTimeout(tx: Tx, polledRow: CommandRow, timeoutMs: number): Promise<void> {
    const row = await findCommand(tx, polledRow.agent_id, polledRow.run);
    if (row?.phase !== 'running' || row.hold_count !== polledRow.hold_count) return;
    const state = inspectProcesses(row);
    // A replacement supervisor may be starting, or the supervisor may be about to read a new token.
    if ((state?.isRunning || state?.isSupervised) && timeoutMs < STARTUP_TIMEOUT_MS)
      return tx.afterCommit(() => this.#startSupervisorTimeout(row, STARTUP_TIMEOUT_MS));
    await this.#recordEnd(tx, row, { phase: 'vanished' }, { is_running: state?.isRunning });
  }
}
