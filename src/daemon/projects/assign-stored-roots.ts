import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import {
  loadUsableVaultIds,
  loadVaultIds,
  saveAllowedPath,
  saveProject,
  updateBoundsRevision,
} from '../../access/projects.ts';
import type { Project } from '../../contract/directory-bounds.ts';
import { fromJson, isRecord } from '../../core/json.ts';
import { isInside } from '../../core/paths.ts';
import { AGENT_MODULE, getEventTopic } from '../../engine/events/matching.ts';
import { getCommandIdOfLog, readDirectoryIdentity } from '../../host/directory-policy.ts';
import { insertMissing } from '../../store/batches.ts';
import type { Reader, Tx } from '../../store/store.ts';
import type { DirectoryPolicies } from '../../watches/bounds/directory-policies.ts';
import { findSeparateGitDirectory } from './find-git-directory.ts';

/** The logs of an agent's running commands, and of those that it started within the retention period of events. */
async function listLogPaths(db: Reader, agentId: string): Promise<string[]> {
  const topic = getEventTopic({ module: AGENT_MODULE, name: 'command', version: 1 }, agentId);
  const events = await db.selectFrom('events').select('content').where('topic', '=', topic).execute();
  const running = await db.selectFrom('commands').select('log').where('agent_id', '=', agentId).execute();
  const reportedPaths = events.flatMap(({ content }) => {
    const { body } = fromJson(content);
    return isRecord(body) && typeof body['log'] === 'string' ? [body['log']] : [];
  });
  return [...new Set([...running.map((row) => row.log), ...reportedPaths])].filter((path) => existsSync(path));
}

async function recordLogOwners(tx: Tx, projects: Project[]): Promise<void> {
  for (const { id } of await tx.selectFrom('principals').select('id').where('role', '=', 'agent').execute()) {
    const [vaultId] = await loadUsableVaultIds(tx, id);
    const project = projects.find((candidate) => candidate.vaultId === vaultId);
    if (!project) continue;
    const rows = (await listLogPaths(tx, id)).flatMap((path) => {
      const command_id = getCommandIdOfLog(basename(path));
      return command_id ? [{ command_id, project_id: project.id, daemon_id: tx.daemonId, path }] : [];
    });
    await insertMissing(tx, 'log_owners', rows);
  }
}

/**
 * Migrates the roots that 0.1.0 shared among all agents and that are on this daemon's machine. A root in a project or
 * its worktrees goes to that project alone. Any other stays allowed for the existing vaults, unless it no longer exists.
 */
export async function assignStoredRoots(tx: Tx, policies: DirectoryPolicies): Promise<void> {
  const rows = await tx
    .deleteFrom('bounds')
    .where('kind', '=', 'root')
    .where('daemon', '=', tx.daemonId)
    .returning('value')
    .execute();
  if (rows.length === 0) return;
  const roots = rows.map((row) => row.value).filter((root) => existsSync(root));
  const initialPolicy = await policies.loadForVaults(tx, []);
  const { projects } = initialPolicy.bounds;
  for (const { root, vaultId } of projects) {
    const directory = findSeparateGitDirectory(initialPolicy, root);
    const wasAllowed = directory !== null && roots.some((allowedRoot) => isInside(directory, allowedRoot));
    const rootIdentity = readDirectoryIdentity(root);
    // A project that is not on this machine is left to the daemon that has it.
    if (rootIdentity) await saveProject(tx, { vaultId, gitDirectory: wasAllowed ? directory : null, rootIdentity });
  }
  const policy = await policies.loadForVaults(tx, []);
  const vaultIds = await loadVaultIds(tx);
  for (const path of roots) {
    const owner = policy.findOwner(path)?.project;
    // A worktree whose link is broken belongs to its project only through an entry.
    const isImplied =
      owner && (await policies.loadForVaults(tx, [owner.vaultId])).classifyPath(path).kind === 'allowed';
    if (isImplied) continue;
    for (const vaultId of owner ? [owner.vaultId] : vaultIds)
      await saveAllowedPath(tx, vaultId, { path, projectId: null, rootIdentity: null });
  }
  await recordLogOwners(tx, projects);
  await updateBoundsRevision(tx);
}
