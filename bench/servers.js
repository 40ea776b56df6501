// Runs a peer's server for the duration of one measurement.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const START_TIMEOUT_MS = 60_000;

export async function withTempDirectory(callback) {
  const directory = mkdtempSync(join(tmpdir(), 'heed-bench-'));
  try {
    return await callback(directory);
  } finally {
    rmSync(directory, { recursive: true, force: true });
  }
}

/** Calls `callback` with the server's process id after `probe` first succeeds. */
export async function withServer({ program, args, options, probe }, callback) {
  const child = spawn(program, args, { ...options, stdio: ['ignore', 'ignore', 'pipe'] });
  await once(child, 'spawn');
  const exited = once(child, 'exit');
  let log = '';
  child.stderr.on('data', (chunk) => (log = (log + chunk).slice(-4000)));
  try {
    for (const deadline = performance.now() + START_TIMEOUT_MS; ; await sleep(100)) {
      try {
        await probe();
        break;
      } catch (cause) {
        if (child.exitCode !== null || child.signalCode || performance.now() > deadline)
          throw new Error(`${program} did not start: ${log}`, { cause });
      }
    }
    return await callback(child.pid);
  } finally {
    child.kill('SIGINT');
    await exited;
  }
}
