// Runs the tests, and beside them those of the real harnesses in a network namespace. Arguments go to vitest.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import {
  findMissingRequirement,
  HARNESS_DIRECTORY,
  ISOLATION_COMMAND,
} from '../test/harnesses/support/installation.ts';

const root = fileURLToPath(new URL('..', import.meta.url));
const args = process.argv.slice(2);

/** Resolves to the output if `isBuffered`, which keeps it apart from that of a concurrent run. */
async function runVitest({ prefix = [], flags = [], isBuffered = false }) {
  const [program, ...commandArgs] = [...prefix, 'node_modules/.bin/vitest', 'run', ...flags, ...args];
  const env = { ...process.env, HEED_TEST_HARNESSES: HARNESS_DIRECTORY };
  const child = spawn(program, commandArgs, { cwd: root, env, stdio: isBuffered ? 'pipe' : 'inherit' });
  const chunks = [];
  for (const stream of [child.stdout, child.stderr]) stream?.on('data', (chunk) => chunks.push(chunk));
  const [status] = await once(child, 'close');
  if (status !== 0) process.exitCode = 1;
  return Buffer.concat(chunks);
}

const selectsHarnessTests = args.some((arg) => arg.startsWith('test/harnesses'));
const includesHarnessTests = selectsHarnessTests || args.length === 0;
const missingRequirement = includesHarnessTests ? findMissingRequirement() : undefined;

const runHarnessTests = (files, options) =>
  runVitest({
    prefix: ISOLATION_COMMAND,
    flags: ['--config', 'test/harnesses/vitest.config.js', ...files],
    ...options,
  });

if (!includesHarnessTests || missingRequirement !== undefined) {
  if (!selectsHarnessTests) await runVitest({});
} else if (selectsHarnessTests) {
  await runHarnessTests([]);
} else {
  // This file runs alone, because Claude Code disables tasks if a server takes 3 s to start, as it can under load.
  await runHarnessTests(['test/harnesses/mcp-tasks.test.ts']);
  // The remaining harness files take minutes, so they run only when an argument selects them.
  const [harnessOutput] = await Promise.all([
    runHarnessTests(['test/harnesses/conformance.test.ts'], { isBuffered: true }),
    runVitest({}),
  ]);
  process.stdout.write(harnessOutput);
}

if (missingRequirement !== undefined) {
  if (selectsHarnessTests || process.env.HEED_TEST_EVERYTHING) process.exitCode = 1;
  console.log(`Skipped: the real harnesses (needs ${missingRequirement})`);
}
