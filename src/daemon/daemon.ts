import { existsSync, realpathSync, rmSync } from 'node:fs';
import { isIPv6, type AddressInfo } from 'node:net';
import type { FastifyInstance } from 'fastify';
import { findFirstOperator } from '../access/principals.ts';
import { RevocationGuard } from '../access/revocable-handlers.ts';
import { Authenticator, generateToken } from '../access/tokens.ts';
import type { DaemonInfo, Home } from '../client/home.ts';
import { isLoopback } from '../contract/locality.ts';
import { createLocalCall } from '../contract/operations/invoke.ts';
import { createOffsetClock, type Clock } from '../core/clock.ts';
import { generateId } from '../core/digest.ts';
import { getErrorCode, getErrorMessage } from '../core/errors.ts';
import { BUILD, INSTALL_DIRECTORY, VERSION } from '../core/installation.ts';
import type { Log } from '../core/log.ts';
import { resolvePath } from '../core/paths.ts';
import { ReportReader } from '../harnesses/daemon-side/report-reader.ts';
import { SkipMarkerWriter } from '../harnesses/daemon-side/skip-marker-writer.ts';
import { getLauncherPath, writeLauncher } from '../harnesses/launcher.ts';
import { createServer } from '../http/server.ts';
import { openSqliteStore } from '../store/sqlite/store.ts';
import type { Store } from '../store/store.ts';
import { readBundledTemplates } from '../watches/templates/bundled/drafts.ts';
import { startHeed } from './assemble.ts';
import { readConfig, type Config, type ServeFlags } from './config.ts';
import { CredentialSaver } from './credential-saver.ts';
import { disposeAfterFailedStart } from './disposal.ts';
import { loadLocalSecrets } from './local-secrets.ts';
import { tryAcquireLock } from '../core/file-lock.ts';
import { LogPruner } from './log-pruner.ts';
import { SpoolServer } from './spool/spool-server.ts';

/** A running daemon. Disposal stops it and releases the home's lock. */
export interface Daemon extends DaemonInfo, AsyncDisposable {}

/** Reuses the previous port if it is free, so that URLs saved by clients remain valid. */
async function startListening(app: FastifyInstance, home: Home, { host, port }: Config): Promise<string> {
  try {
    await app.listen({ host, port: port ?? Number(home.read('port') ?? 0) });
  } catch (error) {
    if (port !== undefined || getErrorCode(error) !== 'EADDRINUSE')
      throw new Error(`Cannot listen: ${getErrorMessage(error)}.`, { cause: error });
    await app.listen({ host, port: 0 });
  }
  const boundAddress = app.server.address() as AddressInfo;
  if (port === undefined && home.read('port') !== String(boundAddress.port))
    home.write('port', String(boundAddress.port));
  const address = { '0.0.0.0': '127.0.0.1', '::': '::1' }[boundAddress.address] ?? boundAddress.address;
  return `http://${isIPv6(address) ? `[${address}]` : address}:${boundAddress.port}`;
}

async function openStore(home: Home, { database_url, nats_url, nats_account }: Config, log: Log): Promise<Store> {
  if (!database_url) return openSqliteStore(home.getPath('heed.db'), log);
  const { openPostgresStore } = await import('../store/postgres/store.ts');
  if (!home.read('daemon.id')?.trim()) home.write('daemon.id', generateId('daemon', 12));
  return openPostgresStore(database_url, {
    id: home.read('daemon.id')?.trim() ?? '',
    natsAccount: nats_url ? nats_account : '',
    log,
  });
}

/** Starts the home's daemon, or returns undefined if one is already running. */
export async function startDaemon(home: Home, flags: ServeFlags, clock: Clock, log: Log): Promise<Daemon | undefined> {
  home.create();
  const lock = tryAcquireLock(home.getPath('daemon.lock'));
  if (!lock) return undefined;

  const removeHomeFile = (name: string): void => rmSync(home.getPath(name), { force: true });
  // Disposed in reverse order, each even if another throws. daemon.json is removed just before the lock is
  // released, so that no client starts a successor too early.
  const resources = new AsyncDisposableStack();
  resources.use(lock);
  // A failed start keeps a crashed daemon's daemon.json, since waiting clients treat its absence as `heed stop`.
  let isRegistered = false;
  resources.defer(() => (isRegistered ? removeHomeFile('daemon.json') : undefined));
  try {
    // Read under the lock, since `heed migrate` changes the configuration.
    const config = readConfig(home, flags);
    const store = await openStore(home, config, log);
    resources.defer(() => store.close());
    const runtime = { store, clock: createOffsetClock(clock, () => store.cluster.clockOffsetMs), log };

    // Until there is an operator, whoever can read the home may become one.
    const setupToken = (await store.read(findFirstOperator)) ? undefined : generateToken('setup');
    if (setupToken) home.write('setup.token', setupToken);
    else removeHomeFile('setup.token');
    store.on('setupCompleted', () => removeHomeFile('setup.token'));

    if (existsSync(getLauncherPath(home))) writeLauncher(home);
    // Only the native call returns the on-disk letter case. It does not resolve macOS's firmlink or /dev/fd.
    const realHome = realpathSync.native(home.directory);
    const forbidden = [realHome, `/System/Volumes/Data${realHome}`, '/proc', '/dev/fd'];
    const nats = config.nats_url ? { url: config.nats_url, account: config.nats_account } : undefined;
    const skipMarkers = resources.use(new SkipMarkerWriter(runtime, home));
    skipMarkers.start();
    const reportReader = new ReportReader(home, log, ({ session }) => session && skipMarkers.scheduleRefresh(session));
    const heed = await startHeed(runtime, {
      flushReports: () => reportReader.flush(),
      forbidden,
      nats,
      bundledTemplates: readBundledTemplates(),
      homeDirectory: realHome,
      home,
      logsRoot: resolvePath(home.logsRoot).path,
      net: {
        env: process.env,
        connectTo: Object.fromEntries(
          config.connect_to.map((rule) => rule.toLowerCase().split('=') as [string, string]),
        ),
      },
    });
    resources.use(heed);
    resources.use(reportReader);
    resources.use(new LogPruner(runtime, home.logsRoot)).start();
    resources.use(new CredentialSaver(runtime, home, config)).start();
    const authenticator = new Authenticator(runtime, setupToken);
    authenticator.start();
    const revocationGuard = new RevocationGuard(runtime, authenticator);
    revocationGuard.start();
    const handlers = revocationGuard.wrapHandlers(heed.handlers);
    const app = createServer({
      handlers,
      authenticator,
      log,
      localSecrets: loadLocalSecrets(home),
      address: {
        isLoopbackOnly: isLoopback(config.host),
        publicUrl: config.public_url ? new URL(config.public_url) : undefined,
      },
    });
    // Disposed after the HTTP server, which first completes the requests that the spool has forwarded.
    const spoolServer = resources.use(new SpoolServer(home, log));
    resources.defer(() => app.close());

    const info: DaemonInfo = {
      url: await startListening(app, home, config),
      pid: process.pid,
      version: VERSION,
      ...(BUILD && { build: { id: BUILD.id, built_at: BUILD.built_at, directory: INSTALL_DIRECTORY } }),
    };
    spoolServer.start(info.url);
    reportReader.start(async (token) => createLocalCall(handlers, await authenticator.authenticateToken(token)));
    home.write('daemon.json', `${JSON.stringify(info)}\n`);
    isRegistered = true;
    return { ...info, [Symbol.asyncDispose]: () => resources.disposeAsync() };
  } catch (error) {
    await disposeAfterFailedStart(resources, log);
    throw error;
  }
}
