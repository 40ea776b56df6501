// Measures the resource usage of processes on Linux.
import assert from 'node:assert/strict';
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { measureMs } from './measure.js';

export const IS_LINUX = process.platform === 'linux';

export function listChildPids(pid) {
  return execFileSync('pgrep', ['-P', String(pid)], { encoding: 'utf8' })
    .trim()
    .split('\n')
    .map(Number);
}

/** Returns the total proportional set size (PSS) of `pids`, or undefined on systems other than Linux. */
export function readMemoryMiB(pids) {
  if (!IS_LINUX) return undefined;
  const readPssKiB = (pid) => Number(/^Pss:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))[1]);
  return pids.reduce((sum, pid) => sum + readPssKiB(pid), 0) / 1024;
}

/** Returns the CPU usage of all threads of `pid` during `task`, as a percentage of one core. */
export async function measureCpuPercent(pid, task) {
  const ticksPerSecond = Number(execFileSync('getconf', ['CLK_TCK'], { encoding: 'utf8' }));
  const readCpuTimeMs = () => {
    // Fields are indexed from the end of the process name, which may contain spaces.
    const [userTicks, systemTicks] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ').slice(11);
    return ((Number(userTicks) + Number(systemTicks)) * 1000) / ticksPerSecond;
  };
  const initialCpuMs = readCpuTimeMs();
  const elapsedMs = await measureMs(task);
  return (100 * (readCpuTimeMs() - initialCpuMs)) / elapsedMs;
}

/** Counts fsync and fdatasync calls of `pid` during `task`. Returns `{ count }`, or `{ skipped }` with the reason. */
export async function countFsyncs(pid, task) {
  if (spawnSync('strace', ['-V']).error) return { skipped: 'strace is not installed' };
  const args = ['-f', '-c', '-U', 'calls,name', '-e', 'trace=fsync,fdatasync', '-p', String(pid)];
  const strace = spawn('strace', args, { stdio: ['ignore', 'ignore', 'pipe'] });
  const closed = once(strace, 'close');
  let stderr = '';
  const isAttached = await new Promise((resolve) => {
    strace.stderr.on('data', (chunk) => {
      stderr += chunk;
      if (/Process \d+ attached/.test(stderr)) resolve(true);
    });
    strace.on('close', () => resolve(false));
  });
  if (!isAttached) return { skipped: stderr.trim().split('\n').at(-1) };
  try {
    await task();
  } finally {
    strace.kill('SIGINT');
    await closed;
  }
  const count = Number(/(\d+) total/.exec(stderr)?.[1]);
  assert(count > 0, `strace counted no fsync calls in process ${pid}: ${stderr}`);
  return { count };
}
