import { existsSync, statfsSync } from 'node:fs';
import { openTestPostgresStore, POSTGRES_TEMPLATE, queryPostgres } from './postgres-client.ts';
import { prepareStore } from './prepare-store.ts';
import { startPostgres } from './servers.ts';

const MEMORY_DIRECTORY = '/dev/shm';
/** A container's default is 64 MiB, which is too small. */
const MIN_FREE_BYTES = 2 * 1024 ** 3;

/** Each test copies and deletes the hundreds of files of a database, which costs less in memory. */
function findMemoryDirectory() {
  if (!existsSync(MEMORY_DIRECTORY)) return undefined;
  const { bavail, bsize } = statfsSync(MEMORY_DIRECTORY);
  return bavail * bsize >= MIN_FREE_BYTES ? MEMORY_DIRECTORY : undefined;
}

/** No database on this server outlives its test. Dropping one scans all shared buffers. */
const SETTINGS = `
autovacuum = off
full_page_writes = off
jit = off
max_wal_senders = 0
shared_buffers = 32MB
wal_level = minimal
`;

async function createTemplateDatabase(serverUrl) {
  const url = `${serverUrl}/${POSTGRES_TEMPLATE}`;
  await queryPostgres(`${serverUrl}/postgres`, `create database ${POSTGRES_TEMPLATE}`);
  await prepareStore(await openTestPostgresStore(url));
}

export default async function setup(project) {
  const { url, stop } = await startPostgres({
    parentDirectory: findMemoryDirectory(),
    files: { 'postgresql.auto.conf': SETTINGS },
  });
  await createTemplateDatabase(url);
  project.provide('postgres', url);
  return stop;
}
