import {
  Kysely,
  OperatorNode,
  PostgresDialect,
  PostgresQueryCompiler,
  type BinaryOperationNode,
  type PostgresPoolClient,
  type QueryCompiler,
} from 'kysely';
import { Client, Pool, TypeOverrides, types, type ClientBase, type ClientConfig, type PoolClient } from 'pg';
import { RowsParameter } from '../batches.ts';
import { wrapClient } from './connection.ts';
import { connectWithFallback, createTlsLoaders, TLS_PARAMETERS, type TlsLoader } from './tls.ts';
import { getInListOperand } from '../prepared.ts';
import type { Schema } from '../schema.ts';

/**
 * Queue tables change size faster than statistics are updated, and a prepared plan outlives those statistics. Every
 * query is designed to use an index, so the planner's alternatives are disabled. A frozen daemon's open transaction
 * times out, since it would block its peers.
 */
const SESSION_SETTINGS = `set enable_seqscan = off; set enable_hashjoin = off; set enable_mergejoin = off;
  set enable_bitmapscan = off; set jit = off; set idle_in_transaction_session_timeout = '10s'`;

class Compiler extends PostgresQueryCompiler {
  protected override visitBinaryOperation(node: BinaryOperationNode): void {
    const list = getInListOperand(node);
    if (!list) return super.visitBinaryOperation(node);
    this.visitNode(node.leftOperand);
    this.append(OperatorNode.is(node.operator) && node.operator.operator === 'in' ? ' = any(' : ' <> all(');
    this.appendValue(list);
    this.append(')');
  }

  protected override appendValue(value: unknown): void {
    if (!(value instanceof RowsParameter)) return super.appendValue(value);
    const columns = `"${value.columns.join('", "')}"`;
    if (value.usage === 'keys') this.append(`(${columns}) in (`);
    this.append(`select ${columns} from json_populate_recordset(null::"${value.table}", `);
    super.appendValue(value);
    this.append(value.usage === 'keys' ? '))' : ')');
  }
}

class Dialect extends PostgresDialect {
  override createQueryCompiler(): QueryCompiler {
    return new Compiler();
  }
}

export interface PostgresConfig extends ClientConfig {
  tlsLoaders: TlsLoader[];
}

/** Edits the text, since `URL` rejects forms that the driver accepts, such as an empty host. */
function removeParameters(url: string, names: string[]): string {
  return url.replace(/\?(.*)/s, (_match, query: string) => {
    const remaining = query.split('&').filter((pair) => !names.some((name) => new URLSearchParams(pair).has(name)));
    return `?${remaining.join('&')}`;
  });
}

export function buildPostgresConfig(url: string, application_name: string): PostgresConfig {
  const parsers = new TypeOverrides();
  parsers.setTypeParser(types.builtins.INT8, Number);
  // An application_name in the URL would take precedence, and eviction finds a daemon's connections by this name.
  const connectionString = removeParameters(url, ['application_name', ...TLS_PARAMETERS]);
  // The driver also takes the host from the query and the environment. This client never connects.
  const isUnixSocket = new Client({ connectionString, ssl: true }).host.startsWith('/');
  return {
    connectionString,
    tlsLoaders: createTlsLoaders(new URLSearchParams(/\?.*/s.exec(url)?.[0]), isUnixSocket),
    application_name,
    types: parsers,
    connectionTimeoutMillis: 10_000,
    keepAlive: true,
    keepAliveInitialDelayMillis: 5000,
  };
}

function createPool(config: ClientConfig, maxConnections: number): Pool {
  const onConnect = (client: ClientBase) => client.query(SESSION_SETTINGS);
  // oxlint-disable-next-line no-misused-promises -- the pool awaits it, whatever its types say
  const pool = new Pool({ ...config, max: maxConnections, idleTimeoutMillis: 0, pipeline: true, onConnect });
  // A lost connection fails the query that was using it, and the pool opens a new one.
  return pool.on('error', () => undefined).on('connect', (client) => client.on('error', () => undefined));
}

export function connectPool(config: PostgresConfig, maxConnections: number): Kysely<Schema> {
  // The driver has no fallback between TLS and plain text, so each has its own pool.
  const attempts = config.tlsLoaders.map((loadTls) => ({ loadTls, pool: createPool(config, maxConnections) }));
  const acquireClient = (): Promise<PoolClient> => {
    const connectedFirst = attempts.toSorted((a, b) => b.pool.totalCount - a.pool.totalCount);
    return connectWithFallback(connectedFirst, ({ loadTls, pool }) => {
      if (pool.idleCount === 0 && pool.totalCount < maxConnections) pool.options.ssl = loadTls();
      return pool.connect();
    });
  };
  const wrappedClients = new WeakMap<PoolClient, PostgresPoolClient>();
  const connect = async () => wrappedClients.getOrInsertComputed(await acquireClient(), wrapClient);
  const end = async (): Promise<void> => {
    await Promise.all(attempts.map(({ pool }) => pool.end()));
  };
  return new Kysely<Schema>({ dialect: new Dialect({ pool: { connect, end, options: config } }) });
}
