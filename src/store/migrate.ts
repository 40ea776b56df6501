import { sql, type Kysely } from 'kysely';
import { Migrator, type Migration } from 'kysely/migration';
import { getErrorMessage } from '../core/errors.ts';
import { initial } from './migrations/0001-initial.ts';
import { addProjects } from './migrations/0002-projects.ts';
import { createRemovedPrincipalsMigration } from './migrations/0003-removed-principals.ts';
import { renameTablesAndColumns } from './migrations/0004-standard-names.ts';
import { addDeliveryColumns } from './migrations/0005-delivery.ts';
import { addCommandExecutions } from './migrations/0006-command-executions.ts';
import { addWatchSets } from './migrations/0007-watch-sets.ts';
import { addCheckInputs } from './migrations/0008-check-inputs.ts';
import { addCaptureColumns } from './migrations/0009-capture.ts';
import { addVersionAuthors } from './migrations/0010-version-authors.ts';
import { addWatchOutcomes } from './migrations/0011-watch-outcomes.ts';
import { addTasks } from './migrations/0012-tasks.ts';
import { addSubscriberWorktrees } from './migrations/0013-subscriber-worktrees.ts';
import { addSnapshotCache } from './migrations/0014-snapshot-cache.ts';
import type { Schema } from './schema.ts';

/** The DDL fragments that differ between databases. */
export interface DialectWords {
  serialKey: string;
  /** Suffix for a table of small rows that is accessed only by its primary key. */
  keyedTable: string;
  /** Suffix for a text column that is searched by prefix. */
  byteOrder: string;
}

export const SQLITE_DIALECT_SQL: DialectWords = {
  serialKey: 'integer primary key',
  keyedTable: 'without rowid',
  byteOrder: '',
};
export const POSTGRES_DIALECT_SQL: DialectWords = {
  serialKey: 'bigint generated always as identity primary key',
  keyedTable: '',
  byteOrder: 'collate "C"',
};

const MIGRATIONS: Record<string, (dialectSql: DialectWords) => string[]> = {
  '0001-initial': initial,
  '0002-projects': addProjects,
  '0003-removed-principals': createRemovedPrincipalsMigration,
  '0004-standard-names': renameTablesAndColumns,
  '0005-delivery': addDeliveryColumns,
  '0006-command-executions': addCommandExecutions,
  '0007-watch-sets': addWatchSets,
  '0008-check-inputs': addCheckInputs,
  '0009-capture': addCaptureColumns,
  '0010-version-authors': addVersionAuthors,
  '0011-watch-outcomes': addWatchOutcomes,
  '0012-tasks': addTasks,
  '0013-subscriber-worktrees': addSubscriberWorktrees,
  '0014-snapshot-cache': addSnapshotCache,
};

/** Applies pending migrations in one transaction. Throws if a later release has migrated the store. */
export async function migrateToLatest(db: Kysely<Schema>, dialectSql: DialectWords): Promise<void> {
  const migrations: Record<string, Migration> = {};
  for (const [name, buildStatements] of Object.entries(MIGRATIONS)) {
    migrations[name] = {
      async up(tx) {
        for (const statement of buildStatements(dialectSql)) await sql.raw(statement).execute(tx);
      },
    };
  }
  const migrator = new Migrator({ db, provider: { getMigrations: () => Promise.resolve(migrations) } });
  const { error } = await migrator.migrateToLatest();
  if (error === undefined) return;
  const applied = await sql<{ name: string }>`select name from kysely_migration`.execute(db).catch(() => undefined);
  if (applied?.rows.some(({ name }) => !(name in MIGRATIONS))) {
    throw new Error('it was written by a newer release of Heed, which you need to install');
  }
  throw new Error(getErrorMessage(error), { cause: error });
}
