// The worker thread of spawn-command.ts.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { parentPort, workerData } from 'node:worker_threads';
import { getErrorCode, getErrorMessage } from '../../../core/errors.ts';
import type { SpawnReply, SpawnRequest } from './spawn-command.ts';

const postReply = (reply: SpawnReply): void => parentPort?.postMessage(reply);

async function runChild({ program, args, options, reapFlag }: SpawnRequest): Promise<void> {
  const child = spawn(program, args, options);
  if (child.pid !== undefined) {
    postReply({ pid: child.pid });
    // Only this thread's event loop reaps the child.
    Atomics.wait(reapFlag, 0, 0);
  }
  await once(child, 'exit');
  postReply({ exit: { status: child.exitCode, signal: child.signalCode } });
}

runChild(workerData as SpawnRequest).catch((error: unknown) =>
  postReply({ error: { message: getErrorMessage(error), code: getErrorCode(error) } }),
);
