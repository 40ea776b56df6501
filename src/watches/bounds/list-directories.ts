import { join } from 'node:path';
import type { AllowedDirectory } from '../../contract/operations/bounds.ts';
import type { DirectoryPolicy } from '../../host/directory-policy.ts';
import { listRecordedWorktrees } from '../../git/worktree-links.ts';

/** `policy` must be for `vaultId` alone. */
export function listAllowedDirectories(policy: DirectoryPolicy, vaultId: string): AllowedDirectory[] {
  const { projects, allowedPaths, logsRoot } = policy.bounds;
  const project = projects.find((candidate) => candidate.vaultId === vaultId);
  const toEntry = (path: string, source: AllowedDirectory['source']): AllowedDirectory => ({
    vault_id: vaultId,
    project: project?.root ?? null,
    path,
    source,
    is_readable: policy.classifyPath(path).kind === 'allowed',
  });
  const personEntries = allowedPaths.map(({ path }) => toEntry(path, 'person'));
  if (!project) return personEntries;
  const worktrees = listRecordedWorktrees(project.root).map((path) => toEntry(path, 'worktree'));
  return [
    toEntry(project.root, 'checkout'),
    ...(project.gitDirectory ? [toEntry(project.gitDirectory, 'git_directory')] : []),
    ...worktrees.filter((entry) => entry.is_readable),
    toEntry(join(logsRoot, project.id), 'logs'),
    ...personEntries,
  ];
}
