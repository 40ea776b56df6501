import { Revocations } from '../access/revocations.ts';
import { deleteInboxes } from '../inbox/delete-inboxes.ts';
import type { Candidates } from '../procedures/capture/candidates.ts';
import { deleteCaptureData } from '../procedures/capture/delete-capture-data.ts';
import { deletePersonalProcedures } from '../procedures/catalog/delete-personal-procedures.ts';
import { abandonRevokedRuns } from '../procedures/runs/abandon-revoked-runs.ts';
import type { RunDependencies, Runs } from '../procedures/runs/runs.ts';
import { withdrawRequests } from '../tray/withdraw-requests.ts';
import { endRevokedWatches } from '../watches/instances/end-revoked-watches.ts';
import type { WatchLifecycle } from '../watches/instances/lifecycle.ts';

/** Connects revocation to each component that holds a principal's work. */
export function createRevocations(
  { lifecycle, inbox, proposals }: Pick<RunDependencies, 'inbox' | 'proposals'> & { lifecycle: WatchLifecycle },
  runs: Runs,
  candidates: Candidates,
): Revocations {
  return new Revocations(async (tx, revocation) => {
    const { principalIds, isRemoval, actor } = revocation;
    // Runs come first: ending a proof watch would otherwise record its step as failed.
    await abandonRevokedRuns(tx, runs, revocation);
    await endRevokedWatches(tx, lifecycle, inbox, revocation);
    await withdrawRequests(tx, principalIds);
    if (!isRemoval) return;
    await deletePersonalProcedures(tx, proposals, principalIds, actor.now);
    await deleteCaptureData(tx, candidates, principalIds);
    await deleteInboxes(tx, principalIds);
  });
}
