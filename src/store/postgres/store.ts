import { Socket } from 'node:net';
import { sql, type Kysely } from 'kysely';
import { deduplicateValues } from '../../core/collections.ts';
import { generateId } from '../../core/digest.ts';
import { getErrorCode, getErrorMessage, TransientError } from '../../core/errors.ts';
import { stripUrlCredentials } from '../../core/text.ts';
import { GroupCommitStore } from '../group-commit.ts';
import { migrateToLatest, POSTGRES_DIALECT_SQL } from '../migrate.ts';
import { buildPostgresConfig, connectPool, type PostgresConfig } from './dialect.ts';
import { SIGNAL_CHANNEL, DaemonLease, type ClusterNode } from './daemon-lease.ts';
import { UNUSED_RESULT_PREFIX } from '../prepared.ts';
import type { Schema } from '../schema.ts';
import { SignalEmitter, type Signal } from '../signals.ts';
import type { Store } from '../store.ts';
import type { ClusterCoordinator } from '../transaction.ts';

/** "heed" in ASCII. */
export const WRITE_LOCK = sql.lit(0x68656564);
/** A NOTIFY payload must be under 8,000 bytes, including the `senderId` prefix. */
const MAX_PAYLOAD_BYTES = 7900;

/** The codes of a server that is unreachable, starting, stopping (SQLSTATE 57P0x) or out of connections (53300). */
const OUTAGE_CODE_PATTERN =
  /^(ECONNREFUSED|ECONNRESET|EPIPE|ETIMEDOUT|EHOSTUNREACH|ENETUNREACH|EAI_AGAIN|57P0[123]|53300)$/;
/** The driver's own connection errors have no code. A missing Unix socket is an outage, but a missing file is not. */
const OUTAGE_MESSAGE_PATTERN = /^(Connection terminated|timeout expired|connect ENOENT)/;

function createOpenError(url: string, error: unknown): Error {
  // A failed migration wraps the driver's error.
  const code = getErrorCode(error) ?? getErrorCode((error as Error).cause) ?? '';
  const reason = getErrorMessage(error);
  const isOutage = OUTAGE_CODE_PATTERN.test(code) || OUTAGE_MESSAGE_PATTERN.test(reason);
  const message = `Cannot open the store ${stripUrlCredentials(url)}: ${reason || code}.`;
  return new (isOutage ? TransientError : Error)(message, { cause: error });
}

function parseUrl(url: string, applicationName: string): PostgresConfig {
  try {
    return buildPostgresConfig(url, applicationName);
  } catch (error) {
    throw createOpenError(url, error);
  }
}

/** Opens the write connection and migrates the database. */
export async function openPostgresWriter(
  url: string,
  config: PostgresConfig = parseUrl(url, 'heed'),
): Promise<Kysely<Schema>> {
  const writer = connectPool(config, 1);
  try {
    await migrateToLatest(writer, POSTGRES_DIALECT_SQL);
    return writer;
  } catch (error) {
    await writer.destroy();
    throw createOpenError(url, error);
  }
}

function encodeSignalPayloads(senderId: string, signals: Signal[]): string[] {
  const chunks: string[][] = [];
  let remainingBytes = 0;
  for (const text of deduplicateValues(signals.map((signal) => JSON.stringify(signal)))) {
    const byteCount = Buffer.byteLength(text) + 1;
    if (byteCount > remainingBytes) {
      chunks.push([]);
      remainingBytes = MAX_PAYLOAD_BYTES;
    }
    chunks.at(-1)?.push(text);
    remainingBytes -= byteCount;
  }
  return chunks.map((texts) => `${senderId}[${texts.join()}]`);
}

export async function openPostgresStore(url: string, node: ClusterNode): Promise<Store> {
  const sockets = new Set<Socket>();
  const createSocket = (): Socket => {
    const socket = new Socket().once('close', () => sockets.delete(socket));
    sockets.add(socket);
    return socket;
  };
  const config = { ...parseUrl(url, generateId('heed', 16)), stream: createSocket };
  const writer = await openPostgresWriter(url, config);
  const emitter = new SignalEmitter();
  const lease = new DaemonLease(config, node, emitter, () => sockets.forEach((socket) => socket.destroy()));
  await lease.acquire().catch(async (error: unknown) => {
    await writer.destroy();
    throw createOpenError(url, error);
  });
  const coordinator: ClusterCoordinator = {
    cluster: lease,
    emitter,
    acquireWriteLock: (db, concurrent) =>
      (concurrent
        ? sql`select pg_advisory_xact_lock_shared(${WRITE_LOCK})`
        : sql`select pg_advisory_xact_lock(${WRITE_LOCK})`
      ).execute(db),
    broadcast: async (db, signals) =>
      signals.length > 0 &&
      sql`${sql.raw(UNUSED_RESULT_PREFIX)}select pg_notify(${SIGNAL_CHANNEL}, payload) from unnest(${encodeSignalPayloads(lease.instanceId, signals)}::text[]) as payload`.execute(
        db,
      ),
    leaveCluster: () => lease.release(),
  };
  return new GroupCommitStore({ writer, readerPool: connectPool(config, 4), coordinator });
}
