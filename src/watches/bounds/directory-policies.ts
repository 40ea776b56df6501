import {
  loadAllowedPaths,
  loadLogOwners,
  loadProjects,
  loadUsableVaultIds,
  readBoundsRevision,
} from '../../access/projects.ts';
import type { DirectoryBounds } from '../../contract/directory-bounds.ts';
import { toJson, type JsonText } from '../../core/json.ts';
import { DirectoryPolicy } from '../../host/directory-policy.ts';
import type { Reader } from '../../store/store.ts';

interface CachedPolicy {
  policy: DirectoryPolicy;
  serializedBounds: JsonText<DirectoryBounds>;
}

/** Builds each principal's directory policy, and caches it until the stored bounds change. */
export class DirectoryPolicies {
  readonly logsRoot: string;
  #cache = { revision: '', byPrincipal: new Map<string, CachedPolicy>() };

  constructor(logsRoot: string) {
    this.logsRoot = logsRoot;
  }

  async loadForVaults(db: Reader, vaultIds: string[]): Promise<DirectoryPolicy> {
    return new DirectoryPolicy({
      logsRoot: this.logsRoot,
      projects: await loadProjects(db),
      vaultIds,
      allowedPaths: (await loadAllowedPaths(db)).filter((entry) => vaultIds.includes(entry.vaultId)),
      logOwners: await loadLogOwners(db),
    });
  }

  async loadForPrincipal(db: Reader, principalId: string): Promise<DirectoryPolicy> {
    return (await this.#loadCached(db, await readBoundsRevision(db), principalId)).policy;
  }

  /** Returns each principal's bounds, serialized for a sandbox worker. */
  async loadSerialized(db: Reader, principalIds: string[]): Promise<Map<string, JsonText<DirectoryBounds>>> {
    const serialized = new Map<string, JsonText<DirectoryBounds>>();
    const revision = principalIds.length > 0 ? await readBoundsRevision(db) : '';
    for (const id of new Set(principalIds))
      serialized.set(id, (await this.#loadCached(db, revision, id)).serializedBounds);
    return serialized;
  }

  /** `revision` is read in the caller's transaction, so the cache is consistent within it and across daemons. */
  async #loadCached(db: Reader, revision: string, principalId: string): Promise<CachedPolicy> {
    if (revision !== this.#cache.revision) this.#cache = { revision, byPrincipal: new Map() };
    const { byPrincipal } = this.#cache;
    const cached = byPrincipal.get(principalId);
    if (cached) return cached;
    const policy = await this.loadForVaults(db, await loadUsableVaultIds(db, principalId));
    const loaded = { policy, serializedBounds: toJson(policy.bounds) };
    byPrincipal.set(principalId, loaded);
    return loaded;
  }
}
