import { pointer } from '../../contract/pointer.ts';
import type { RunRecord, StepState } from '../../contract/run.ts';
import { redactSecrets } from '../../core/secret-patterns.ts';
import { eraseDecisionItems } from '../../inbox/erasure.ts';
import type { Tx } from '../../store/store.ts';
import type { ProcedureRow } from '../catalog/queries.ts';
import { listProofWatchIds } from './proof-watches.ts';
import { loadRun } from './run-rows.ts';
import type { RunDependencies, Runs } from './runs.ts';

const ERASED_TITLE = 'A decision on a run whose procedure was deleted';

/** A path with spaces and no `evidence_hash` may be free text, as may any reference that release 0.1.0 stored. */
const isOpaquePointer = (reference: string): boolean => !/\s/.test(reference) && pointer.safeParse(reference).success;

function eraseStepState(fullState: StepState): StepState {
  const { outputs: _outputs, reason: _reason, bound: _bound, summary: _summary, evidence_ref, ...state } = fullState;
  return evidence_ref && (state.evidence_hash || isOpaquePointer(evidence_ref)) ? { ...state, evidence_ref } : state;
}

/** Returns `record` with only its statuses, pointers and hashes. */
function eraseRunRecord(record: RunRecord): RunRecord {
  const { task_ref, provenance, step_states } = record;
  return {
    ...record,
    inputs: {},
    task_ref: task_ref && isOpaquePointer(task_ref) ? task_ref : null,
    provenance: { ...provenance, harness: redactSecrets(provenance.harness) },
    step_states: step_states.map(eraseStepState),
  };
}

/** Returns the ids of the run's proof watches, which have all stopped. */
async function eraseRun(tx: Tx, runs: Runs, runId: string, now: number): Promise<string[]> {
  const run = await loadRun(tx, runId, true);
  if (run.row.is_open) await runs.abandon({ tx, now }, run, null);
  run.record = eraseRunRecord(run.record);
  Object.assign(run.context, { change: undefined, signOffs: undefined });
  const watchIds = await listProofWatchIds(tx, runId);
  await tx.updateTable('run_log').set({ detail: null }).where('run_id', '=', runId).execute();
  await runs.saveAndSignal(tx, run, true);
  return watchIds;
}

/** Erases the text of the deleted procedures' runs. The runs remain as history, with only pointers. */
export async function eraseRuns(
  tx: Tx,
  { clock, proofWatches }: RunDependencies,
  runs: Runs,
  procedureRows: ProcedureRow[],
): Promise<void> {
  const runIds = new Set<string>();
  const watchIds: string[] = [];
  for (const { id, vault_id, flow_id } of procedureRows) {
    const rows = await tx
      .selectFrom('runs')
      .select('run_id')
      .where((eb) => eb.and({ vault_id, flow_id, procedure_id: id }))
      .execute();
    for (const { run_id } of rows) {
      runIds.add(run_id);
      watchIds.push(...(await eraseRun(tx, runs, run_id, clock.now())));
    }
  }
  await proofWatches.erase(tx, watchIds);
  const { stepRequests, abandonNotices } = runs;
  await stepRequests.erase(tx, (request) => (runIds.has(request.run_id) ? request : undefined), ERASED_TITLE);
  await abandonNotices.withdrawIf(tx, ({ run_id }) => runIds.has(run_id));
  await abandonNotices.erase(tx, (notice) => (runIds.has(notice.run_id) ? notice : undefined), ERASED_TITLE);
  await eraseDecisionItems(tx, 'run_id', runIds, ERASED_TITLE);
}
