import { LRUCache } from 'lru-cache';
import type { VaultPrincipal } from '../../access/principal-access.ts';
import { findVault } from '../../access/vaults.ts';
import type { Reply } from '../../contract/operations/index.ts';
import { sha256 } from '../../core/digest.ts';
import { toJson } from '../../core/json.ts';
import type { Runtime } from '../../store/runtime.ts';
import { joinPendingRequest } from '../../tray/requesting-sessions.ts';
import type { Proposals } from './proposals.ts';
import { proposeCheckoutChanges, validateCheckoutFiles, type CheckoutFile } from './sharing.ts';

const MAX_CACHED_FILES = 20_000;
/** Counted for each entry besides its files, so that there are at most 1,000 entries. */
const ENTRY_OVERHEAD = 20;

type SyncResult = Reply<'procedure.sync'>;
type Checkout = { files: CheckoutFile[]; retired: string[] };

/**
 * Compares checkouts with the store. Many commands do that as a side effect, so each result is cached under the
 * fingerprint of its directory until a procedure, the vault or the principal changes, or its proposal is decided.
 */
export class CheckoutSync {
  readonly #runtime: Runtime;
  readonly #proposals: Proposals;
  /** `awaited` marks a miss. A change removes it, so that a comparison that began before the change is not cached. */
  readonly #results = new LRUCache<string, SyncResult | 'awaited'>({
    maxSize: MAX_CACHED_FILES,
    sizeCalculation: (result) => ENTRY_OVERHEAD + (result === 'awaited' ? 0 : result.files.length),
  });

  constructor(runtime: Runtime, proposals: Proposals) {
    this.#runtime = runtime;
    this.#proposals = proposals;
  }

  start(): void {
    for (const signal of ['proceduresChanged', 'resync'] as const)
      this.#runtime.store.on(signal, () => this.#results.clear());
  }

  /** Returns the result of the last `syncFiles` with this fingerprint, if it still holds. */
  async findResult(principal: VaultPrincipal, fingerprint: string | undefined): Promise<SyncResult | undefined> {
    if (fingerprint === undefined) return undefined;
    const key = await this.#buildKey(principal, fingerprint);
    const result = this.#results.get(key);
    if (result && result !== 'awaited') {
      const { proposal_id } = result;
      if (!proposal_id || (await this.#runtime.store.write((tx) => joinPendingRequest(tx, proposal_id, principal))))
        return result;
    }
    this.#results.set(key, 'awaited');
    return undefined;
  }

  /** `fingerprint` must have been computed before the files were read. */
  async syncFiles(principal: VaultPrincipal, { files, retired }: Checkout, fingerprint?: string): Promise<SyncResult> {
    const { store, clock } = this.#runtime;
    const key = fingerprint && (await this.#buildKey(principal, fingerprint));
    const checkout = { files: await validateCheckoutFiles(files, clock.now()), retired };
    const result = await store.write((tx) => proposeCheckoutChanges(tx, this.#proposals, principal, checkout));
    if (key && this.#results.has(key)) this.#results.set(key, result);
    return result;
  }

  async #buildKey({ session: _session, ...principal }: VaultPrincipal, fingerprint: string): Promise<string> {
    const vault = await this.#runtime.store.read((db) => findVault(db, principal.vaultId));
    return sha256(toJson([fingerprint, principal, vault]));
  }
}
