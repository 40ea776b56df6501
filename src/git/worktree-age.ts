import { statSync } from 'node:fs';
import { join } from 'node:path';
import { readGitFile } from './layout.ts';

/**
 * Returns when the linked worktree at `root` was added, in Unix milliseconds, or 0 for any other directory. What was
 * recorded for `root` before that time belongs to a removed worktree that had the same path.
 */
export function getWorktreeCreationTime(root: string): number {
  try {
    const gitDir = readGitFile(root);
    // Git writes this file once. Unlike a birth time, its mtime survives a move to another file system.
    return gitDir ? Math.floor(statSync(join(gitDir, 'commondir')).mtimeMs) : 0;
  } catch {
    // A submodule has no commondir, and the path of a caller on another host may be unreadable.
    return 0;
  }
}
