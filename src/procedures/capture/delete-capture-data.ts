import { fromJson } from '../../core/json.ts';
import { executeInBatches } from '../../store/batches.ts';
import type { Tx } from '../../store/store.ts';
import type { Candidates } from './candidates.ts';

/** Deletes the observations, candidates and preferences of removed people. */
export async function deleteCaptureData(tx: Tx, candidates: Candidates, personIds: string[]): Promise<void> {
  const listedRows = await executeInBatches(personIds, (batch) =>
    tx.selectFrom('candidates').select('record').where('person_id', 'in', batch).where('is_listed', '=', 1),
  );
  // Rejecting a candidate withdraws its tray item.
  for (const { record } of listedRows) await candidates.update(tx, { ...fromJson(record), status: 'rejected' });
  for (const table of ['candidates', 'signal_occurrences', 'sequences', 'capture_preferences'] as const)
    await executeInBatches(personIds, (batch) => tx.deleteFrom(table).where('person_id', 'in', batch));
}
