import type { DatabaseSync } from 'node:sqlite';
import {
  CompiledQuery,
  SqliteAdapter,
  SqliteDialect,
  SqliteDriver,
  SqliteQueryCompiler,
  type BinaryOperationNode,
  type DatabaseConnection,
  type Dialect,
  type LimitNode,
  type SelectModifierNode,
  type SqliteDatabase,
  type SqliteStatement,
} from 'kysely';
import { LRUCache } from 'lru-cache';
import { RowsParameter } from '../batches.ts';
import { areWritesDisabled, closeWithoutCheckpoint } from './corruption.ts';
import { getInListOperand, QueryPlaceholder } from '../prepared.ts';
import { JSON_LIST_SQL, prepareStatement } from './statement.ts';

/** A deferred transaction that reads and then writes fails at once when another process is writing. */
class ImmediateDriver extends SqliteDriver {
  readonly #connection: DatabaseSync;

  constructor(database: SqliteDatabase, connection: DatabaseSync) {
    super({ database });
    this.#connection = connection;
  }

  /** A commit that fails because the disk is full has already rolled back. */
  override async rollbackTransaction(connection: DatabaseConnection): Promise<void> {
    if (this.#connection.isTransaction) await super.rollbackTransaction(connection);
  }

  override async beginTransaction(connection: DatabaseConnection): Promise<void> {
    await connection.executeQuery(CompiledQuery.raw('begin immediate'));
  }
}

/** Lists up to this length get one parameter per value, so that the planner can estimate the row count. */
const MAX_INLINE_LIST_LENGTH = 2;

class Compiler extends SqliteQueryCompiler {
  /** A write transaction already locks every row, so the row locks that PostgreSQL needs are omitted. */
  protected override visitSelectModifier(node: SelectModifierNode): void {
    if (node.modifier !== 'ForUpdate' && node.modifier !== 'SkipLocked') super.visitSelectModifier(node);
  }

  protected override visitBinaryOperation(node: BinaryOperationNode): void {
    const list = getInListOperand(node);
    if (!list || (Array.isArray(list) && list.length <= MAX_INLINE_LIST_LENGTH))
      return super.visitBinaryOperation(node);
    this.visitNode(node.leftOperand);
    this.append(' ');
    this.visitNode(node.operator);
    this.append(` ${JSON_LIST_SQL}`);
    this.addParameter(list);
  }

  /** SQLite replans a statement whenever a bare `limit` parameter is bound. */
  protected override visitLimit(node: LimitNode): void {
    super.visitLimit(node);
    this.append(' + 0');
  }

  protected override appendValue(value: unknown): void {
    // With `order by`, a bare parameter forces a replan on each call. Constants stay bare to match partial indexes.
    if (value instanceof QueryPlaceholder) this.append('+');
    if (!(value instanceof RowsParameter)) return super.appendValue(value);
    const { columns, usage } = value;
    this.append(
      usage === 'keys'
        ? columns.map((column) => `"${column}" = ?`).join(' and ')
        : `values (${columns.map(() => '?').join()})`,
    );
    this.addParameter(value);
  }
}

/** SQLite supports transactional DDL, which makes a migration atomic across a crash. */
class TransactionalAdapter extends SqliteAdapter {
  override get supportsTransactionalDdl(): boolean {
    return true;
  }
}

export function createSqliteDialect(connection: DatabaseSync): Dialect {
  const statements = new LRUCache<string, SqliteStatement>({
    max: 500,
    maxSize: 512 * 1024,
    sizeCalculation: (_statement, text) => text.length,
    memoMethod: (text) => prepareStatement(connection, text),
  });
  const database: SqliteDatabase = {
    prepare: (text) => statements.memo(text),
    close: () => (areWritesDisabled(connection) ? closeWithoutCheckpoint(connection) : connection.close()),
  };
  return {
    createDriver: () => new ImmediateDriver(database, connection),
    createQueryCompiler: () => new Compiler(),
    createAdapter: () => new TransactionalAdapter(),
    createIntrospector: (db) => new SqliteDialect({ database }).createIntrospector(db),
  };
}
