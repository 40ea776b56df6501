// Measures the real harnesses against a scripted model.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { findMissingRequirement } from '../test/harnesses/support/installation.ts';

function runHarnessBenchmark(name) {
  const missingRequirement = findMissingRequirement();
  if (missingRequirement) return console.log(`Skipped: the real harnesses (needs ${missingRequirement})`);
  // The test script runs the harnesses in their network and PID namespaces.
  const testScript = fileURLToPath(new URL('../scripts/test.js', import.meta.url));
  const flags = ['--disableConsoleIntercept', '--reporter=minimal', '--maxWorkers=1'];
  const args = [testScript, `test/harnesses/${name}.test.ts`, ...flags];
  const env = { ...process.env, HEED_BENCH_HARNESSES: '1' };
  return assert.equal(spawnSync(process.execPath, args, { env, stdio: 'inherit' }).status, 0);
}

/** The time from appending a line to a log until the model of an idle harness receives the notice. */
export const benchmarkHarnesses = () => runHarnessBenchmark('wake-latency');

/** The duration of a turn while the daemon is running, hung or down. */
export const benchmarkOutages = () => runHarnessBenchmark('outage-delay');
