import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { expect, it } from 'vitest';
import { createTempDirectory } from '../../test/support/files.ts';
import { hasProcessExited } from '../core/process-info.ts';
import { SUPERVISOR_SCRIPT } from './waiter-supervisor.ts';

/** `prefix` is the part of the payload that the launcher has already read. */
const buildArgs = (waiter, prefix = '{}') => [
  '-c',
  `input=$2\n${SUPERVISOR_SCRIPT}\nsupervise_waiter sh -c "$1"`,
  'sh',
  waiter,
  prefix,
];
const superviseSync = (waiter, { prefix, input = 'payload', shell = 'sh' } = {}) =>
  spawnSync(shell, buildArgs(waiter, prefix), { cwd: createTempDirectory(), input, encoding: 'utf8' });

it("restarts a killed waiter, and passes on only the waiter's own input, output and status", () => {
  const waiter = '[ -e killed ] || { touch killed; kill -KILL $$; }; cat >&2; exit 2';
  expect(superviseSync(waiter)).toMatchObject({ status: 2, stderr: 'payload' });
});

it.each(['sh', 'bash'])('in %s, gives a restarted waiter the rest of a payload that the killed one read', (shell) => {
  const waiter = '[ -e killed ] || { cat > killed; kill -KILL $$; }; cat >&2; exit 2';
  const rest = `${' 100% é\\n'.repeat(20_000)}"}`;
  const result = superviseSync(waiter, { prefix: '{"prompt":"', input: `${rest}\n`, shell });
  expect(result).toMatchObject({ status: 2, stderr: rest });
});

it('restarts a waiter at most 20 times', () => {
  expect(superviseSync('printf x; kill -KILL $$')).toMatchObject({ status: 137, stdout: 'x'.repeat(21) });
});

it('ends the waiter when it is terminated itself', async () => {
  const supervisor = spawn('sh', buildArgs('echo $$; exec sleep 600'));
  const [waiterPid] = await once(supervisor.stdout, 'data');
  supervisor.kill();
  expect(await once(supervisor, 'close')).toEqual([0, null]);
  await expect.poll(() => hasProcessExited(Number(waiterPid))).toBe(true);
});
