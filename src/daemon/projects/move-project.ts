import { statSync } from 'node:fs';
import {
  findProject,
  loadAllowedPaths,
  saveAllowedPath,
  deleteAllowedPath,
  saveProject,
} from '../../access/projects.ts';
import { relocateVault } from '../../access/relocate-vault.ts';
import type { Project } from '../../contract/directory-bounds.ts';
import { Refusal } from '../../contract/refusal.ts';
import { rebasePath } from '../../core/paths.ts';
import { quoteShellArgument } from '../../core/text.ts';
import { readDirectoryIdentity } from '../../host/directory-policy.ts';
import { relocateWorktrees } from '../../inbox/relocate-worktrees.ts';
import { relocateRuns } from '../../procedures/runs/relocate-runs.ts';
import type { Reader, Tx } from '../../store/store.ts';
import { endOutOfBoundsWatches } from '../../watches/bounds/end-out-of-bounds.ts';
import { relocateWatches } from '../../watches/bounds/relocate-watches.ts';
import type { WatchDependencies } from '../../watches/dependencies.ts';
import { findSeparateGitDirectory } from './find-git-directory.ts';

async function assertDestinationIsAvailable(db: Reader, destination: string): Promise<void> {
  if (!statSync(destination).isDirectory())
    throw new Refusal('invalid_params', `${destination} is not a directory.`, { field: 'to' });
  if (await findProject(db, destination))
    throw new Refusal(
      'state_conflict',
      `${destination} is already a project. To replace it, first run: heed projects remove ${quoteShellArgument(destination)}`,
    );
}

/** Records the new root of `project` everywhere that its old one is stored. Returns the number of watches moved. */
export async function moveProject(
  tx: Tx,
  dependencies: WatchDependencies,
  project: Project,
  destination: string,
): Promise<number> {
  await assertDestinationIsAvailable(tx, destination);
  // A project nested in this one keeps its paths until it is moved itself.
  const oldPolicy = await dependencies.policies.loadForVaults(tx, [project.vaultId]);
  const relocatePath = (path: string): string =>
    oldPolicy.findOwner(path)?.projectId === project.id ? rebasePath(path, project.root, destination) : path;

  const rootIdentity = readDirectoryIdentity(destination);
  for (const entry of await loadAllowedPaths(tx)) {
    if (entry.projectId !== project.id) continue;
    await deleteAllowedPath(tx, entry.vaultId, entry.path);
    await saveAllowedPath(tx, entry.vaultId, { ...entry, path: relocatePath(entry.path), rootIdentity });
  }
  await relocateVault(tx, project, destination);
  const newPolicy = await dependencies.policies.loadForVaults(tx, []);
  await saveProject(tx, {
    vaultId: project.vaultId,
    gitDirectory: findSeparateGitDirectory(newPolicy, destination),
    rootIdentity,
  });

  await relocateWorktrees(tx, relocatePath);
  await relocateRuns(tx, relocatePath);
  const movedCount = await relocateWatches(tx, dependencies.lifecycle, relocatePath);
  await endOutOfBoundsWatches(tx, dependencies);
  tx.signal('projectMoved');
  return movedCount;
}
