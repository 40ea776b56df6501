import type { AllowedPath, DirectoryBounds, Project } from '../contract/directory-bounds.ts';
import { generateId } from '../core/digest.ts';
import { fromJson } from '../core/json.ts';
import { prepareQuery } from '../store/prepared.ts';
import { readSetting, writeSetting } from '../store/settings.ts';
import type { Reader, Tx } from '../store/store.ts';
import { detachVault } from './vaults.ts';

const REVISION_SETTING = 'directory_bounds_revision';

const selectProjects = prepareQuery((db) =>
  db
    .selectFrom('projects')
    .innerJoin('vaults', 'vaults.vault_id', 'projects.vault_id')
    .select([
      'project_id as id',
      'projects.vault_id as vaultId',
      'root',
      'git_directory as gitDirectory',
      'root_identity as rootIdentity',
    ])
    .$narrowType<{ root: string }>()
    .orderBy('root'),
);

export const loadProjects = (db: Reader): Promise<Project[]> => selectProjects(db, {});

export const findProject = async (db: Reader, root: string): Promise<Project | undefined> =>
  (await loadProjects(db)).find((project) => project.root === root);

export async function loadVaultIds(db: Reader): Promise<string[]> {
  const rows = await db.selectFrom('vaults').select('vault_id').orderBy('vault_id').execute();
  return rows.map((row) => row.vault_id);
}

/** An operator can use every vault. */
export async function loadUsableVaultIds(db: Reader, principalId: string): Promise<string[]> {
  const row = await db
    .selectFrom('principals')
    .select(['role', 'vaults'])
    .where('id', '=', principalId)
    .executeTakeFirst();
  if (!row) return [];
  return row.role === 'operator' ? loadVaultIds(db) : fromJson(row.vaults);
}

export function loadAllowedPaths(db: Reader): Promise<(AllowedPath & { vaultId: string })[]> {
  return db
    .selectFrom('allowed_paths')
    .select(['vault_id as vaultId', 'path', 'project_id as projectId', 'root_identity as rootIdentity'])
    .orderBy('path')
    .execute();
}

export async function loadLogOwners(db: Reader): Promise<DirectoryBounds['logOwners']> {
  const rows = await db.selectFrom('log_owners').select(['command_id', 'project_id']).execute();
  return Object.fromEntries(rows.map((row) => [row.command_id, row.project_id]));
}

/** Changes whenever `projects`, `allowed_paths` or `log_owners` does. Random, so a rolled-back value never recurs. */
export const readBoundsRevision = async (db: Reader): Promise<string> =>
  (await readSetting(db, REVISION_SETTING)) ?? '';

export async function updateBoundsRevision(tx: Tx): Promise<void> {
  await writeSetting(tx, REVISION_SETTING, generateId('revision', 16));
  tx.signalPeers('boundsChanged');
}

export async function saveAllowedPath(tx: Tx, vaultId: string, entry: AllowedPath): Promise<void> {
  const owner = { project_id: entry.projectId, root_identity: entry.rootIdentity };
  await tx
    .insertInto('allowed_paths')
    .values({ vault_id: vaultId, path: entry.path, ...owner })
    .onConflict((conflict) => conflict.columns(['vault_id', 'path']).doUpdateSet(owner))
    .execute();
  await updateBoundsRevision(tx);
}

export async function deleteAllowedPath(tx: Tx, vaultId: string, path: string): Promise<void> {
  await tx.deleteFrom('allowed_paths').where('vault_id', '=', vaultId).where('path', '=', path).execute();
  await updateBoundsRevision(tx);
}

/** Registers the vault's root as a project, or updates the project that it already is. */
export async function saveProject(
  tx: Tx,
  { vaultId, gitDirectory, rootIdentity }: Omit<Project, 'id' | 'root'>,
): Promise<void> {
  const location = { git_directory: gitDirectory, root_identity: rootIdentity };
  await tx
    .insertInto('projects')
    .values({ project_id: generateId('project', 16), vault_id: vaultId, ...location })
    .onConflict((conflict) => conflict.column('vault_id').doUpdateSet(location))
    .execute();
  await updateBoundsRevision(tx);
}

/** Also deletes the project's allowed paths, and other projects' allowed paths inside it. */
export async function deleteProject(tx: Tx, { id, vaultId }: Project): Promise<void> {
  await tx
    .deleteFrom('allowed_paths')
    .where((eb) => eb.or([eb('vault_id', '=', vaultId), eb('project_id', '=', id)]))
    .execute();
  await tx.deleteFrom('projects').where('project_id', '=', id).execute();
  await detachVault(tx, vaultId);
  await updateBoundsRevision(tx);
}
