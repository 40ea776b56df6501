// W1 on Restate: a server with one partition, the service in a separate process, and calls over HTTP.
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { runConcurrently } from '../measure.js';
import { createDispatcher, createJsonClient } from '../json-client.js';
import { withServer } from '../servers.js';
import { INPUT_CONTENT, writeInputFile } from '../workload-watches.js';
import { KEY_COUNT } from '../w1-speed.js';

const CONCURRENCY = 256;

// Every port is free in a new network namespace. 8080 and 9070 are Restate's defaults.
const [INGRESS_URL, ADMIN_URL, SERVICE_URL] = [8080, 9070, 9080].map((port) => new URL(`http://127.0.0.1:${port}`));

const RESTATE_ENV = {
  RESTATE_DISABLE_TELEMETRY: 'true',
  DO_NOT_TRACK: 'true',
  RESTATE_LOG_FILTER: 'error',
  RESTATE_LOGGING: 'ERROR',
  // W1 does not require the journals of completed runs to be retained.
  RESTATE_DEFAULT_JOURNAL_RETENTION: '0s',
};

/** Returns a run function that asserts that each key's replies have the counts 1, 2, 3 and so on, in any order. */
function createVerifiedRunner(ingress) {
  const requestCounts = new Map();
  const seen = new Set();
  return async (index) => {
    const key = index % KEY_COUNT;
    requestCounts.set(key, (requestCounts.get(key) ?? 0) + 1);
    const { count, size } = await ingress(`w1/${key}/run`, null);
    const notice = `key ${key}, count ${count}`;
    assert(count >= 1 && count <= requestCounts.get(key) && !seen.has(notice) && size === INPUT_CONTENT.length, notice);
    seen.add(notice);
  };
}

export function withRestate(callback, directory) {
  assert.deepEqual(
    Object.keys(networkInterfaces()),
    ['lo'],
    'Restate requires a network namespace with only the lo interface',
  );
  const dispatcher = createDispatcher();
  const [ingress, admin] = [
    createJsonClient(INGRESS_URL, dispatcher),
    createJsonClient(ADMIN_URL, dispatcher, { accept: 'application/json' }),
  ];
  const options = { cwd: directory, env: { PATH: process.env.PATH, ...RESTATE_ENV } };
  const service = {
    program: process.execPath,
    args: [join(import.meta.dirname, 'restate-service.js'), SERVICE_URL.port, writeInputFile(directory)],
    options,
    probe: () => admin('deployments', { uri: SERVICE_URL.href }),
  };
  const server = {
    // Runs the binary directly, because the package's launcher would add a Node process.
    program: createRequire(import.meta.url).resolve(
      `@restatedev/restate-server-linux-${process.arch}/bin/restate-server`,
    ),
    args: ['--default-num-partitions', '1', '--listen-mode', 'tcp', '--bind-ip', '127.0.0.1', '--no-logo'],
    options,
    probe: () => admin('query', { query: 'select count(*) from state' }),
  };
  const runOnce = createVerifiedRunner(ingress);
  const loads = { unbatched: (runCount) => runConcurrently(runCount, CONCURRENCY, runOnce) };
  return withServer(server, (serverPid) =>
    withServer(service, (servicePid) => callback({ pids: [serverPid, servicePid], loads, runOnce })),
  );
}
