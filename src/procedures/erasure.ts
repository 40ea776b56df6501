import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Log } from '../core/log.ts';
import { fromJson } from '../core/json.ts';
import { requestCompaction } from '../store/compaction.ts';
import type { Tx } from '../store/store.ts';
import type { Candidates } from './capture/candidates.ts';
import type { Proposals } from './catalog/proposals.ts';
import { eraseVersions } from './catalog/versions.ts';
import { RENDER_CACHE_DIRECTORY } from './format/projection/targets.ts';
import type { Runs } from './runs/runs.ts';

/**
 * Erases the text of every deleted procedure that still has any. It runs in the transaction that approves a deletion,
 * and at start-up for the procedures that an earlier release deleted.
 */
export async function eraseDeletedProcedures(
  tx: Tx,
  { proposals, runs, candidates }: { proposals: Proposals; runs: Runs; candidates: Candidates },
): Promise<void> {
  const tombstones = await tx.selectFrom('procedures').selectAll().where('deleted', '=', 1).execute();
  const procedureRows = tombstones.filter(({ flow }) => !fromJson(flow).truncated);
  if (procedureRows.length === 0) return;
  // Erase the versions last, because closing runs and requests reads the versions.
  await runs.erase(tx, procedureRows);
  const externalRefs = await proposals.erase(tx, procedureRows);
  await candidates.erase(tx, procedureRows, externalRefs);
  for (const procedureRow of procedureRows) await eraseVersions(tx, procedureRow);
  await requestCompaction(tx);
}

export function deleteRenderCache(homeDirectory: string, log: Log): void {
  try {
    rmSync(join(homeDirectory, RENDER_CACHE_DIRECTORY), { recursive: true, force: true });
  } catch (err) {
    log.warn({ err }, 'the render cache could not be deleted');
  }
}
