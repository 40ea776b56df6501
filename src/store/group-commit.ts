import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { Kysely } from 'kysely';
import type { Schema } from './schema.ts';
import { SignalEmitter, type Signals, type SignalName } from './signals.ts';
import { FIRST_DAEMON_ID, type Reader, type Store, type Cluster, type Tx, type WriteOptions } from './store.ts';
import {
  createStoreReader,
  createTx,
  type PostCommitActions,
  type PostCommitCallback,
  type CompiledQueryCache,
  type ClusterCoordinator,
} from './transaction.ts';

interface QueuedWrite extends WriteOptions {
  /** Executes the write, and returns the callback that resolves its caller's promise. */
  run(tx: Tx): Promise<PostCommitCallback>;
  reject(error: unknown): void;
}

interface StoreConnections {
  writer: Kysely<Schema>;
  /** Defaults to `writer`. */
  readerPool?: Kysely<Schema>;
  /** Present if daemons share the database. */
  coordinator?: ClusterCoordinator;
  /** Sets whether `writer` syncs its next commit. */
  setSync?: (shouldSync: boolean) => void;
}

const createSingleNodeCoordinator = (): ClusterCoordinator => ({
  cluster: { daemonId: FIRST_DAEMON_ID, liveDaemonIds: [FIRST_DAEMON_ID], clockOffsetMs: 0 },
  emitter: new SignalEmitter(),
  acquireWriteLock: () => Promise.resolve(),
  broadcast: () => Promise.resolve(),
  leaveCluster: () => Promise.resolve(),
});

/** Commits all queued writes in one transaction, and therefore with one fsync. */
export class GroupCommitStore implements Store {
  readonly cluster: Cluster;
  readonly #writer: Kysely<Schema>;
  readonly #readerPool: Kysely<Schema>;
  readonly #reader: Reader;
  readonly #coordinator: ClusterCoordinator;
  readonly #isShared: boolean;
  readonly #setSync: StoreConnections['setSync'];
  readonly #queryCache: CompiledQueryCache = new Map();
  #queuedWrites: QueuedWrite[] = [];
  #lastFlush: Promise<void> = Promise.resolve();

  constructor({ writer, readerPool = writer, coordinator, setSync }: StoreConnections) {
    this.#setSync = setSync;
    this.#writer = writer;
    this.#readerPool = readerPool;
    this.#coordinator = coordinator ?? createSingleNodeCoordinator();
    this.#isShared = coordinator !== undefined;
    this.cluster = this.#coordinator.cluster;
    this.#reader = createStoreReader(readerPool, this.cluster.daemonId, this.#queryCache);
  }

  read<T>(work: (db: Reader) => Promise<T>): Promise<T> {
    return work(this.#reader);
  }

  write<T>(work: (tx: Tx) => Promise<T>, options?: WriteOptions): Promise<T> {
    return new Promise((resolve, reject) => {
      const run = (tx: Tx) => work(tx).then((result) => () => resolve(result));
      this.#queuedWrites.push({ run, reject, ...options });
      if (this.#queuedWrites.length === 1)
        this.#lastFlush = this.#lastFlush.then(yieldToEventLoop).then(() => this.#flush());
    });
  }

  on<T extends SignalName>(name: T, listener: (...args: Signals[T]) => void): void {
    this.#coordinator.emitter.on(name, listener);
  }

  async close(): Promise<void> {
    await this.#lastFlush;
    for (const db of new Set([this.#writer, this.#readerPool])) await db.destroy();
    await this.#coordinator.leaveCluster();
  }

  async #flush(): Promise<void> {
    const coordinator = this.#coordinator;
    const group = this.#queuedWrites;
    this.#queuedWrites = [];
    const concurrent = group.every((write) => write.concurrent);
    const postCommit: PostCommitActions = { callbacks: [], signals: [], hasChanges: false };
    // After a full disk or a lost connection the rollback also fails, and its error would mask the first error.
    let firstError: unknown;
    let mayHaveCommitted = false;
    const recordAndRethrow = (error: unknown): never => {
      firstError ??= error;
      throw firstError;
    };
    try {
      this.#setSync?.(!group.every((write) => write.skipsSync));
      await this.#writer.transaction().execute(async (transaction) => {
        await coordinator.acquireWriteLock(transaction, concurrent).catch(recordAndRethrow);
        const tx = createTx(transaction, coordinator, this.#queryCache, postCommit, concurrent && this.#isShared);
        for (const write of group) {
          const pendingCallback = group.length === 1 ? write.run(tx) : runInSavepoint(write, tx);
          postCommit.callbacks.push(await pendingCallback.catch(recordAndRethrow));
        }
        if (postCommit.hasChanges) tx.signal('changed');
        await coordinator.broadcast(transaction, postCommit.signals).catch(recordAndRethrow);
        mayHaveCommitted = this.#isShared;
      });
    } catch (error) {
      for (const write of group) write.reject(firstError ?? error);
      if (mayHaveCommitted) coordinator.emitter.emit(['resync']);
      return;
    }
    for (const callback of postCommit.callbacks) callback();
  }
}

/** Isolates `write`, so that its failure does not roll back the other writes in its group. */
async function runInSavepoint(write: QueuedWrite, tx: Tx): Promise<PostCommitCallback> {
  const result = await tx.tryInSavepoint(() => write.run(tx));
  return result.status === 'fulfilled' ? result.value : () => write.reject(result.reason);
}
