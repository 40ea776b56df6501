import { homedir } from 'node:os';
import { expandHome, isInside, tryResolvePath } from './paths.ts';

/** Expands `~` and resolves symbolic links and `..`, as far as the file system allows. */
export function resolveRoot(root: string): string {
  const path = expandHome(root);
  return tryResolvePath(path)?.path ?? path;
}

/** Whether `root` resolves to the user's home directory or one of its ancestors, such as `/`. */
export function isBroadRoot(root: string): boolean {
  return isInside(resolveRoot(homedir()), resolveRoot(root));
}
