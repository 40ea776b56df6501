import { sql, type Compilable, type CompiledQuery, type Kysely, type Transaction } from 'kysely';
import { prepareQuery, UNUSED_RESULT_PREFIX } from './prepared.ts';
import type { Schema } from './schema.ts';
import type { SignalEmitter, Signal } from './signals.ts';
import type { Reader, Cluster, Tx } from './store.ts';

export type PostCommitCallback = () => void;

/** Coordinates the daemons that share a database. */
export interface ClusterCoordinator {
  cluster: Cluster;
  emitter: SignalEmitter;
  /** Waits until the transaction may write. */
  acquireWriteLock(db: Transaction<Schema>, concurrent: boolean): Promise<unknown>;
  /** Sends `signals` to peers when the transaction commits. */
  broadcast(db: Transaction<Schema>, signals: Signal[]): Promise<unknown>;
  leaveCluster(): Promise<void>;
}

/** Actions that a transaction defers until it has committed. */
export interface PostCommitActions {
  callbacks: PostCommitCallback[];
  signals: Signal[];
  hasChanges: boolean;
}

/** Locks in `flow_id` order, to prevent deadlocks between daemons. */
const lockScheduleRows = prepareQuery((db, { watchIds }: { watchIds: string[] }) => {
  const lockedRows = db.selectFrom('watch_schedules').select('flow_id').where('flow_id', 'in', watchIds);
  const query = db
    .selectFrom(lockedRows.orderBy('flow_id').forUpdate().as('locked'))
    .select((eb) => eb.fn.countAll().as('count'));
  return { compile: () => markResultUnused(query.compile()) };
});

const markResultUnused = (query: CompiledQuery): CompiledQuery => ({ ...query, sql: UNUSED_RESULT_PREFIX + query.sql });

/** `executeCached` returns only rows, so a write without `returning` has no result. */
function compileQuery(builder: Compilable): CompiledQuery {
  const compiled = builder.compile();
  return compiled.query.kind === 'SelectQueryNode' || 'returning' in compiled.query
    ? compiled
    : markResultUnused(compiled);
}

export type CompiledQueryCache = Map<unknown, CompiledQuery>;

export function createStoreReader(
  db: Kysely<Schema>,
  daemonId: string,
  queryCache: CompiledQueryCache,
  postCommit?: PostCommitActions,
): Reader {
  return {
    daemonId,
    selectFrom: db.selectFrom.bind(db),
    selectNoFrom: db.selectNoFrom.bind(db),
    async executeCached(key, build, bindParameters) {
      const {
        sql: text,
        query,
        queryId,
        parameters,
      } = queryCache.getOrInsertComputed(key, () => compileQuery(build()));
      if (postCommit && query.kind !== 'SelectQueryNode') postCommit.hasChanges = true;
      return (await db.executeQuery<never>({ sql: text, query, queryId, parameters: bindParameters(parameters) })).rows;
    },
  };
}

export function createTx(
  db: Transaction<Schema>,
  { cluster, emitter }: ClusterCoordinator,
  queryCache: CompiledQueryCache,
  postCommit: PostCommitActions,
  needsLocks: boolean,
): Tx {
  const trackChanges = <CreateBuilder extends (table: never) => unknown>(createBuilder: CreateBuilder): CreateBuilder =>
    ((table: never) => {
      postCommit.hasChanges = true;
      return createBuilder(table);
    }) as CreateBuilder;
  const reader = createStoreReader(db, cluster.daemonId, queryCache, postCommit);
  return {
    ...reader,
    insertInto: trackChanges(db.insertInto.bind(db)),
    updateTable: trackChanges(db.updateTable.bind(db)),
    deleteFrom: trackChanges(db.deleteFrom.bind(db)),
    afterCommit: (callback) => void postCommit.callbacks.push(callback),
    signalPeers: (...signal) => void postCommit.signals.push(signal),
    signal(...signal) {
      postCommit.signals.push(signal);
      postCommit.callbacks.push(() => emitter.emit(signal));
    },
    async lockWatches(watchIds) {
      if (needsLocks) await lockScheduleRows(reader, { watchIds });
    },
    async tryInSavepoint(work) {
      const callbackCount = postCommit.callbacks.length;
      const signalCount = postCommit.signals.length;
      await sql`savepoint one_write`.execute(db);
      const releaseSavepoint = () => sql`release one_write`.execute(db);
      try {
        const value = await work();
        // This also reports the error of a pipelined statement.
        await releaseSavepoint();
        return { status: 'fulfilled', value };
      } catch (reason) {
        await sql`rollback to one_write`.execute(db).catch(() => Promise.reject(reason));
        postCommit.callbacks.length = callbackCount;
        postCommit.signals.length = signalCount;
        await releaseSavepoint();
        return { status: 'rejected', reason };
      }
    },
  };
}
