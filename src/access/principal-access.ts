import type { Caller } from '../contract/caller.ts';
import { Refusal } from '../contract/refusal.ts';
import type { Scope } from '../contract/enums.ts';
import { fromJson } from '../core/json.ts';
import type { Reader } from '../store/store.ts';
import { DEFAULT_VAULT_ID, findVault } from './vaults.ts';

/** A caller, with the scopes and vaults that limit its access to procedures. */
export interface PrincipalAccess extends Caller {
  /** The caller's id, or for an agent its owner's id. */
  personId: string;
  scopes: Scope[];
  vaults: string[];
}

export interface VaultPrincipal extends PrincipalAccess {
  vaultId: string;
}

export async function loadPrincipalAccess(db: Reader, { id, name, role, session }: Caller): Promise<PrincipalAccess> {
  const row = await db
    .selectFrom('principals')
    .select(['owner_id', 'scopes', 'vaults'])
    .where('id', '=', id)
    .executeTakeFirst();
  return {
    id,
    name,
    role,
    session,
    personId: row?.owner_id ?? id,
    scopes: row ? fromJson(row.scopes) : [],
    vaults: row ? fromJson(row.vaults) : [],
  };
}

/** Operators create vaults, and can use all of them. */
export const canUseVault = (principal: PrincipalAccess, vaultId: string): boolean =>
  principal.role === 'operator' || principal.vaults.includes(vaultId);

/** Throws the same error for an unauthorized vault as for a nonexistent one. */
export async function authorizeVaultAccess(
  db: Reader,
  caller: Caller,
  requestedVaultId: string | undefined,
): Promise<VaultPrincipal> {
  const principal = await loadPrincipalAccess(db, caller);
  const vaultId = requestedVaultId ?? principal.vaults[0] ?? DEFAULT_VAULT_ID;
  if (canUseVault(principal, vaultId) && (await findVault(db, vaultId))) return { ...principal, vaultId };
  throw new Refusal('not_found', `There is no vault ${vaultId} that you can use. \`heed op vault.list\` lists those.`);
}
