import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { onTestFinished } from 'vitest';

/** Starts a process that is killed when the test ends. */
export function startProcess(program, args) {
  const child = spawn(program, args, { stdio: ['pipe', 'pipe', 'inherit'] });
  onTestFinished(() => void child.kill('SIGKILL'));
  return child;
}

export async function stopProcess(child) {
  child.kill('SIGKILL');
  await once(child, 'exit');
}

export const readFirstLine = async (child) => String(await once(child.stdout, 'data')).trim();

export const hasIpv6Loopback = await new Promise((resolve) => {
  const server = createServer().on('error', () => resolve(false));
  server.listen(0, '::1', () => server.close(() => resolve(true)));
});

/** Builds a shell command that exits once the file `name` exists. */
export const buildFileWaitCommand = (name) => `until [ -e ${name} ]; do sleep 0.05; done`;
