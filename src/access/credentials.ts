import { LRUCache } from 'lru-cache';
import {
  FORGE_NAMES,
  FORGES,
  getSiteCredentialName,
  getWebhookCredentialName,
  parseCredentialSite,
  type ForgeSite,
} from '../contract/forges.ts';
import { isHostName } from '../contract/host-name.ts';
import type { Input } from '../contract/operations/index.ts';
import { Refusal } from '../contract/refusal.ts';
import { isUnderPrefix } from '../contract/web.ts';
import { deduplicateValues } from '../core/collections.ts';
import { fromJson, toJson } from '../core/json.ts';
import type { Schema } from '../store/schema.ts';
import type { Reader, Store, Tx } from '../store/store.ts';
import { recordAuditEntry, type Actor } from './audit.ts';
import type { Secrets } from './secrets.ts';

type Credential = Schema['credentials'];

export const listCredentials = (db: Reader): Promise<Credential[]> =>
  db.selectFrom('credentials').selectAll().orderBy('name').execute();

const findWebhookForge = (name: string) => FORGE_NAMES.find((forge) => getWebhookCredentialName(forge) === name);

/** Returns undefined unless `credential` is bounded by a forge's repositories. Its name alone does not say so. */
function findRepoBounds({ name, paths }: Credential): (ForgeSite & { prefix: string; repos: string[] }) | undefined {
  const forgeSite = parseCredentialSite(name);
  if (!forgeSite) return undefined;
  const { prefix } = FORGES[forgeSite.forge].getApi(forgeSite.site);
  if (!fromJson(paths).every((path) => path.startsWith(prefix))) return undefined;
  return { ...forgeSite, prefix, repos: fromJson(paths).map((path) => path.slice(prefix.length)) };
}

function isPathAllowed(credential: Credential, path: string): boolean {
  const bounds = findRepoBounds(credential);
  if (!bounds || !FORGES[bounds.forge].hasNestedPaths || bounds.repos.includes(''))
    return isUnderPrefix(path, fromJson(credential.paths));
  const [encodedRepo = ''] = path.slice(bounds.prefix.length).split('/');
  const repo = encodedRepo.replace(/%2f/gi, '/');
  // A segment without a slash is a numeric id, which could be any repository's.
  return isUnderPrefix(path, [bounds.prefix]) && repo.includes('/') && isUnderPrefix(repo, bounds.repos);
}

export function describeCredentialUsage(credential: Credential): string {
  const webhookForge = findWebhookForge(credential.name);
  if (webhookForge) return `checking the signatures of ${FORGES[webhookForge].label}'s webhooks`;
  const bounds = findRepoBounds(credential);
  if (!bounds) return `requests to ${credential.host ?? 'the hosts of approved templates that name it'}`;
  const repos = bounds.repos.map((repo) => repo.replace(/^[^/]+$/, '$&/*'));
  return repos.every(Boolean)
    ? `${repos.join(', ')} on ${bounds.site}`
    : `every repository on ${bounds.site} that it can read`;
}

/** Describes the current usage of each credential in `names`, for an approval card. */
export async function describeCredentials(db: Reader, names: string[]): Promise<string[]> {
  const credentials = names.length > 0 ? await listCredentials(db) : [];
  return deduplicateValues(names).map((name) => {
    const match = credentials.find((credential) => credential.name === name);
    return `the credential ${name} ${match ? `is used for ${describeCredentialUsage(match)}` : 'is not set, so requests go without it'}`;
  });
}

/** The operator's secrets, each restricted to a host and paths that no template's grant can extend. */
export class Credentials {
  readonly #store: Store;
  readonly #secrets: Secrets;
  readonly #env: NodeJS.ProcessEnv;
  readonly #cache: LRUCache<'all', (Credential & { ciphertext: string | null })[]>;

  constructor(store: Store, secrets: Secrets, env: NodeJS.ProcessEnv) {
    this.#store = store;
    this.#secrets = secrets;
    this.#env = env;
    this.#cache = new LRUCache({
      max: 1,
      ttl: 1000,
      ignoreFetchAbort: true,
      fetchMethod: () =>
        store.read((db) =>
          db
            .selectFrom('credentials')
            .leftJoin('secrets', 'secrets.name', 'credentials.name')
            .selectAll('credentials')
            .select('ciphertext')
            .execute(),
        ),
    });
  }

  /** Subscribes to the store signal that invalidates the cache. */
  start(): void {
    this.#store.on('secretsChanged', () => this.#cache.clear());
  }

  /** Without `host`, the secret is for the daemon's internal use, and the restrictions do not apply. */
  async findSecret(name: string, host?: string, path = ''): Promise<string | undefined> {
    const match = (await this.#cache.fetch('all'))?.find((credential) => credential.name === name);
    const isAllowed = match && (host === undefined || (host === (match.host ?? host) && isPathAllowed(match, path)));
    if (!isAllowed) return undefined;
    if (match.variable) return this.#env[match.variable]?.trim() || undefined;
    return (match.ciphertext && this.#secrets.decrypt(name, match.ciphertext)) || undefined;
  }

  async set(tx: Tx, input: Input<'credential.set'>, actor: Actor): Promise<Credential> {
    const { secret, variable = null, repos } = input;
    const createInvalidParamsError = (message: string) => new Refusal('invalid_params', message);
    if ((secret === undefined) === (variable === null))
      throw createInvalidParamsError('Exactly one of secret and variable is required.');
    if (variable && !this.#env[variable])
      throw createInvalidParamsError(
        `The daemon's environment has no ${variable}. Run \`heed stop\`, and start it from a shell that sets ${variable}.`,
      );
    const forgeSite = parseCredentialSite(input.name);
    if (forgeSite?.forge === input.name && input.host)
      forgeSite.site = input.host.replace(/^api\.(?=github\.com$)/, '');
    if (forgeSite ? !isHostName(forgeSite.site) : repos.length > 0)
      throw createInvalidParamsError(
        'repos and the host name of a site are valid only for the credentials named github and gitlab.',
      );
    const repoPaths = repos.map((repo) => repo.replace(/\/\*$/, ''));
    const forge = forgeSite && FORGES[forgeSite.forge];
    if (!forge?.hasNestedPaths && repos.some((repo) => repo.split('/').length > 2))
      throw createInvalidParamsError('On GitHub, each of repos must be OWNER or OWNER/NAME.');

    const name = forgeSite ? getSiteCredentialName(forgeSite) : input.name;
    const { host = input.host ?? null, prefix = '/' } = forgeSite && forge ? forge.getApi(forgeSite.site) : {};
    const paths = findWebhookForge(name) ? [] : (repos.length > 0 ? repoPaths : ['']).map((repo) => prefix + repo);
    const row = { name, host, variable, paths: toJson(paths) };
    await this.remove(tx, name);
    await tx.insertInto('credentials').values(row).execute();
    await recordAuditEntry(tx, actor, 'credential.set', name, { used_for: describeCredentialUsage(row) });
    await this.#secrets.set(tx, name, secret);
    return row;
  }

  async remove(tx: Tx, name: string): Promise<boolean> {
    const deletedRows = await tx.deleteFrom('credentials').where('name', '=', name).returning('name').execute();
    if (deletedRows.length > 0) await this.#secrets.set(tx, name, undefined);
    return deletedRows.length > 0;
  }
}
