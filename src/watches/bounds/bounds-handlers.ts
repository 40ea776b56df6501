import { recordAuditEntry, type Actor } from '../../access/audit.ts';
import { authorizeVaultAccess } from '../../access/principal-access.ts';
import { deleteAllowedPath, loadAllowedPaths, loadUsableVaultIds, loadVaultIds } from '../../access/projects.ts';
import type { Caller } from '../../contract/caller.ts';
import { formatPortTarget } from '../../contract/port-target.ts';
import type { boundsOperations } from '../../contract/operations/bounds.ts';
import type { OperationHandlers, Input, Reply } from '../../contract/operations/index.ts';
import { Refusal } from '../../contract/refusal.ts';
import { quoteShellArgument } from '../../core/text.ts';
import type { DirectoryPolicy } from '../../host/directory-policy.ts';
import type { Reader, Tx } from '../../store/store.ts';
import type { WatchDependencies } from '../dependencies.ts';
import { deleteAllowedPorts, loadAllowedPorts } from './allowed-ports.ts';
import type { BoundsService } from './bounds-service.ts';
import { deleteHosts, loadAllowedHosts, resolvePathField, type Bounds, type BoundsRequest } from './bounds.ts';
import { endOutOfBoundsWatches, endWatchesOnHosts, endWatchesOnPorts } from './end-out-of-bounds.ts';
import { listAllowedDirectories } from './list-directories.ts';
import { findProjectRoot } from './plan-allowed-paths.ts';

/** Without `vault_id`, an operator's request applies to every vault, and any other caller's to its first vault. */
export async function buildBoundsRequest(
  db: Reader,
  caller: Caller,
  { roots, hosts, ports = [], vault_id }: Bounds & { vault_id?: string | undefined },
): Promise<BoundsRequest> {
  const isForEveryVault = vault_id === undefined && (caller.role === 'operator' || caller.role === 'setup');
  if (isForEveryVault || (vault_id === undefined && roots.length + ports.length === 0)) return { roots, hosts, ports };
  return { roots, hosts, ports, vaults: [(await authorizeVaultAccess(db, caller, vault_id)).vaultId] };
}

/** Explains why `path` is readable without an entry of its own. Returns undefined if `path` is not readable. */
function explainAccess(policy: DirectoryPolicy, path: string): string | undefined {
  const access = policy.classifyPath(path);
  if (access.kind !== 'allowed') return undefined;
  const project = policy.findOwner(path)?.project;
  if (project && policy.bounds.vaultIds.includes(project.vaultId))
    return `${path} is part of the project ${project.root}, which can always read it. To remove the project: heed projects remove ${quoteShellArgument(project.root)}`;
  const parent = policy.bounds.allowedPaths.find((entry) => entry.path === access.root)?.path ?? project?.root;
  return `${path} is readable as part of ${parent}. To remove that: heed allow --remove ${quoteShellArgument(parent ?? path)}`;
}

async function removePorts(tx: Tx, ports: number[], vaultIds: string[], actor: Actor): Promise<void> {
  const unknownPorts = new Set(ports);
  for (const vaultId of vaultIds) {
    const deletedPorts = await deleteAllowedPorts(tx, vaultId, ports);
    for (const port of deletedPorts) unknownPorts.delete(port);
    if (deletedPorts.length > 0) await recordAuditEntry(tx, actor, 'bounds.remove', vaultId, { ports: deletedPorts });
  }
  const [unknownPort] = unknownPorts;
  if (unknownPort)
    throw new Refusal('not_found', `${formatPortTarget(unknownPort)} is not an allowed port. See: heed allow --list`);
}

export function createBoundsHandlers(
  dependencies: WatchDependencies,
  boundsService: BoundsService,
): Omit<OperationHandlers<typeof boundsOperations>, 'bounds.card'> {
  const { store, clock, policies } = dependencies;

  /** Returns a warning if `root` is still readable through its project or a parent directory. */
  async function removeRoot(tx: Tx, root: string, vaultIds: string[], actor: Actor): Promise<string | undefined> {
    const { path } = resolvePathField(root, 'roots');
    // Also match the unresolved `root`: the stored path may have become a symbolic link since it was allowed.
    const entries = (await loadAllowedPaths(tx)).filter(
      (entry) => vaultIds.includes(entry.vaultId) && (entry.path === path || entry.path === root),
    );
    for (const entry of entries) {
      await deleteAllowedPath(tx, entry.vaultId, entry.path);
      await recordAuditEntry(tx, actor, 'bounds.remove', entry.vaultId, { roots: [entry.path] });
    }
    const affectedVaultIds = entries.length > 0 ? entries.map((entry) => entry.vaultId) : vaultIds;
    const explanation = explainAccess(await policies.loadForVaults(tx, affectedVaultIds), path);
    if (entries.length > 0) return explanation;
    throw new Refusal('not_found', explanation ?? `${path} is not an allowed directory. See: heed allow --list`);
  }

  async function removeBounds(tx: Tx, input: Input<'bounds.remove'>, actor: Actor): Promise<Reply<'bounds.remove'>> {
    const { roots, hosts, vaults = await loadVaultIds(tx) } = await buildBoundsRequest(tx, actor.caller, input);
    const allowedHosts = await loadAllowedHosts(tx);
    const unknownHost = hosts.find((host) => !allowedHosts.includes(host));
    if (unknownHost) throw new Refusal('not_found', `${unknownHost} is not an allowed host. See: heed allow --list`);
    await removePorts(tx, input.ports, vaults, actor);
    const warnings: string[] = [];
    for (const root of roots) {
      const warning = await removeRoot(tx, root, vaults, actor);
      if (warning) warnings.push(warning);
    }
    if (hosts.length > 0) {
      await deleteHosts(tx, hosts);
      await recordAuditEntry(tx, actor, 'bounds.remove', 'hosts', { hosts });
      await boundsService.removeDisallowedTemplateHosts(tx, actor);
    }
    const ended_watches =
      (await endOutOfBoundsWatches(tx, dependencies)) +
      (await endWatchesOnHosts(tx, dependencies, hosts)) +
      (await endWatchesOnPorts(tx, dependencies, input.ports));
    return { ended_watches, warnings };
  }

  return {
    'bounds.allow': (input, { caller }) =>
      store.write(async (tx) => {
        const request = await buildBoundsRequest(tx, caller, input);
        return caller.role === 'agent'
          ? boundsService.submitRequest(tx, request, caller)
          : boundsService.allow(tx, request, { caller, now: clock.now() });
      }),

    'bounds.remove': (input, { caller }) => store.write((tx) => removeBounds(tx, input, { caller, now: clock.now() })),

    'bounds.list': ({ vault_id }, { caller }) =>
      store.read(async (db) => {
        const vaultIds =
          vault_id === undefined
            ? await loadUsableVaultIds(db, caller.id)
            : [(await authorizeVaultAccess(db, caller, vault_id)).vaultId];
        const directories: Reply<'bounds.list'>['directories'] = [];
        const ports: Reply<'bounds.list'>['ports'] = [];
        for (const vaultId of vaultIds) {
          directories.push(...listAllowedDirectories(await policies.loadForVaults(db, [vaultId]), vaultId));
          for (const port of await loadAllowedPorts(db, vaultId))
            ports.push({ vault_id: vaultId, project: (await findProjectRoot(db, vaultId)) ?? null, port });
        }
        return { directories, ports, hosts: await loadAllowedHosts(db) };
      }),

    'package.upgrade_status': async () => ({
      is_pending: (await store.read((db) => boundsService.listPendingUpgrades(db))).length > 0,
    }),
  };
}
