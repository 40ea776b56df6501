import { loadProjects, loadVaultIds } from '../../access/projects.ts';
import type { AllowedPath } from '../../contract/directory-bounds.ts';
import { readDirectoryIdentity, type DirectoryPolicy, type PathOwner } from '../../host/directory-policy.ts';
import type { Reader } from '../../store/store.ts';
import type { BoundsRequest } from './bounds.ts';
import type { DirectoryPolicies } from './directory-policies.ts';

export interface PlannedPath {
  entry: AllowedPath;
  /** The other project that contains the path. */
  owner: PathOwner | undefined;
}

export interface AllowedPathsPlan {
  /** `label` is the vault's project root, or its id if it has no project. */
  additions: { vaultId: string; label: string; paths: PlannedPath[] }[];
  /** Roots inside a project. A request without `vaults` does not grant these roots to other projects. */
  skippedRoots: string[];
}

/** Returns a planned entry for each of `roots` that `policy` does not allow yet. */
export function planPaths(policy: DirectoryPolicy, roots: string[]): PlannedPath[] {
  return roots.flatMap((path) => {
    const access = policy.classifyPath(path);
    if (access.kind === 'allowed') return [];
    const owner = access.kind === 'foreign' ? access.owner : undefined;
    const rootIdentity = owner?.project && readDirectoryIdentity(owner.project.root);
    return { entry: { path, projectId: owner?.projectId ?? null, rootIdentity: rootIdentity ?? null }, owner };
  });
}

export async function findProjectRoot(db: Reader, vaultId: string): Promise<string | undefined> {
  return (await loadProjects(db)).find((project) => project.vaultId === vaultId)?.root;
}

export async function loadVaultLabel(db: Reader, vaultId: string): Promise<string> {
  return (await findProjectRoot(db, vaultId)) ?? `the vault ${vaultId}`;
}

export async function planAllowedPaths(
  db: Reader,
  policies: DirectoryPolicies,
  { roots, vaults }: BoundsRequest,
): Promise<AllowedPathsPlan> {
  const additions: AllowedPathsPlan['additions'] = [];
  const skippedRoots = new Set<string>();
  if (roots.length === 0) return { additions, skippedRoots: [] };
  for (const vaultId of vaults ?? (await loadVaultIds(db))) {
    const policy = await policies.loadForVaults(db, [vaultId]);
    const paths: PlannedPath[] = [];
    for (const planned of planPaths(policy, roots)) {
      if (planned.owner && !vaults) skippedRoots.add(planned.entry.path);
      else paths.push(planned);
    }
    if (paths.length > 0) additions.push({ vaultId, label: await loadVaultLabel(db, vaultId), paths });
  }
  return { additions, skippedRoots: [...skippedRoots] };
}
