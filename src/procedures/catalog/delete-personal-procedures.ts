import { executeInBatches } from '../../store/batches.ts';
import type { Tx } from '../../store/store.ts';
import { buildDeleteChange, type ProposedChange } from './proposed-changes.ts';
import { findProcedureVersion } from './queries.ts';
import { includesAnyProcedure, type Proposals } from './proposals.ts';

/** Deletes the personal procedures of removed people, which no remaining principal could read or delete. */
export async function deletePersonalProcedures(
  tx: Tx,
  proposals: Proposals,
  ownerIds: string[],
  now: number,
): Promise<void> {
  const procedureRows = await executeInBatches(ownerIds, (batch) =>
    tx.selectFrom('procedures').selectAll().where('owner_id', 'in', batch).where('deleted', '=', 0),
  );
  await proposals.approvalQueue.withdrawIf(tx, (proposal) => includesAnyProcedure(proposal, procedureRows));
  const deletions: ProposedChange[] = [];
  for (const procedureRow of procedureRows) {
    const latestVersion = await findProcedureVersion(tx, procedureRow);
    if (latestVersion) deletions.push(buildDeleteChange(latestVersion));
  }
  if (procedureRows.length > 0) await proposals.applyDeletions(tx, deletions, now);
}
