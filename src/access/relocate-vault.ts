import type { Project } from '../contract/directory-bounds.ts';
import { Refusal } from '../contract/refusal.ts';
import type { Tx } from '../store/store.ts';

/** Records `destination` as the root of the project's vault and of its principals. Throws if a vault has that root. */
export async function relocateVault(tx: Tx, project: Project, destination: string): Promise<void> {
  const vault = await tx.selectFrom('vaults').select('vault_id').where('root', '=', destination).executeTakeFirst();
  if (vault) throw new Refusal('state_conflict', `${destination} is already the root of the vault ${vault.vault_id}.`);
  await tx.updateTable('vaults').set({ root: destination }).where('vault_id', '=', project.vaultId).execute();
  await tx.updateTable('principals').set({ project: destination }).where('project', '=', project.root).execute();
}
