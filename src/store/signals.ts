import type { Cancellation } from '../contract/journal.ts';

/** Messages between components, on any daemon. A signal is small, and may be lost: see `resync`. */
export interface Signals {
  /** Signals may have been lost, or a daemon has left the cluster. Listeners must reread the store. */
  resync: [];
  /** Emitted about once per second while the daemon has peers. */
  heartbeat: [];
  /** A commit changed something. */
  changed: [];
  itemDelivered: [agentId: string, watchId: string | null];
  /** The session's hooks may have something to deliver. Null stands for every session. */
  sessionChanged: [agentId: string, session: string | null];
  /** The watch will deliver no more items. */
  watchSilenced: [agentId: string, watchId: string];
  waiterStarted: [agentId: string, session: string, waiterId: number];
  checkDue: [timeMs: number];
  /** Asks `daemonId` to check the watch. */
  checkRequested: [daemonId: string, watchId: string, reason: 'due' | 'change' | 'manual', isHint: boolean];
  /** The inputs of the watch's last check must no longer be monitored for changes. */
  monitoringStopped: [watchId: string];
  checkCancelled: [checkNumber: number, cancellation: Cancellation];
  commandFinished: [agentId: string, commandId: string];
  commandKillRequested: [agentId: string, commandId: string];
  runChanged: [runId: string];
  /** Asks `daemonId`, whose host has the run's worktree, to read it. */
  worktreeReadRequested: [daemonId: string, runId: string];
  /** A procedure was added or deleted, or has another latest version. */
  proceduresChanged: [];
  mirrorOutdated: [vaultId: string, procedureId: string, ownerId: string, previousPath: string | null];
  notificationQueued: [];
  notificationError: [error: string | null];
  secretsChanged: [];
  /** A project or an allowed path has changed. */
  boundsChanged: [];
  projectMoved: [];
  tokenRevoked: [];
  setupCompleted: [];
  compactionRequested: [];
}

export type SignalName = keyof Signals;
export type Signal = { [T in SignalName]: [T, ...Signals[T]] }[SignalName];

export class SignalEmitter {
  readonly #listenersByName = new Map<SignalName, ((...args: never) => void)[]>();

  on<T extends SignalName>(name: T, listener: (...args: Signals[T]) => void): void {
    this.#listenersByName.set(name, [...(this.#listenersByName.get(name) ?? []), listener]);
  }

  emit([name, ...args]: Signal): void {
    for (const listener of this.#listenersByName.get(name) ?? []) listener(...(args as never));
  }
}
