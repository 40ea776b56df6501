import { existsSync } from 'node:fs';
import { executeInBatches } from '../store/batches.ts';
import type { Tx } from '../store/store.ts';
import { updateBoundsRevision } from './projects.ts';

/** Deletes the `log_owners` rows of deleted logs, since every file check receives this list. */
export async function pruneLogOwners(tx: Tx): Promise<void> {
  const rows = await tx
    .selectFrom('log_owners')
    .select(['command_id', 'path'])
    .where('daemon_id', '=', tx.daemonId)
    .execute();
  const deletedIds = rows.filter(({ path }) => !existsSync(path)).map((row) => row.command_id);
  await executeInBatches(deletedIds, (batch) => tx.deleteFrom('log_owners').where('command_id', 'in', batch));
  if (deletedIds.length > 0) await updateBoundsRevision(tx);
}
