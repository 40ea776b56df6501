import { sql } from 'kysely';
import type { Revocation } from '../../access/revocations.ts';
import { executeInBatches } from '../../store/batches.ts';
import type { Tx } from '../../store/store.ts';
import { loadRun } from './run-rows.ts';
import type { Runs } from './runs.ts';

/** Abandons the open runs that revoked principals started, and records the reason in each run's history. */
export async function abandonRevokedRuns(
  tx: Tx,
  runs: Runs,
  { principalIds, isRemoval, actor }: Revocation,
): Promise<void> {
  const rows = await executeInBatches(principalIds, (batch) =>
    tx.selectFrom('runs').select('run_id').where('is_open', '=', sql.lit(1)).where('runner_id', 'in', batch),
  );
  for (const { run_id } of rows) {
    const run = await loadRun(tx, run_id, true);
    await runs.abandon({ tx, ...actor }, run, `Its runner was ${isRemoval ? 'removed' : 'revoked'}.`);
    await runs.saveAndSignal(tx, run, false);
  }
}
