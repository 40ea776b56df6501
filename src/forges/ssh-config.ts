import { execFile } from 'node:child_process';
import { SECOND } from '../core/duration.ts';

/** Lasts as long as the process, because a run reads its worktree's remote at every change. */
const hostNames = new Map<string, Promise<string>>();

function readHostName(alias: string): Promise<string> {
  return new Promise((resolve) =>
    execFile('ssh', ['-G', '--', alias], { timeout: 5 * SECOND }, (_error, stdout) =>
      resolve(/^hostname (.+)$/m.exec(stdout)?.[1]?.toLowerCase() ?? alias),
    ),
  );
}

/** Returns the host name that the user's SSH configuration gives to `alias`, or `alias`. `ssh -G` does not connect. */
export const resolveSshHostName = (alias: string): Promise<string> =>
  hostNames.getOrInsertComputed(alias, readHostName);
