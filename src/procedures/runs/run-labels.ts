// The names that people know a run by.
import { loadPrincipalNames } from '../../access/principal-names.ts';
import type { Reply } from '../../contract/operations/index.ts';
import type { Bundle } from '../../contract/procedure.ts';
import type { RunRecord } from '../../contract/run.ts';
import { fromJson } from '../../core/json.ts';
import type { Reader } from '../../store/store.ts';
import { selectProcedureVersions } from '../catalog/queries.ts';
import { isStepFinished, type Run } from './run.ts';

type LabelledRow = Pick<Run['row'], 'flow_id' | 'procedure_id' | 'runner_id' | 'worktree'>;

export const loadRunnerNames = (db: Reader, rows: LabelledRow[]): Promise<Map<string, string>> =>
  loadPrincipalNames(
    db,
    rows.map((row) => row.runner_id),
  );

/** A deleted procedure's title is empty. */
export const toRunLabels = (row: LabelledRow, title: string | undefined, runnerNames: Map<string, string>) => ({
  title: title || row.flow_id,
  runner: runnerNames.get(row.runner_id) ?? null,
  worktree: row.worktree,
});

export async function loadRunLabels(
  db: Reader,
  runs: { row: LabelledRow; record: RunRecord }[],
): Promise<NonNullable<Reply<'run.list'>['labels']>> {
  const runnerNames = await loadRunnerNames(
    db,
    runs.map(({ row }) => row),
  );
  const bundlesByVersion = new Map<string, Bundle | undefined>();
  const labels = [];
  for (const { row, record } of runs) {
    const key = `${row.procedure_id} ${record.flow_version}`;
    if (!bundlesByVersion.has(key)) {
      const versionRow = await selectProcedureVersions(db, { id: row.procedure_id })
        .select('bundle')
        .where('version', '=', record.flow_version)
        .executeTakeFirst();
      bundlesByVersion.set(key, versionRow && fromJson(versionRow.bundle));
    }
    const bundle = bundlesByVersion.get(key);
    const currentStep = bundle?.steps[record.step_states.findIndex((state) => !isStepFinished(state))];
    labels.push({ ...toRunLabels(row, bundle?.flow.title, runnerNames), step_title: currentStep?.owned_job ?? null });
  }
  return labels;
}
