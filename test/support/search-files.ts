import { spawnSync } from 'node:child_process';

/** Reads in another process, because closing a SQLite file here would release this process's locks on it. */
export function listFilesContaining(directory, text) {
  const { status, stdout, stderr } = spawnSync('grep', ['-rlF', '--', text, directory], { encoding: 'utf8' });
  if (status !== 0 && status !== 1) throw new Error(`grep failed with status ${status}: ${stderr}`);
  return stdout.split('\n').filter(Boolean);
}
