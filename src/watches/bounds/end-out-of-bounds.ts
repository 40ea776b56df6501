import { readBoundsRevision } from '../../access/projects.ts';
import { fromJson } from '../../core/json.ts';
import { quoteShellArgument } from '../../core/text.ts';
import { listPinnedWatchIds } from '../../engine/scheduler/schedules.ts';
import { readSetting, writeSetting } from '../../store/settings.ts';
import type { Tx } from '../../store/store.ts';
import { watchNotices } from '../instances/notices.ts';
import type { WatchDependencies } from '../dependencies.ts';
import { getWatchIds, lockAndLoadWatches, type Watch } from '../instances/rows.ts';
import { findPlanViolation, listPathGrants, type BoundsViolation } from './find-violation.ts';
import { classifyPortAccess, describeForeignPort } from './port-access.ts';

async function endWatch(
  tx: Tx,
  { lifecycle }: WatchDependencies,
  watch: Watch,
  violation: BoundsViolation,
): Promise<void> {
  await lifecycle.end(tx, [watch], watchNotices.buildOutOfBounds(watch, violation.message, violation.command));
}

/**
 * Ends the open watches on this daemon's machine whose paths their owners can no longer read, and returns their count.
 * Does nothing if this daemon has already enforced the current bounds revision.
 */
export async function endOutOfBoundsWatches(tx: Tx, dependencies: WatchDependencies): Promise<number> {
  const settingName = `enforced_bounds_revision ${tx.daemonId}`;
  const revision = await readBoundsRevision(tx);
  if (revision === ((await readSetting(tx, settingName)) ?? '')) return 0;
  await writeSetting(tx, settingName, revision);

  let endedCount = 0;
  const watches = await lockAndLoadWatches(tx, await listPinnedWatchIds(tx));
  for (const [ownerId, ownWatches] of Map.groupBy(watches, (watch) => watch.agent_id)) {
    const policy = await dependencies.policies.loadForPrincipal(tx, ownerId);
    for (const watch of ownWatches) {
      const plan = fromJson(watch.plan);
      const violation = findPlanViolation(policy, plan);
      // Moving a project breaks its worktree links until the move is recorded, which calls this function again.
      const isMovePending = (): boolean =>
        listPathGrants(plan).some(({ path, confined }) => policy.isCheckoutMissing(path, confined));
      if (!violation || isMovePending()) continue;
      await endWatch(tx, dependencies, watch, violation);
      endedCount++;
    }
  }
  return endedCount;
}

/** Ends the open watches of bundled templates whose URL is on one of `hosts`, and returns their count. */
export async function endWatchesOnHosts(tx: Tx, dependencies: WatchDependencies, hosts: string[]): Promise<number> {
  if (hosts.length === 0) return 0;
  const rows = await tx
    .selectFrom('watches')
    .innerJoin('package_versions as versions', (join) =>
      join.onRef('versions.package', '=', 'watches.package').onRef('versions.version', '=', 'watches.version'),
    )
    .select('flow_id')
    .where('phase', '=', 'open')
    .where('bundled', '=', 1)
    .where('manifest', 'like', '%"hosts": [%')
    .execute();
  let endedCount = 0;
  for (const watch of await lockAndLoadWatches(tx, getWatchIds(rows))) {
    const host = fromJson(watch.plan).grants.fetch?.find((grant) => hosts.includes(grant.host))?.host;
    if (!host) continue;
    const violation = {
      message: `The host ${host} is no longer allowed.`,
      command: `heed allow ${quoteShellArgument(host)}`,
    };
    await endWatch(tx, dependencies, watch, violation);
    endedCount++;
  }
  return endedCount;
}

/**
 * Ends the open watches that search the responses of another process on one of `ports`, and returns their count. Any
 * other watch on these ports is tested when its server answers.
 */
export async function endWatchesOnPorts(tx: Tx, dependencies: WatchDependencies, ports: number[]): Promise<number> {
  if (ports.length === 0) return 0;
  let endedCount = 0;
  for (const watch of await lockAndLoadWatches(tx, await listPinnedWatchIds(tx))) {
    const grant = fromJson(watch.plan).grants.localGet;
    if (!grant?.text || !ports.includes(grant.port)) continue;
    if ((await classifyPortAccess(tx, dependencies.policies, watch.agent_id, grant)) !== 'foreign') continue;
    await endWatch(tx, dependencies, watch, describeForeignPort(grant.port));
    endedCount++;
  }
  return endedCount;
}
