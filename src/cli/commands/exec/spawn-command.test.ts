import { expect, it } from 'vitest';
import { HAS_PROCFS } from '../../../core/process-info.ts';
import { spawnCommand } from './spawn-command.ts';

const OPTIONS = { stdio: ['ignore', 'ignore', 'ignore'] };
const runScript = async (script) => (await spawnCommand('sh', ['-c', script], OPTIONS)).exit;

it.for([
  ['exit 0', { status: 0, signal: null }],
  ['exit 162', { status: 162, signal: null }],
  ['kill -TERM $$', { status: null, signal: 'SIGTERM' }],
])('reports the status of %s', async ([script, expected]) => {
  expect(await runScript(script)).toEqual(expected);
});

it.runIf(HAS_PROCFS).for([34, 64])('reports the real-time signal %i', async (signalNumber) => {
  expect(await runScript(`kill -${signalNumber} $$`)).toEqual({ status: null, signal: `SIG${signalNumber}` });
});

it('rejects with the code of a program that cannot be started', async () => {
  await expect(spawnCommand('/missing/program', [], OPTIONS)).rejects.toMatchObject({ code: 'ENOENT' });
});
