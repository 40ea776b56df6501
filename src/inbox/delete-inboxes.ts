import { executeInBatches } from '../store/batches.ts';
import type { Tx } from '../store/store.ts';

/** Unread items are never pruned, so those of removed principals must be deleted explicitly. */
export async function deleteInboxes(tx: Tx, principalIds: string[]): Promise<void> {
  for (const table of ['inbox_items', 'sessions', 'tasks'] as const)
    await executeInBatches(principalIds, (batch) => tx.deleteFrom(table).where('agent_id', 'in', batch));
}
