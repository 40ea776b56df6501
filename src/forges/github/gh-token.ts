import { spawnSync } from 'node:child_process';
import { GITHUB_HOST } from '../../contract/github.ts';

export function readGhToken(site = GITHUB_HOST): string | undefined {
  const { status, stdout } = spawnSync('gh', ['auth', 'token', '--hostname', site], { encoding: 'utf8' });
  return status === 0 ? stdout.trim() : undefined;
}
