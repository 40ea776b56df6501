import { randomBytes } from 'node:crypto';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inject, onTestFinished } from 'vitest';
import { openSqliteStore } from '../../src/store/sqlite/store.ts';
import { openTestPostgresStore, POSTGRES_TEMPLATE, queryPostgres } from './postgres-client.ts';
import { prepareStore } from './prepare-store.ts';
import { connectSqlite, executeSqliteScript } from './sqlite-client.ts';

export { queryPostgres };

declare module 'vitest' {
  interface ProvidedContext {
    postgres?: string;
  }
}

async function querySqlite(path, sql) {
  using db = connectSqlite(path);
  return db
    .prepare(sql)
    .all()
    .map((row) => ({ ...row }));
}

/** The bytes of a prepared SQLite store, which each worker creates once. */
let sqliteTemplate;

export async function writePreparedSqlite(path) {
  if (sqliteTemplate) return writeFileSync(path, sqliteTemplate);
  await prepareStore(await openSqliteStore(path));
  sqliteTemplate = readFileSync(path);
}

/**
 * Creates a database of the current vitest project's dialect. It is empty, or with `isPrepared` a copy of a store that
 * `prepareStore` wrote. `query` bypasses the store.
 */
export async function createTestDatabase(baseDirectory, { isPrepared = false } = {}) {
  const server = inject('postgres');
  if (!server) {
    const path = join(baseDirectory, 'heed.db');
    if (isPrepared) await writePreparedSqlite(path);
    const tables = `select name from sqlite_schema where type = 'table'`;
    return {
      tables,
      open: () => openSqliteStore(path),
      query: (sql) => querySqlite(path, sql),
      executeScript: async (sql) => executeSqliteScript(path, sql),
      clear: async () => rmSync(path),
    };
  }
  const name = `test_${randomBytes(6).toString('hex')}`;
  const url = `${server}/${name}`;
  const template = isPrepared ? POSTGRES_TEMPLATE : 'template1';
  await queryPostgres(`${server}/postgres`, `create database ${name} template ${template} strategy file_copy`);
  onTestFinished(() => queryPostgres(`${server}/postgres`, `drop database ${name} with (force)`));
  const tables = `select tablename as name from pg_tables where schemaname = 'public'`;
  return {
    url,
    tables,
    open: (id) => openTestPostgresStore(url, id),
    query: (sql) => queryPostgres(url, sql),
    executeScript: (sql) => queryPostgres(url, sql),
    clear: () => queryPostgres(url, 'drop schema public cascade; create schema public'),
  };
}

export const insertRoot = (tx, value) => tx.insertInto('bounds').values({ kind: 'root', value }).execute();
