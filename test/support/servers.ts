import { execFileSync, spawn } from 'node:child_process';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { chownSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { initdbPath, natsServerPath } from './programs.ts';

/** Below the ports that Linux and macOS assign to an outgoing connection or to `listen(0)`. */
const RESERVABLE_PORTS = { min: 20_000, max: 32_767 };

let nextPort = RESERVABLE_PORTS.min;

/** Binds the UDP port of the same number until this process exits, so that no other test process selects `port`. */
async function tryReservePort(port) {
  const [lock, server] = [createSocket('udp4').unref(), createServer()];
  try {
    await once(lock.bind(port, '127.0.0.1'), 'listening');
    await once(server.listen(port, '127.0.0.1'), 'listening');
  } catch (error) {
    lock.close();
    if (error.code === 'EADDRINUSE') return false;
    throw error;
  }
  await once(server.close(), 'close');
  return true;
}

/** Returns a TCP port on which nothing listens, and which neither the kernel nor another test will select. */
export async function findFreePort() {
  while (nextPort <= RESERVABLE_PORTS.max) {
    const port = nextPort++;
    if (await tryReservePort(port)) return port;
  }
  throw new Error(`No port from ${RESERVABLE_PORTS.min} to ${RESERVABLE_PORTS.max} is free.`);
}

/** Starts a server, waits until it logs `readyMessage`, and returns a function that stops it. */
async function startServer(program, args, readyMessage, options = {}) {
  const child = spawn(program, args, { ...options, stdio: ['ignore', 'ignore', 'pipe'] });
  const exited = once(child, 'exit');
  let log = '';
  await new Promise((resolve, reject) => {
    child.stderr.on('data', (chunk) => (log = (log + chunk).slice(-4000)).includes(readyMessage) && resolve());
    exited.then(() => reject(new Error(`${program} stopped: ${log}`)), reject);
  });
  return async (signal = 'SIGINT') => {
    child.kill(signal);
    await exited;
  };
}

export function startNats(baseDirectory, port) {
  return startServer(
    natsServerPath,
    ['-js', '-a', '127.0.0.1', '-p', String(port), '-sd', baseDirectory],
    'Server is ready',
  );
}

/** `files` are written into the data directory, such as `pg_hba.conf` or a certificate. */
export async function startPostgres({ fsync = 'off', files = {}, parentDirectory = tmpdir() } = {}) {
  const baseDirectory = mkdtempSync(join(parentDirectory, 'heed-postgres-'));
  const getNobodyId = (flag) => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }));
  // PostgreSQL refuses to run as root.
  const options = {
    cwd: baseDirectory,
    ...(process.getuid() === 0 && { uid: getNobodyId('-u'), gid: getNobodyId('-g') }),
  };
  if (options.uid) chownSync(baseDirectory, options.uid, options.gid);
  execFileSync(
    initdbPath,
    ['-D', baseDirectory, '-U', 'heed', '-A', 'trust', '-E', 'UTF8', '--locale=C', '--no-sync'],
    options,
  );
  const writeFiles = (contents) => {
    for (const [name, content] of Object.entries(contents)) {
      writeFileSync(join(baseDirectory, name), content, { mode: 0o600 });
      if (options.uid) chownSync(join(baseDirectory, name), options.uid, options.gid);
    }
  };
  writeFiles(files);
  const port = await findFreePort();
  const args = [
    '-D',
    baseDirectory,
    '-p',
    String(port),
    '-h',
    '127.0.0.1',
    '-k',
    baseDirectory,
    '-c',
    `fsync=${fsync}`,
  ];
  const start = () => startServer(join(dirname(initdbPath), 'postgres'), args, 'ready to accept connections', options);
  let stop = await start();
  return {
    socketDirectory: baseDirectory,
    url: `postgres://heed@127.0.0.1:${port}`,
    /** Skips the shutdown checkpoint, so PostgreSQL runs crash recovery. */
    async restart({ changedFiles = {}, whileDown = async () => {} } = {}) {
      await stop('SIGQUIT');
      writeFiles(changedFiles);
      await whileDown();
      stop = await start();
    },
    stop: () => stop().then(() => rmSync(baseDirectory, { recursive: true })),
  };
}
