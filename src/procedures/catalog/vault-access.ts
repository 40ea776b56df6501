import { authorizeVaultAccess, type VaultPrincipal } from '../../access/principal-access.ts';
import type { CallContext } from '../../contract/operations/index.ts';
import type { Reader, Store, Tx } from '../../store/store.ts';

/** Creates wrappers that authorize the caller for `input.vault_id` and run `handler` in a transaction. */
export function createVaultHandlerWrappers(store: Store) {
  type VaultInput = { vault_id?: string | undefined };
  return {
    withReadAccess:
      <In extends VaultInput, Out>(handler: (db: Reader, principal: VaultPrincipal, input: In) => Promise<Out>) =>
      (input: In, { caller }: CallContext): Promise<Out> =>
        store.read(async (db) => handler(db, await authorizeVaultAccess(db, caller, input.vault_id), input)),
    withWriteAccess:
      <In extends VaultInput, Out>(handler: (tx: Tx, principal: VaultPrincipal, input: In) => Promise<Out>) =>
      (input: In, { caller }: CallContext): Promise<Out> =>
        store.write(async (tx) => handler(tx, await authorizeVaultAccess(tx, caller, input.vault_id), input)),
  };
}
