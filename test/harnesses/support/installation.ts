import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { networkInterfaces, tmpdir } from 'node:os';
import { join } from 'node:path';

const HARNESS_PACKAGES = [
  '@anthropic-ai/claude-code',
  '@openai/codex',
  '@opencode/cli',
  '@earendil-works/pi-coding-agent',
  '@github/copilot',
];

/** Where `npm install --prefix DIRECTORY` has put `HARNESS_PACKAGES`. */
export const HARNESS_DIRECTORY = process.env.HEED_TEST_HARNESSES ?? join(tmpdir(), 'heed-harnesses');
export const HARNESS_BIN_DIRECTORY = join(HARNESS_DIRECTORY, 'node_modules/.bin');

/**
 * Runs a command with loopback as its only network, because the harnesses contact their makers by default. The PID
 * namespace ends every background process with the command. The shell stays as process 1, to reap orphans.
 */
export const ISOLATION_COMMAND = [
  ['unshare', '--net', '--pid', '--mount-proc', '--kill-child'],
  process.getuid() === 0 ? [] : ['--map-root-user'],
  ['sh', '-c', 'ip link set lo up && "$@"; exit $?', 'sh'],
].flat();

/** Returns what is missing to run the real harnesses, or undefined. */
export function findMissingRequirement() {
  if (!HARNESS_PACKAGES.every((name) => existsSync(join(HARNESS_DIRECTORY, 'node_modules', name))))
    return `npm install --prefix ${HARNESS_DIRECTORY} ${HARNESS_PACKAGES.join(' ')}`;
  const [program, ...args] = ISOLATION_COMMAND;
  const isUsable = spawnSync(program, [...args, 'tmux', '-V']).status === 0;
  return isUsable ? undefined : 'tmux, iproute2 and the right to create namespaces';
}

export function assertLoopbackOnly() {
  const names = Object.keys(networkInterfaces());
  if (names.join() !== 'lo') throw new Error(`A harness may run only with loopback, but found: ${names.join(', ')}`);
}
