// Starts one peer, and runs the calls of its probe for the parent process until that disconnects.
import { on } from 'node:events';
import { withTempDirectory } from '../servers.js';
import { createProbe } from '../w1-probe.js';

const PEERS = {
  DBOS: async () => (await import('./dbos.js')).withDbos,
  Restate: async () => (await import('./restate.js')).withRestate,
};

async function serveProbe(system) {
  const probe = createProbe(system);
  process.send({ result: Object.keys(probe) });
  // oxlint-disable-next-line no-unsafe-class-instance-assignment -- `process` is an EventEmitter, whatever its type says
  for await (const [{ method, args }] of on(process, 'message', { close: ['disconnect'] }))
    process.send({ result: await probe[method](...args) });
}

const [name, databaseUrl] = process.argv.slice(2);
const withSystem = await PEERS[name]();
await withTempDirectory((directory) => withSystem(serveProbe, directory, databaseUrl));
process.exit();
