import { randomBytes } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { GUEST, getTokenPrefix, type Caller, type Role } from '../contract/caller.ts';
import { Refusal } from '../contract/refusal.ts';
import { sha256 } from '../core/digest.ts';
import type { Runtime } from '../store/runtime.ts';
import type { Reader, Tx } from '../store/store.ts';

const SETUP_CALLER: Caller = { id: 'setup', name: 'setup', role: 'setup' };

export function generateToken(role: Role): string {
  return getTokenPrefix(role) + randomBytes(24).toString('hex');
}

export async function issueToken(
  tx: Tx,
  principal: Caller,
  now: number,
  expiresAt: number | null = null,
): Promise<string> {
  const token = generateToken(principal.role);
  await tx.deleteFrom('tokens').where('expires_at', '<=', now).execute();
  await tx
    .insertInto('tokens')
    .values({ hash: sha256(token), principal_id: principal.id, created_at: now, expires_at: expiresAt })
    .execute();
  return token;
}

/** Deletes the principal's expiring tokens, which sign-ins issue. With `tokenHash`, deletes only that one. */
export async function deleteSignInTokens(tx: Tx, principalId: string, tokenHash?: string): Promise<void> {
  await tx
    .deleteFrom('tokens')
    .where('principal_id', '=', principalId)
    .where('expires_at', 'is not', null)
    .$if(tokenHash !== undefined, (query) => query.where('hash', '=', tokenHash ?? ''))
    .execute();
  tx.signal('tokenRevoked');
}

const createUnknownTokenError = (): Refusal =>
  new Refusal('unauthenticated', 'This daemon does not know that token. `heed init` enrols a project.');

/** Called in each transaction that changes credentials, since a revocation may have committed after authentication. */
export async function assertTokenIsValid(tx: Tx, { tokenHash }: Caller): Promise<void> {
  if (tokenHash !== undefined && !(await findTokenPrincipal(tx, tokenHash))) throw createUnknownTokenError();
}

export function findTokenPrincipal(db: Reader, hash: string) {
  return db
    .selectFrom('tokens')
    .innerJoin('principals', 'id', 'principal_id')
    .select(['id', 'name', 'role', 'expires_at'])
    .where('hash', '=', hash)
    .executeTakeFirst();
}

/** Resolves a bearer token to its principal. */
export class Authenticator {
  readonly #runtime: Runtime;
  readonly #setupHash: string | undefined;
  /** Caches only non-expiring tokens, with a short TTL so that changes in the store take effect quickly. */
  readonly #cache = new LRUCache<string, Caller>({ maxSize: 10_000, sizeCalculation: () => 1, ttl: 1000 });
  #invalidationCount = 0;

  constructor(runtime: Runtime, setupToken: string | undefined) {
    this.#runtime = runtime;
    this.#setupHash = setupToken && sha256(setupToken);
  }

  /** Subscribes to the store signals that invalidate the cache. */
  start(): void {
    for (const signalName of ['tokenRevoked', 'resync'] as const) {
      this.#runtime.store.on(signalName, () => {
        this.#invalidationCount++;
        this.#cache.clear();
      });
    }
  }

  async authenticateToken(token: string | undefined): Promise<Caller> {
    if (token === undefined) return GUEST;
    const hash = sha256(token);
    return hash === this.#setupHash ? SETUP_CALLER : this.authenticateHash(hash);
  }

  async authenticateHash(tokenHash: string): Promise<Caller> {
    return this.#cache.get(tokenHash) ?? this.#loadCaller(tokenHash);
  }

  async #loadCaller(hash: string): Promise<Caller> {
    const invalidationCount = this.#invalidationCount;
    const principal = await this.#runtime.store.read((db) => findTokenPrincipal(db, hash));
    // The row may predate a revocation that committed during the query.
    if (invalidationCount !== this.#invalidationCount) return this.#loadCaller(hash);
    if (!principal || (principal.expires_at ?? Infinity) <= this.#runtime.clock.now()) throw createUnknownTokenError();
    const caller = { id: principal.id, name: principal.name, role: principal.role, tokenHash: hash };
    if (principal.expires_at === null) this.#cache.set(hash, caller);
    return caller;
  }
}
