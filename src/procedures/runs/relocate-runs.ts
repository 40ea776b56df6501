import { listDistinctValues } from '../../store/distinct-values.ts';
import type { Tx } from '../../store/store.ts';

/** Updates the worktree of every run in a moved project. Evidence pointers are history, so they keep their paths. */
export async function relocateRuns(tx: Tx, relocatePath: (path: string) => string): Promise<void> {
  for (const worktree of await listDistinctValues(tx, 'runs', 'worktree')) {
    const newWorktree = relocatePath(worktree);
    if (newWorktree !== worktree)
      await tx.updateTable('runs').set({ worktree: newWorktree }).where('worktree', '=', worktree).execute();
  }
}
