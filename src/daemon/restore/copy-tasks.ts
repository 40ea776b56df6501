import type { Tx } from '../../store/store.ts';
import type { Watch } from '../../watches/instances/rows.ts';
import { isSuperseded } from './end-superseded-watches.ts';
import type { ReplacedState } from './replaced-state.ts';

/** Keeps the MCP tasks that clients are polling, except those of a watch that the restore loses. */
export async function copyTasks(tx: Tx, replaced: ReplacedState, restoredById: Map<string, Watch>): Promise<void> {
  const tasksByWatch = Map.groupBy(replaced.tasks, (task) => task.flow_id);
  for (const watch of replaced.watches) {
    const restoredWatch = restoredById.get(watch.flow_id);
    if (!restoredWatch || isSuperseded(restoredWatch, watch)) continue;
    for (const task of tasksByWatch.get(watch.flow_id) ?? [])
      await tx
        .insertInto('tasks')
        .values(task)
        .onConflict((conflict) => conflict.column('task_id').doUpdateSet(task))
        .execute();
  }
}
