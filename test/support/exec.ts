import { onTestFinished } from 'vitest';
import { sendSignal } from '../../src/core/processes.ts';

/** Runs `heed exec`, and returns its JSON reply. */
export const startCommand = async (run, flags, args, options) =>
  JSON.parse((await run(['exec', '--json', ...flags, '--', ...args], options)).stdout);

/** Starts a shell script, and kills its process group when the test finishes. */
export async function startScript(run, script, flags = ['--watch', '--name', 'script']) {
  const started = await startCommand(run, flags, ['sh', '-c', script]);
  onTestFinished(() => sendSignal(-started.pid, 'SIGKILL'));
  return started;
}
