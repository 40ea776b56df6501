import { lstatSync, readlinkSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join, relative } from 'node:path';
import { skipIfFileMissing } from './errors.ts';

export function expandHome(path: string): string {
  return path === '~' || path.startsWith('~/') ? homedir() + path.slice(1) : path;
}

/** Whether `path` is `root` or a descendant of `root`. Both must be resolved. */
export function isInside(path: string, root: string): boolean {
  return path === root || path.startsWith(root.endsWith('/') ? root : `${root}/`);
}

/** Replaces the prefix `oldRoot` of `path` with `newRoot`. A path outside `oldRoot` is returned unchanged. */
export function rebasePath(path: string, oldRoot: string, newRoot: string): string {
  return isInside(path, oldRoot) ? join(newRoot, relative(oldRoot, path)) : path;
}

/** Joins without normalizing, because `..` after a symlink can only be resolved by the file system. */
export function toAbsolutePath(baseDirectory: string, path: string): string {
  return isAbsolute(path) ? path : `${baseDirectory}/${path}`;
}

/** Makes a user-supplied `path` absolute. `path` may be relative to `baseDirectory` or start with `~`. */
export const expandUserPath = (baseDirectory: string, path: string): string =>
  toAbsolutePath(baseDirectory, expandHome(path));

export interface ResolvedPath {
  path: string;
  exists: boolean;
}

const MAX_SYMLINK_DEPTH = 40;

/** Resolves every symlink in the absolute `path`, even if its last segments or a symlink's target do not exist. */
export function resolvePath(path: string, symlinkDepth = 0): ResolvedPath {
  const realPath = skipIfFileMissing(() => realpathSync.native(path));
  if (realPath !== undefined) return { path: realPath, exists: true };
  const parent = resolvePath(dirname(path), symlinkDepth).path;
  const candidatePath = join(parent, basename(path));
  const stats = skipIfFileMissing(() => lstatSync(candidatePath, { throwIfNoEntry: false }));
  if (!stats?.isSymbolicLink()) return { path: candidatePath, exists: stats !== undefined };
  if (symlinkDepth >= MAX_SYMLINK_DEPTH) throw Object.assign(new Error('too many symbolic links'), { code: 'ELOOP' });
  return resolvePath(toAbsolutePath(parent, readlinkSync(candidatePath)), symlinkDepth + 1);
}

/** Like `resolvePath`, but returns undefined on a symlink loop or an unreadable directory. */
export function tryResolvePath(path: string): ResolvedPath | undefined {
  try {
    return resolvePath(path);
  } catch {
    return undefined;
  }
}
