import { loadPrincipalAccess } from '../../access/principal-access.ts';
import { assertActiveAgent } from '../../access/principals.ts';
import { assertSameDaemon } from '../../access/locality.ts';
import type { Caller } from '../../contract/caller.ts';
import { computeProofWatchId, computeWatchId } from '../../contract/hashes.ts';
import type { TemplateManifest } from '../../contract/manifest.ts';
import type { Input, Reply } from '../../contract/operations/index.ts';
import type { Plan } from '../../contract/plan.ts';
import { createFieldError, Refusal } from '../../contract/refusal.ts';
import { parseDurationOrThrow } from '../../core/duration.ts';
import { toCanonicalJson, fromJson } from '../../core/json.ts';
import { findPinnedDaemonId } from '../../engine/scheduler/schedules.ts';
import { isWatchLive } from '../../engine/watch-state.ts';
import { ANY_SESSION, NO_SESSION, OWNER_SESSION } from '../../inbox/recipients.ts';
import { addSubscriber } from '../../inbox/subscribers.ts';
import type { Reader, Tx } from '../../store/store.ts';
import { assertPlanInBounds } from '../bounds/find-violation.ts';
import { loadValidationContext } from '../bounds/validation-context.ts';
import { validateGrants } from '../grants/index.ts';
import { bindSetMembers } from '../sets/watch-sets.ts';
import { assertCaughtUp } from './catch-up.ts';
import type { WatchSpec } from './lifecycle.ts';
import { bindParams } from './param-values.ts';
import type { WatchDependencies } from '../dependencies.ts';
import { buildPlan } from './plan.ts';
import { getWatchIds, isProofWatch, lockAndLoadWatches, type Watch } from './rows.ts';
import { dismissSupersededWaits } from './wait-history.ts';
import { assertWithinWatchLimits } from './watch-limits.ts';
import { assertVersionApproved, requireTemplateManifest, requireTemplateVersion } from '../templates/registry.ts';

function resolveOwnerId(caller: Caller, requestedAgentId: string | undefined): string {
  if (caller.role === 'agent' && (requestedAgentId ?? caller.id) !== caller.id) {
    throw new Refusal('not_permitted', 'An agent can create watches only for itself. Omit agent_id.');
  }
  if (caller.role === 'agent') return caller.id;
  if (requestedAgentId !== undefined) return requestedAgentId;
  throw createFieldError('agent_id', 'agent_id is required when the operator creates a watch.');
}

/** An open watch keeps its id when an upgrade adds parameters or a project moves, so equal values must still find it. */
async function chooseWatchId(
  db: Reader,
  identity: Pick<Watch, 'package' | 'agent_id' | 'params'>,
  computedId: string,
): Promise<string> {
  const equalWatches = await db
    .selectFrom('watches')
    .select('flow_id')
    .where((eb) => eb.and({ ...identity, phase: 'open' }))
    .execute();
  const watchIds = getWatchIds(equalWatches);
  if (watchIds.includes(computedId)) return computedId;
  for (const watchId of watchIds) if (!(await isProofWatch(db, watchId))) return watchId;
  return computedId;
}

export function assertLifetimeAllowed({ id, template: { max_lifetime } }: TemplateManifest, lifetime: string): void {
  if (parseDurationOrThrow(lifetime) <= parseDurationOrThrow(max_lifetime)) return;
  throw new Refusal('lifetime_too_long', `A ${id} watch may last at most ${max_lifetime}, not ${lifetime}.`, {
    max_lifetime,
  });
}

function assertLifetimeHasTick({ schedule }: Plan, lifetime: string): void {
  if (schedule?.kind !== 'interval' || schedule.everyMs < parseDurationOrThrow(lifetime)) return;
  throw createFieldError('expires_in', `A watch with lifetime ${lifetime} would expire before its first tick.`);
}

