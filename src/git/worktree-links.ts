import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { skipIfFileMissing } from '../core/errors.ts';
import { toAbsolutePath, tryResolvePath } from '../core/paths.ts';
import { readGitFile, readPointerFile, detectRepoLayout } from './layout.ts';

export interface WorktreeLink {
  /** The repository that the worktree's `.git` file names. */
  commonDirectory: string;
  /** The repository also names this directory as its worktree. A `.git` file alone can name any repository. */
  isMutual: boolean;
}

/** The worktree path that an entry of a repository's `worktrees` directory records. */
function readWorktreePath(entry: string): string | undefined {
  const dotGit = readPointerFile(join(entry, 'gitdir'));
  return dotGit && tryResolvePath(dirname(toAbsolutePath(entry, dotGit)))?.path;
}

/** Undefined unless the resolved path `directory` has the `.git` file of a linked worktree. */
export function readWorktreeLink(directory: string): WorktreeLink | undefined {
  // Most directories have no .git, and existsSync reports that without the cost of an exception.
  const target = existsSync(`${directory}/.git`) ? readGitFile(directory) : undefined;
  const entry = target && tryResolvePath(target)?.path;
  if (!entry || basename(dirname(entry)) !== 'worktrees') return undefined;
  return { commonDirectory: dirname(dirname(entry)), isMutual: readWorktreePath(entry) === directory };
}

/** The worktree paths that the repository at `root` records, whether or not they exist. */
export function listRecordedWorktrees(root: string): string[] {
  const registry = join(detectRepoLayout(root)?.commonDir ?? root, 'worktrees');
  const names = skipIfFileMissing(() => readdirSync(registry)) ?? [];
  return names.flatMap((name) => readWorktreePath(join(registry, name)) ?? []).toSorted();
}
