import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from 'pg';
import { SerialTask } from '../../core/serial-task.ts';
import type { Log } from '../../core/log.ts';
import type { PostgresConfig } from './dialect.ts';
import { connectWithFallback } from './tls.ts';
import type { SignalEmitter, Signal } from '../signals.ts';
import type { Cluster } from '../store.ts';

export const SIGNAL_CHANNEL = 'heed';
const HEARTBEAT_INTERVAL_MS = 1000;
const LEASE_MS = 6000;
/** Smaller clock skew is ignored, so that network latency does not make the clock jitter. */
const TOLERATED_SKEW_MS = 100;
const NOW_MS_SQL = '(extract(epoch from clock_timestamp()) * 1000)::bigint';

/** Deletes the leases that match `condition`, and terminates their daemons' connections and open transactions. */
const buildEvictionSql = (
  condition: string,
): string => `with evicted as (delete from daemons where ${condition} returning instance_id)
  select pg_terminate_backend(pid) from pg_stat_activity
  where application_name in (select instance_id from evicted) and datname = current_database() and usename = current_user`;

export interface ClusterNode {
  id: string;
  /** The node's NATS account, or empty. All nodes must use the same one, or some events would never be published. */
  natsAccount: string;
  log: Log;
}

/**
 * A daemon's membership in a cluster. One connection renews the lease, evicts daemons with expired leases, reads the
 * database clock and receives peers' signals. Fencing tokens, not leases, make commits safe.
 */
export class DaemonLease implements Cluster {
  readonly daemonId: string;
  /** Identifies this process's connections and signals. */
  readonly instanceId: string;
  liveDaemonIds: string[] = [];
  clockOffsetMs = 0;
  readonly #config: PostgresConfig;
  readonly #node: ClusterNode;
  readonly #emitter: SignalEmitter;
  readonly #destroyConnections: () => void;
  readonly #heartbeatTask: SerialTask;
  #client: Client | undefined;
  #timer: NodeJS.Timeout | undefined;
  #liveInstanceIds = '';
  #isDisconnected = false;

