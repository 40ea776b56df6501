// Peers run with loopback as their only network, and with none of the user's variables. Restate, for one, checks for
// new releases at start-up regardless of its settings.
import { execFileSync, spawnSync } from 'node:child_process';

const LOOPBACK_ONLY_ARGS = ['--net', 'sh', '-c', 'PATH="$PATH:/usr/sbin" ip link set lo up && exec "$@"', 'sh'];

export const IS_ISOLATED = process.env.BENCH_ISOLATED === '1';

/** Installs the peers, runs this process's command again in a network namespace, and returns its exit status. */
export function rerunIsolated() {
  execFileSync('npm', ['install', '--ignore-scripts', '--no-package-lock', '--no-audit', '--no-fund'], {
    cwd: import.meta.dirname,
  });
  const { PATH, BENCH_SCALE, BENCH_FILTER } = process.env;
  const env = { PATH, BENCH_SCALE, BENCH_FILTER, BENCH_ISOLATED: '1' };
  const { status, error } = spawnSync('unshare', [...LOOPBACK_ONLY_ARGS, ...process.argv], { stdio: 'inherit', env });
  if (error) throw new Error('--peers needs Linux, and the right to create a network namespace.', { cause: error });
  return status ?? 1;
}
