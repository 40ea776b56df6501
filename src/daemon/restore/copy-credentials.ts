import { executeInBatches, insertMissing } from '../../store/batches.ts';
import type { Tx } from '../../store/store.ts';
import type { ReplacedState } from './replaced-state.ts';

/** Gives each restored principal its current credentials, so that a restore undoes no revocation or rotation. */
export async function copyCredentials(tx: Tx, replaced: ReplacedState, restoredIds: Set<string>): Promise<void> {
  const principals = replaced.principals.filter(({ id }) => restoredIds.has(id));
  const principalIds = principals.map(({ id }) => id);
  await executeInBatches(principalIds, (batch) => tx.deleteFrom('tokens').where('principal_id', 'in', batch));
  const tokens = replaced.tokens.filter((token) => restoredIds.has(token.principal_id));
  await insertMissing(tx, 'tokens', tokens);
  for (const { id, ...hashes } of principals)
    await tx.updateTable('principals').set(hashes).where('id', '=', id).execute();
}
