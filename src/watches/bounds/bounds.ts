import { isAbsolute } from 'node:path';
import { HOST_NAME_HINT, isHostName } from '../../contract/host-name.ts';
import { createFieldError } from '../../contract/refusal.ts';
import { deduplicateValues } from '../../core/collections.ts';
import { expandHome, tryResolvePath, type ResolvedPath } from '../../core/paths.ts';
import { isForbidden } from '../../host/path-grants.ts';
import { executeInBatches, insertMissing } from '../../store/batches.ts';
import type { Reader, Tx } from '../../store/store.ts';
import { describeForbiddenPath } from './forbidden-path.ts';

const MAX_HOSTS = 64;

/** Directories, hosts and ports to allow or remove. A request that an earlier release stored has no `ports`. */
export type Bounds = { roots: string[]; hosts: string[]; ports?: number[] };

/** Hosts apply to every agent. Roots and ports apply to `vaults`, or to every existing vault if that is omitted. */
export type BoundsRequest = Bounds & { vaults?: string[] };

export const NO_BOUNDS: Bounds = { roots: [], hosts: [] };

/** Resolves the symbolic links in `root`, which need not exist. */
export function resolvePathField(root: string, field: string): ResolvedPath {
  const resolved = isAbsolute(expandHome(root)) ? tryResolvePath(expandHome(root)) : undefined;
  if (!resolved) throw createFieldError(field, `${root} is not an absolute path that can be resolved.`);
  return resolved;
}

export function resolveExistingRoot(root: string, field: string, forbidden: readonly string[]): string {
  const { path, exists } = resolvePathField(root, field);
  if (isForbidden(path, forbidden)) throw createFieldError(field, describeForbiddenPath(path));
  if (!exists)
    throw createFieldError(
      field,
      `${root} does not exist. Specify an existing directory; a watch may name a path that is created in it later.`,
    );
  return path;
}

/** Resolves symbolic links at request time, so that the card shows each root's real path. */
export function resolveBounds({ roots, hosts }: Bounds, forbidden: readonly string[]): Bounds {
  const invalidHost = hosts.find((host) => !isHostName(host));
  if (invalidHost !== undefined) throw createFieldError('hosts', `${invalidHost} is not ${HOST_NAME_HINT}.`);
  const resolvedRoots = roots.map((root) => resolveExistingRoot(root, 'roots', forbidden));
  return { roots: deduplicateValues(resolvedRoots).toSorted(), hosts: deduplicateValues(hosts).toSorted() };
}

export async function loadAllowedHosts(db: Reader): Promise<string[]> {
  const rows = await db.selectFrom('bounds').select('value').where('kind', '=', 'host').execute();
  return rows.map((row) => row.value).toSorted();
}

export function mergeHosts(existingHosts: string[], addedHosts: string[]): string[] {
  const hosts = deduplicateValues([...existingHosts, ...addedHosts]).toSorted();
  if (hosts.length <= MAX_HOSTS) return hosts;
  throw createFieldError('hosts', `At most ${MAX_HOSTS} hosts can be allowed. Run: heed allow --remove HOST`);
}

export async function saveHosts(tx: Tx, hosts: string[]): Promise<void> {
  const rows = hosts.map((value) => ({ kind: 'host' as const, value, daemon: null }));
  await insertMissing(tx, 'bounds', rows);
}

export async function deleteHosts(tx: Tx, hosts: string[]): Promise<void> {
  await executeInBatches(hosts, (batch) =>
    tx.deleteFrom('bounds').where('kind', '=', 'host').where('value', 'in', batch),
  );
}
