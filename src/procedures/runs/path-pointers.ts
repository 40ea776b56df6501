import { existsSync } from 'node:fs';
import { isAbsolute, resolve } from 'node:path';
import { POINTER_FORMS } from '../../contract/pointer.ts';
import { Refusal } from '../../contract/refusal.ts';
import { expandHome, isInside } from '../../core/paths.ts';

const ASCII_WITHOUT_SPACES = /^[!-~]*$/;
const FILE_EXTENSION = /\S\.[A-Za-z0-9]{1,10}$/;

/**
 * Rejects free text after `file:` or `git:`, which is syntactically a path with spaces. Inside `worktree`, such a path
 * must exist. Paths outside `worktree` are never read, so only their syntax is checked.
 */
export function assertPathPointer(field: string, pointer: string | null | undefined, worktree?: string | null): void {
  const [, filePath, repositoryPath] = /^(?:file:(.+)|git:(.*)@.+)$/s.exec(pointer ?? '') ?? [];
  const path = expandHome(filePath ?? repositoryPath ?? '');
  if (ASCII_WITHOUT_SPACES.test(path)) return;

  const resolvedPath = worktree && resolve(worktree, path);
  const isInWorktree = resolvedPath && isInside(resolvedPath, worktree);
  const isPath = isInWorktree
    ? existsSync(resolvedPath)
    : isAbsolute(path) || path.startsWith('../') || FILE_EXTENSION.test(path);
  if (isPath) return;
  const cause = isInWorktree ? `does not exist in ${worktree}` : 'is relative and has no file extension';
  throw new Refusal('invalid_params', `${field} must be a pointer, not text: ${POINTER_FORMS}. Its path ${cause}.`, {
    field,
  });
}