  /** `destroyConnections` closes all of this daemon's database connections. */
  constructor(config: PostgresConfig, node: ClusterNode, emitter: SignalEmitter, destroyConnections: () => void) {
    this.daemonId = node.id;
    this.instanceId = config.application_name ?? '';
    this.#config = config;
    this.#node = node;
    this.#emitter = emitter;
    this.#destroyConnections = destroyConnections;
    this.#heartbeatTask = new SerialTask(
      () => this.#sendHeartbeat().catch((err: unknown) => this.#handleConnectionLoss(err)),
      () => undefined,
    );
  }

  async acquire(): Promise<void> {
    try {
      await this.#sendHeartbeat();
      const conflictingPeers = await this.#client?.query<{ bus: string }>('select bus from daemons where bus <> $1', [
        this.#node.natsAccount,
      ]);
      const [peer] = conflictingPeers?.rows ?? [];
      if (peer)
        throw new Error(
          `its other daemons run ${peer.bus ? `with --nats-url and the account ${peer.bus}` : 'without --nats-url'}, and all must agree`,
        );
      await this.#notifyMembershipChange();
    } catch (error) {
      await this.release();
      throw error;
    }
    this.#timer = setInterval(() => this.#heartbeatTask.request(), HEARTBEAT_INTERVAL_MS);
  }

  /** Deletes the lease, so that peers take over without waiting for it to expire. */
  async release(): Promise<void> {
    clearInterval(this.#timer);
    await this.#heartbeatTask[Symbol.asyncDispose]();
    await this.#client
      ?.query('delete from daemons where instance_id = $1', [this.instanceId])
      .then(() => this.#notifyMembershipChange())
      .catch(() => undefined);
    await this.#client?.end();
  }

  /** A notification with no signals makes peers reload the cluster's membership. */
  async #notifyMembershipChange(): Promise<void> {
    await this.#client?.query('select pg_notify($1, $2)', [SIGNAL_CHANNEL, `${this.instanceId}[]`]);
  }

  async #connect(): Promise<Client> {
    const client = await connectWithFallback(this.#config.tlsLoaders, async (loadTls) => {
      const newClient = new Client({ ...this.#config, ssl: loadTls(), query_timeout: LEASE_MS });
      newClient
        .on('error', () => undefined)
        .on('notification', ({ payload = '' }) => this.#handleNotification(payload));
      await newClient.connect();
      return newClient;
    });
    this.#client = client;
    await client.query(`set synchronous_commit = off; listen ${SIGNAL_CHANNEL}`);
    // A crashed predecessor's lock is released when the server detects the disconnect, or when its lease expires.
    for (const deadline = performance.now() + LEASE_MS + HEARTBEAT_INTERVAL_MS; ; await sleep(100)) {
      await client.query(buildEvictionSql(`lease_until < ${NOW_MS_SQL} and instance_id <> $1`), [this.instanceId]);
      const { rows } = await client.query<{ acquired: boolean }>(
        'select pg_try_advisory_lock(hashtextextended($1, 0)) as acquired',
        [this.daemonId],
      );
      if (rows[0]?.acquired) break;
      if (performance.now() > deadline)
        throw new Error('another daemon has the same id. If this home is a copy, delete its daemon.id');
    }
    await client.query(buildEvictionSql('id = $1 and instance_id <> $2'), [this.daemonId, this.instanceId]);
    this.#liveInstanceIds = '';
    return client;
  }

  async #sendHeartbeat(): Promise<void> {
    const client = this.#client ?? (await this.#connect());
    const sentAt = Date.now();
    const renewal = await client.query<{ now: number }>(
      `insert into daemons (id, instance_id, bus, lease_until) values ($1, $2, $3, ${NOW_MS_SQL} + ${LEASE_MS})
        on conflict (id) do update set lease_until = excluded.lease_until returning lease_until - ${LEASE_MS} as now`,
      [this.daemonId, this.instanceId, this.#node.natsAccount],
    );
    const now = renewal.rows[0]?.now ?? sentAt;
    this.#updateClockOffset(now, sentAt, Date.now());
    const { rows } = await client.query<{ id: string; instance_id: string; lease_until: number }>(
      'select id, instance_id, lease_until from daemons order by id collate "C"',
    );
    const liveLeases = rows.filter((row) => row.lease_until >= now);
    if (liveLeases.length < rows.length) await client.query(buildEvictionSql('lease_until < $1'), [now]);
    this.liveDaemonIds = liveLeases.map(({ id }) => id);
    const liveInstanceIds = liveLeases.map(({ instance_id }) => instance_id).join();
    if (this.#isDisconnected) this.#node.log.info({}, 'the database connection is restored');
    this.#isDisconnected = false;
    if (liveInstanceIds !== this.#liveInstanceIds) this.#emitter.emit(['resync']);
    else if (liveLeases.length > 1) this.#emitter.emit(['heartbeat']);
    this.#liveInstanceIds = liveInstanceIds;
  }

  /** The server read `serverNow` between `sentAt` and `receivedAt`, which bounds the offset. */
  #updateClockOffset(serverNow: number, sentAt: number, receivedAt: number): void {
    const [minOffsetMs, maxOffsetMs] = [serverNow - receivedAt, serverNow - sentAt];
    if (this.clockOffsetMs < minOffsetMs - TOLERATED_SKEW_MS || this.clockOffsetMs > maxOffsetMs + TOLERATED_SKEW_MS)
      this.clockOffsetMs = Math.min(Math.max(this.clockOffsetMs, minOffsetMs), maxOffsetMs);
  }

  #handleConnectionLoss(err: unknown): void {
    if (!this.#isDisconnected) this.#node.log.warn({ err }, 'the lease could not be renewed; retrying');
    void this.#client?.end();
    // After a failover with no TCP reset, a query would block for 15 minutes, along with every write queued after it.
    if (!this.#isDisconnected) this.#destroyConnections();
    this.#isDisconnected = true;
    this.#client = undefined;
  }

  #handleNotification(payload: string): void {
    const jsonIndex = payload.indexOf('[');
    if (jsonIndex < 0 || payload.startsWith(this.instanceId)) return;
    const signals = JSON.parse(payload.slice(jsonIndex)) as Signal[];
    if (signals.length === 0 && this.#timer) this.#heartbeatTask.request();
    for (const signal of signals) this.#emitter.emit(signal);
  }
}
