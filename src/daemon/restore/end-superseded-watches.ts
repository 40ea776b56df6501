import { cancelCheckLeases } from '../../engine/checks/leases.ts';
import { stopSchedules } from '../../engine/scheduler/schedules.ts';
import { storeItems } from '../../inbox/deliver.ts';
import { deleteSubscribers } from '../../inbox/subscribers.ts';
import type { Tx } from '../../store/store.ts';
import { watchNotices } from '../../watches/instances/notices.ts';
import type { Watch } from '../../watches/instances/rows.ts';

/** An earlier restore can have reused an incarnation number, so `opened_at` is compared too. */
export const isSuperseded = (restored: Watch, replaced: Watch): boolean =>
  restored.incarnation < replaced.incarnation || restored.opened_at < replaced.opened_at;

/**
 * Ends each restored watch that was reopened after the backup, since its state and result belong to an earlier
 * incarnation. Its last item then says that it was lost. Jobs and the proof watches of restored runs stay as they are.
 */
export async function endSupersededWatches(tx: Tx, replacedWatches: Watch[], now: number): Promise<void> {
  const replacedById = new Map(replacedWatches.map((watch) => [watch.flow_id, watch]));
  const candidates = await tx
    .selectFrom('watches')
    .selectAll()
    .where('kind', '=', 'watch')
    .where('flow_id', 'not in', tx.selectFrom('proof_watches').select('flow_id'))
    .execute();
  for (const watch of candidates) {
    const { flow_id } = watch;
    const replaced = replacedById.get(flow_id);
    if (!replaced || !isSuperseded(watch, replaced)) continue;
    const incarnation = Math.max(replaced.incarnation, watch.incarnation + 1);
    await tx
      .updateTable('watches')
      .set({ phase: 'ended', incarnation, closed_at: now, outcome: null })
      .where('flow_id', '=', flow_id)
      .execute();
    await stopSchedules(tx, [flow_id], true);
    await cancelCheckLeases(tx, [flow_id], 'ended');
    await deleteSubscribers(tx, flow_id);
    await storeItems(tx, watchNotices.buildLostInRestore({ ...watch, incarnation }), now);
    // Only a wait on this watch reads the item. Subscribers get notices of their own.
    await tx
      .updateTable('inbox_items')
      .set({ visibility: null })
      .where('flow_id', '=', flow_id)
      .where('incarnation', '=', incarnation)
      .execute();
  }
}

/** Without the replaced store, any closed watch may have been reopened, so a wait must not return its stored result. */
export async function discardWatchResults(tx: Tx): Promise<void> {
  await tx
    .updateTable('watches')
    .set((eb) => ({ incarnation: eb('incarnation', '+', 1), dismissed: 1 }))
    .where('kind', '=', 'watch')
    .where('phase', '!=', 'open')
    .execute();
}
