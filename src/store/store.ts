import type { Compilable, CompiledQuery, QueryCreator } from 'kysely';
import type { Schema } from './schema.ts';
import type { Signal, Signals, SignalName } from './signals.ts';

/** The id of a SQLite store's only daemon, which it keeps when the store moves to PostgreSQL. */
export const FIRST_DAEMON_ID = 'daemon_first';

export interface Reader extends Pick<QueryCreator<Schema>, 'selectFrom' | 'selectNoFrom'> {
  /** The current daemon's id. It is stable across restarts, and also identifies the daemon's host. */
  daemonId: string;
  /** Compiles `build()` once per `key`, and executes it with the result of `bindParameters`. See `prepareQuery`. */
  executeCached<Row>(
    key: unknown,
    build: () => Compilable<Row>,
    bindParameters: (compiledParameters: CompiledQuery['parameters']) => unknown[],
  ): Promise<Row[]>;
}

export interface Tx extends Reader, Pick<QueryCreator<Schema>, 'insertInto' | 'updateTable' | 'deleteFrom'> {
  /** Runs `callback` once this transaction is durable, and never if it rolls back. */
  afterCommit(callback: () => void): void;
  /** Emits `signal` on every daemon, including this one, after the commit. */
  signal(...signal: Signal): void;
  /** Emits `signal` only on peers, for a change that this daemon has already handled. */
  signalPeers(...signal: Signal): void;
  /** Locks `watchIds` until commit. Read them afterwards: a query that waits for a lock can join stale rows. */
  lockWatches(watchIds: string[]): Promise<void>;
  /**
   * If `work` rejects, discards its writes, callbacks and signals, and the transaction continues. This call itself
   * rejects only if the transaction cannot continue.
   */
  tryInSavepoint<T>(work: () => Promise<T>): Promise<PromiseSettledResult<T>>;
}

/** The daemons that share a store, as of this daemon's last heartbeat. */
export interface Cluster {
  readonly daemonId: string;
  /** Sorted ids of the daemons with unexpired leases. */
  readonly liveDaemonIds: readonly string[];
  /** The database's clock minus this host's clock. */
  readonly clockOffsetMs: number;
}

export interface WriteOptions {
  /** The write may overlap other `concurrent` writes, and must lock the watches that it changes. */
  concurrent?: boolean;
  /** SQLite may skip the fsync. A power failure then loses the write, unless a durable write has followed it. */
  skipsSync?: boolean;
}

/** `work` must await only its own queries, since other callers are queued behind it. */
export interface Store {
  readonly cluster: Cluster;
  read<T>(work: (db: Reader) => Promise<T>): Promise<T>;
  /** Atomic, serialized across all daemons, and durable when it resolves, unless `options` say otherwise. */
  write<T>(work: (tx: Tx) => Promise<T>, options?: WriteOptions): Promise<T>;
  on<T extends SignalName>(name: T, listener: (...args: Signals[T]) => void): void;
  close(): Promise<void>;
}
