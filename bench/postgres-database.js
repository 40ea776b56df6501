// An empty PostgreSQL database with fsync on.
import assert from 'node:assert/strict';
import { Client } from 'pg';
import { initdbPath } from '../test/support/programs.ts';
import { startPostgres } from '../test/support/servers.ts';

const EXTERNAL_SERVER_URL = process.env.BENCH_POSTGRES;

export const postgresSkipReason =
  EXTERNAL_SERVER_URL || initdbPath
    ? undefined
    : "install PostgreSQL's server programs, or set BENCH_POSTGRES to the URL of a server";

async function withTempDatabase(serverUrl, callback) {
  const name = `heed_bench_${crypto.randomUUID().slice(0, 8)}`;
  const admin = new Client(serverUrl);
  await admin.connect();
  try {
    for (const setting of ['fsync', 'synchronous_commit'])
      assert.equal((await admin.query(`show ${setting}`)).rows[0][setting], 'on', `${setting} must be on`);
    await admin.query(`create database ${name}`);
    return await callback(Object.assign(new URL(serverUrl), { pathname: name }).href).finally(() =>
      admin.query(`drop database ${name} with (force)`),
    );
  } finally {
    await admin.end();
  }
}

/** Creates the database on the server at BENCH_POSTGRES, or on a temporary server if that variable is unset. */
export async function withDatabase(callback) {
  if (EXTERNAL_SERVER_URL) return withTempDatabase(EXTERNAL_SERVER_URL, callback);
  const { url, stop } = await startPostgres({ fsync: 'on' });
  return withTempDatabase(`${url}/postgres`, callback).finally(stop);
}
