import { existsSync } from 'node:fs';
import { Refusal } from '../../contract/refusal.ts';
import { expandUserPath } from '../../core/paths.ts';
import { findCheckoutRoot } from '../project.ts';

/** Returns the root of the checkout that `worktree` names, or else of the one that contains `workingDirectory`. */
export function resolveCheckoutRoot(
  worktree: string | undefined,
  workingDirectory: string | undefined,
): string | undefined {
  if (!workingDirectory) return worktree;
  const path = expandUserPath(workingDirectory, worktree ?? '.');
  if (existsSync(path)) return findCheckoutRoot(path);
  throw new Refusal('param_out_of_bounds', `worktree must be a directory, and ${path} does not exist.`, {
    param: 'worktree',
  });
}
