import { insertMissing } from './batches.ts';
import type { Tx } from './store.ts';

/** This `settings` row exists until erased text is removed from the SQLite file, so a crash cannot skip compaction. */
export const COMPACTION_SETTING = 'compaction_pending';

/** Schedules removal of deleted and overwritten rows' bytes from the SQLite file, after `tx` commits. */
export async function requestCompaction(tx: Tx): Promise<void> {
  await insertMissing(tx, 'settings', [{ name: COMPACTION_SETTING, value: '' }]);
  tx.signal('compactionRequested');
}
