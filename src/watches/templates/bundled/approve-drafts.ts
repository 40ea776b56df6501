import type { Actor } from '../../../access/audit.ts';
import { isRefusal } from '../../../contract/refusal.ts';
import { toCanonicalJson, fromJson } from '../../../core/json.ts';
import { findPinnedDaemonId } from '../../../engine/scheduler/schedules.ts';
import { isWatchLive } from '../../../engine/watch-state.ts';
import type { Tx } from '../../../store/store.ts';
import { loadValidationContext } from '../../bounds/validation-context.ts';
import { validateTemplateSource } from '../validate.ts';
import { lockOpenWatchesByTemplate } from '../../instances/lifecycle.ts';
import { bindParams } from '../../instances/param-values.ts';
import type { WatchDependencies } from '../../dependencies.ts';
import { buildPlan } from '../../instances/plan.ts';
import { storeApprovedVersion } from '../registry.ts';
import type { TemplateDraft } from './drafts.ts';

/** Upgrades live watches to `draft`. Skips a watch whose values are now invalid or resolve to different paths. */
async function upgradeWatches(
  tx: Tx,
  dependencies: WatchDependencies,
  draft: TemplateDraft,
  now: number,
): Promise<void> {
  for (const watch of await lockOpenWatchesByTemplate(tx, draft.name)) {
    if (!isWatchLive(watch, now) || watch.revoked || watch.kind !== 'watch') continue;
    // The paths of a watch that is assigned to another daemon cannot be resolved on this machine.
    if (((await findPinnedDaemonId(tx, watch.flow_id)) ?? tx.daemonId) !== tx.daemonId) continue;
    const values = fromJson(watch.params);
    const context = await loadValidationContext(tx, dependencies, draft.parsedManifest, {
      ownerId: watch.agent_id,
      bundled: true,
      now,
    });
    try {
      const bound = bindParams(draft.parsedManifest, values, context);
      if (Object.entries(values).some(([name, value]) => bound.values[name] !== value)) continue;
      const plan = buildPlan(draft.parsedManifest, watch.agent_id, bound);
      await dependencies.lifecycle.extend(
        tx,
        { ...watch, version: draft.version, params: toCanonicalJson(bound.values), plan },
        watch,
      );
    } catch (error) {
      if (!isRefusal(error, 'param_missing', 'param_unknown', 'param_out_of_bounds')) throw error;
    }
  }
}

/** Registers and approves new versions of bundled templates, and upgrades the watches of those whose script changed. */
export async function approveDrafts(
  tx: Tx,
  dependencies: WatchDependencies,
  drafts: TemplateDraft[],
  actor: Actor,
): Promise<void> {
  for (const draft of drafts) {
    validateTemplateSource(draft, { now: actor.now, forbidden: dependencies.forbidden, bundled: true });
    await storeApprovedVersion(tx, draft, actor);
    if (draft.scriptChanged) await upgradeWatches(tx, dependencies, draft, actor.now);
  }
}
