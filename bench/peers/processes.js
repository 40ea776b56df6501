// Runs each peer in a separate process, to isolate its memory usage.
import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { reportResult } from '../measure.js';
import { postgresSkipReason, withDatabase } from '../postgres-database.js';

/** `script` is relative to bench/. `completion` rejects unless the process exits with status 0. */
function forkScript(script, args = []) {
  const child = fork(join(import.meta.dirname, '..', script), args);
  const completion = once(child, 'exit').then(([status]) =>
    assert.equal(status, 0, `${[script, ...args].join(' ')} exited with status ${status}`),
  );
  return { child, completion };
}

export const runScript = (script) => forkScript(script).completion;

async function withRemoteProbe(childArgs, callback) {
  const { child, completion } = forkScript('peers/child.js', childArgs);
  const receiveResult = async () => (await Promise.race([once(child, 'message'), completion]))[0].result;
  const createMethod =
    (method) =>
    (...args) => {
      child.send({ method, args });
      return receiveResult();
    };
  try {
    const methods = await receiveResult();
    return await callback(Object.fromEntries(methods.map((method) => [method, createMethod(method)])));
  } finally {
    if (child.connected) child.disconnect();
    // A peer verifies its stored results before it exits.
    await completion;
  }
}

/** Calls `callback` with the peer's probe, or with undefined if the peer cannot run on this machine. */
export function withPeer(name, callback) {
  if (name !== 'DBOS') return withRemoteProbe([name], callback);
  if (!postgresSkipReason) return withDatabase((url) => withRemoteProbe([name, url], callback));
  reportResult(name, `skipped: ${postgresSkipReason}`);
  return callback(undefined);
}
