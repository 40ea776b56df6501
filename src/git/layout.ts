import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { skipIfFileMissing } from '../core/errors.ts';
import { toAbsolutePath, resolvePath } from '../core/paths.ts';

const MAX_POINTER_BYTES = 1024 * 1024;

export interface RepoLayout {
  /** Holds this worktree's HEAD. */
  gitDir: string;
  /** Holds the objects and the refs that all worktrees share. */
  commonDir: string;
}

const statIfExists = (path: string) => skipIfFileMissing(() => statSync(path));

/** Reads a small git file that contains a path, such as `.git`, `commondir` or `gitdir`. */
export function readPointerFile(file: string): string | undefined {
  const stats = statIfExists(file);
  return stats?.isFile() && stats.size <= MAX_POINTER_BYTES ? readFileSync(file, 'utf8').trim() : undefined;
}

/** The unresolved path that the `.git` file in `directory` names, if that is a file. */
export function readGitFile(directory: string): string | undefined {
  const target = /^gitdir: ([^\n\0]+)$/.exec(readPointerFile(join(directory, '.git')) ?? '')?.[1];
  return target && toAbsolutePath(directory, target);
}

function findGitDir(repo: string): string | undefined {
  const dotGit = join(repo, '.git');
  const stats = statIfExists(dotGit);
  if (!stats) return repo;
  if (stats.isDirectory()) return resolvePath(dotGit).path;
  const target = readGitFile(repo);
  return target && resolvePath(target).path;
}

/** Recognises an ordinary repository, a bare one or a linked worktree, without running git. */
export function detectRepoLayout(repo: string): RepoLayout | undefined {
  const gitDir = findGitDir(repo);
  if (!gitDir || !statIfExists(join(gitDir, 'HEAD'))?.isFile()) return undefined;
  const commonDirPointer = readPointerFile(join(gitDir, 'commondir'));
  const commonDir = commonDirPointer ? resolvePath(toAbsolutePath(gitDir, commonDirPointer)).path : gitDir;
  return ['objects', 'refs'].every((name) => statIfExists(join(commonDir, name))?.isDirectory())
    ? { gitDir, commonDir }
    : undefined;
}
