import { join } from 'node:path';
import { isInside } from '../../core/paths.ts';
import type { DirectoryPolicy } from '../../host/directory-policy.ts';
import { detectRepoLayout } from '../../git/layout.ts';

/**
 * The repository of the checkout at `root`, if it is not in the default location. It is recorded only when a person
 * initializes or moves the project, because an agent can edit the `.git` file that names it.
 */
export function findSeparateGitDirectory(policy: DirectoryPolicy, root: string): string | null {
  const directory = detectRepoLayout(root)?.commonDir;
  if (!directory || directory === root || directory === join(root, '.git')) return null;
  const owner = policy.findOwner(directory)?.project;
  if (!owner || owner.root === root) return directory;
  // Of another project's directories, only a submodule's repository can be this project's own.
  const submodules = join(owner.gitDirectory ?? join(owner.root, '.git'), 'modules');
  return isInside(directory, submodules) && isInside(root, owner.root) ? directory : null;
}
