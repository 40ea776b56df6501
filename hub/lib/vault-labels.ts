import type { Reply } from '../../src/contract/operations/index.ts';

export type Vault = Reply<'vault.list'>['vaults'][number];

/** Names a vault after its project's directory, because the first project's vault has the id `default`. */
export function getVaultLabel({ vault_id, root }: Pick<Vault, 'vault_id' | 'root'>): string {
  return (vault_id === 'default' && root?.split('/').at(-1)) || vault_id;
}

export function findVaultLabel(vaults: Vault[], vaultId: string): string {
  return getVaultLabel(vaults.find(({ vault_id }) => vault_id === vaultId) ?? { vault_id: vaultId, root: null });
}
