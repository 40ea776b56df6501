import { deduplicateValues } from '../core/collections.ts';
import { executeInBatches } from '../store/batches.ts';
import type { Reader } from '../store/store.ts';

/** Maps each id to its principal's name. An unknown id is omitted. */
export async function loadPrincipalNames(db: Reader, principalIds: string[]): Promise<Map<string, string>> {
  const rows = await executeInBatches(deduplicateValues(principalIds), (batch) =>
    db.selectFrom('principals').select(['id', 'name']).where('id', 'in', batch),
  );
  return new Map(rows.map(({ id, name }) => [id, name]));
}

/** Lists the principals whose name contains `text`, in any case. */
export async function findPrincipalIdsByName(db: Reader, text: string): Promise<string[]> {
  const rows = await db.selectFrom('principals').select(['id', 'name']).execute();
  return rows.filter(({ name }) => name.toLowerCase().includes(text.toLowerCase())).map(({ id }) => id);
}
