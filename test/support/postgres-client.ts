import { Client } from 'pg';
import { openPostgresStore } from '../../src/store/postgres/store.ts';

/** A database that `prepareStore` wrote. */
export const POSTGRES_TEMPLATE = 'prepared_template';

export async function queryPostgres(url, sql) {
  const client = new Client(url);
  await client.connect();
  return client
    .query(sql)
    .then(({ rows }) => rows)
    .finally(() => client.end());
}

export const openTestPostgresStore = (url, id = 'daemon_test') =>
  openPostgresStore(url, { id, natsAccount: '', log: { info() {}, warn() {}, error() {} } });
