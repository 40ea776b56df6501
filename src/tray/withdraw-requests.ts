import { executeInBatches } from '../store/batches.ts';
import type { Tx } from '../store/store.ts';

/** Withdraws the pending requests that `requesterIds` submitted. */
export async function withdrawRequests(tx: Tx, requesterIds: string[]): Promise<void> {
  await executeInBatches(requesterIds, (batch) =>
    tx
      .updateTable('tray_items')
      .set({ status: 'withdrawn' })
      .where('status', '=', 'pending')
      .where('requester_id', 'in', batch),
  );
}
