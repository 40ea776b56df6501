import { toCanonicalJson, fromJson } from '../../core/json.ts';
import { listPinnedWatchIds } from '../../engine/scheduler/schedules.ts';
import type { Tx } from '../../store/store.ts';
import type { WatchLifecycle } from '../instances/lifecycle.ts';
import { lockAndLoadWatches } from '../instances/rows.ts';
import { listPathGrants } from './find-violation.ts';

/**
 * Rewrites the paths of this daemon's open watches after a project move, and returns the count of updated watches.
 * Watch ids and state are preserved. Static grants are unchanged, because the script hard-codes those paths.
 */
export async function relocateWatches(
  tx: Tx,
  lifecycle: WatchLifecycle,
  relocatePath: (path: string) => string,
): Promise<number> {
  let movedCount = 0;
  for (const watch of await lockAndLoadWatches(tx, await listPinnedWatchIds(tx))) {
    const plan = fromJson(watch.plan);
    const values = fromJson(watch.params);
    // Changing the values would also resume a revoked watch.
    for (const grant of watch.revoked ? [] : listPathGrants(plan)) {
      const newPath = relocatePath(grant.path);
      if (!grant.bounds || newPath === grant.path) continue;
      for (const [name, value] of Object.entries(values)) if (value === grant.path) values[name] = newPath;
      // The old bounds may be a parent directory, which does not move with the project.
      grant.bounds = [...grant.bounds.map(relocatePath), newPath];
      grant.path = newPath;
    }
    const params = toCanonicalJson(values);
    if (params === watch.params) continue;
    await lifecycle.extend(tx, { ...watch, params, plan }, watch);
    movedCount++;
  }
  return movedCount;
}
