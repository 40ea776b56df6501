import type { Manifest } from '../../contract/manifest.ts';
import type { Grants } from '../../contract/plan.ts';
import { deduplicateValues } from '../../core/collections.ts';
import { agentModule } from './agent-state.ts';
import type { CardSection, GrantModule, PlanContext, WatchRequestContext } from './grant-module.ts';
import { deadlineModule, stateEpochModule, templateModule } from './limits.ts';
import { netModule } from './network.ts';
import { paramsModule } from './parameters.ts';
import { fsModule, gitModule } from './paths.ts';
import { processModule } from './process.ts';
import { sinksModule, statusModule } from './sinks.ts';
import { maxRateModule, triggerModule } from './trigger.ts';

type DescriptiveField = 'id' | 'version' | 'purpose' | 'title' | 'explanation' | 'changes' | 'summary';
/** Accepted in a manifest, with no effect on what a script may do. */
type IgnoredField = '$schema' | 'format' | 'concurrency' | 'ops';
export type GrantField = Exclude<keyof Manifest, DescriptiveField | IgnoredField>;

/** In the card's order. A manifest field without a module fails to compile. */
const GRANT_MODULES: Record<GrantField, GrantModule> = {
  fs: fsModule,
  git: gitModule,
  net: netModule,
  process: processModule,
  agent: agentModule,
  sinks: sinksModule,
  status: statusModule,
  trigger: triggerModule,
  max_rate: maxRateModule,
  params: paramsModule,
  template: templateModule,
  deadline: deadlineModule,
  state_epoch: stateEpochModule,
};

export function describeSection(manifest: Manifest, section: CardSection): string[] {
  return Object.values(GRANT_MODULES).flatMap((module) =>
    module.section === section ? module.describe(manifest) : [],
  );
}

export function planGrants(manifest: Manifest, context: PlanContext): Grants {
  const grants: Grants = { digest: [] };
  for (const module of Object.values(GRANT_MODULES)) Object.assign(grants, module.plan?.(manifest, context));
  return grants;
}

/** Refuses a watch that a grant cannot apply to, and updates `context.bound` with the values that the grants pin. */
export async function validateGrants(manifest: Manifest, context: WatchRequestContext): Promise<void> {
  for (const module of Object.values(GRANT_MODULES))
    if (module.validate) Object.assign(context.bound.values, await module.validate(manifest, context));
}

/** Lists what `next` allows that `previous` does not. */
export function listWidenings(previous: Manifest, next: Manifest): string[] {
  return deduplicateValues(Object.values(GRANT_MODULES).flatMap((module) => module.diff(previous, next)));
}