interface InstantiateOptions {
  proof?: { ownerId: string; attempt: string[]; since: number; privateTo: string | null };
  /** `Engine.catchUp` has run for this request. */
  isCaughtUp?: boolean;
}

/** Creates a watch, or reopens, extends or changes the version of the existing watch with the same parameter values. */
export async function instantiateWatch(
  tx: Tx,
  dependencies: WatchDependencies,
  caller: Caller,
  input: Input<'flow.instantiate'>,
  now: number,
  { proof, isCaughtUp }: InstantiateOptions,
): Promise<Reply<'flow.instantiate'>> {
  const { template, version } = input;
  const { lifecycle, expiry, engine } = dependencies;
  const agent_id = proof?.ownerId ?? resolveOwnerId(caller, input.agent_id);
  const storedVersion = await requireTemplateVersion(tx, template, version);
  const manifest = requireTemplateManifest(storedVersion);
  assertVersionApproved(storedVersion);
  if (!proof) await assertActiveAgent(tx, agent_id);
  const context = await loadValidationContext(tx, dependencies, manifest, {
    ownerId: agent_id,
    bundled: storedVersion.bundled === 1,
    now,
    remote: caller.remote,
  });
  const bound = bindParams(manifest, input.params, context);
  await validateGrants(manifest, { db: tx, dependencies, agentId: agent_id, bound, session: input.session, now });
  const plan = buildPlan(manifest, agent_id, bound);
  for (const subscription of plan.subscriptions ?? [])
    if (proof && subscription.lookbackMs)
      subscription.lookbackMs = Math.min(subscription.lookbackMs, now - proof.since);
  assertPlanInBounds(context.policy, plan);
  assertLifetimeAllowed(manifest, input.expires_in);
  if (storedVersion.bundled === 1 && template === 'interval') assertLifetimeHasTick(plan, input.expires_in);

  const params = toCanonicalJson(bound.values);
  const flow_id = proof
    ? computeProofWatchId(template, agent_id, bound.values, proof.attempt)
    : await chooseWatchId(
        tx,
        { package: template, agent_id, params },
        computeWatchId(template, agent_id, bound.values),
      );
  const [existingWatch] = await lockAndLoadWatches(tx, [flow_id]);
  const expires_at = Math.max(now + parseDurationOrThrow(input.expires_in), existingWatch?.expires_at ?? 0);
  const spec: WatchSpec = {
    flow_id,
    kind: 'watch',
    package: template,
    version,
    agent_id,
    params,
    expires_at,
    plan,
    private_to: proof?.privateTo ?? null,
  };
  if (existingWatch && isWatchLive(existingWatch, now)) {
    assertSameDaemon(tx, await findPinnedDaemonId(tx, flow_id), flow_id);
    if (!isCaughtUp) await assertCaughtUp(tx, engine, existingWatch, plan, input.session);
    await lifecycle.extend(tx, spec, existingWatch);
  } else {
    await assertWithinWatchLimits(tx, manifest, agent_id, now);
    await lifecycle.open(tx, spec, existingWatch && (await lifecycle.expireIfDue(tx, existingWatch, now)), now);
  }
  tx.afterCommit(() => expiry.scheduleSweep(expires_at));
  const subscriber =
    input.notify === 'me'
      ? { agent_id: (await loadPrincipalAccess(tx, { ...caller, id: agent_id })).personId, session: OWNER_SESSION }
      : { agent_id, session: input.session ?? (proof || caller.role === 'agent' ? NO_SESSION : ANY_SESSION) };
  const worktree = subscriber.session === NO_SESSION ? (input.worktree ?? null) : null;
  await addSubscriber(tx, { flow_id, ...subscriber, note: input.note ?? null, worktree });
  if (input.session !== undefined) await dismissSupersededWaits(tx, agent_id, input.session, template);
  if (plan.grants.agent?.set) await bindSetMembers(tx, spec, plan.grants.agent.set);
  return { flow_id, template, version, agent_id, params: fromJson(params), expires_at, new: !existingWatch };
}
