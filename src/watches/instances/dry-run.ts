import { assertSameDaemon } from '../../access/locality.ts';
import type { Caller } from '../../contract/caller.ts';
import { hasWatchIdSuffix } from '../../contract/hashes.ts';
import { isTemplate } from '../../contract/manifest.ts';
import type { dryRunOperations, DryRunCheck } from '../../contract/operations/dry-run.ts';
import type { OperationHandlers, Input } from '../../contract/operations/index.ts';
import type { ParamValues } from '../../contract/params.ts';
import type { Plan } from '../../contract/plan.ts';
import { createFieldError, Refusal } from '../../contract/refusal.ts';
import { parseDurationOrThrow } from '../../core/duration.ts';
import { fromJson, isRecord, type Json } from '../../core/json.ts';
import { listRecentDueTimes } from '../../engine/scheduler/due-times.ts';
import { findPinnedDaemonId } from '../../engine/scheduler/schedules.ts';
import { DryRunner } from '../../engine/checks/dry-run.ts';
import type { Reader } from '../../store/store.ts';
import { loadValidationContext } from '../bounds/validation-context.ts';
import { requiresStateReset } from '../templates/card.ts';
import { bindParams, NO_PARAMS, type ValidationContext } from './param-values.ts';
import type { WatchDependencies } from '../dependencies.ts';
import { buildPlan } from './plan.ts';
import { requireOwnedWatch, type Watch } from './rows.ts';
import {
  parseStoredManifest,
  requireTemplateManifest,
  requireTemplateVersion,
  type TemplateVersion,
} from '../templates/registry.ts';

const MAX_REPLAYED_TRIGGERS = 10;

type DryRunInput = Input<'flow.dry_run'>;

interface DryRunTarget {
  storedVersion: TemplateVersion;
  plan: Plan;
  values: ParamValues;
  stateReset: boolean;
}

type ContextLoader = (storedVersion: TemplateVersion, ownerId: string) => Promise<ValidationContext>;

function assertNoTemplateFields(name: string, input: DryRunInput): void {
  const field = (['params', 'template'] as const).find((fieldName) => input[fieldName] !== undefined);
  if (field)
    throw new Refusal('params_require_package', `${name} is not a template, so it takes no ${field} field.`, { field });
}

/** An existing watch or job runs as its owner, with its stored parameter values. */
async function loadWatchTarget(
  db: Reader,
  watch: Watch & { epoch: number },
  input: DryRunInput,
  loadContext: ContextLoader,
): Promise<DryRunTarget> {
  assertSameDaemon(db, await findPinnedDaemonId(db, watch.flow_id), watch.flow_id);
  if (watch.kind !== 'watch') assertNoTemplateFields(watch.flow_id, input);
  if (input.params !== undefined) {
    throw new Refusal(
      'params_not_allowed',
      `${watch.flow_id} already has parameter values. Omit params, or set flow_id to the template ${watch.package}.`,
    );
  }
  const storedVersion = await requireTemplateVersion(db, watch.package, input.version ?? watch.version);
  let [plan, values] = [fromJson(watch.plan), fromJson(watch.params)];
  if (storedVersion.version !== watch.version) {
    const context = await loadContext(storedVersion, watch.agent_id);
    const bound =
      watch.kind === 'watch' ? bindParams(requireTemplateManifest(storedVersion), values, context) : NO_PARAMS;
    if (watch.kind !== 'watch' && isTemplate(parseStoredManifest(storedVersion)))
      throw new Refusal(
        'package_has_params',
        `Version ${storedVersion.version} of ${watch.package} is a template, not a job.`,
      );
    [plan, values] = [buildPlan(parseStoredManifest(storedVersion), watch.agent_id, bound), bound.values];
  }
  return { storedVersion, plan, values, stateReset: watch.epoch !== plan.stateEpoch };
}

/** A template runs as a new watch owned by `caller`. */
async function loadPackageTarget(
  db: Reader,
  caller: Caller,
  input: DryRunInput,
  loadContext: ContextLoader,
): Promise<DryRunTarget> {
  const storedVersion = await requireTemplateVersion(db, input.flow_id, input.version);
  const manifest = parseStoredManifest(storedVersion);
  if (caller.role !== 'agent') {
    throw new Refusal(
      'not_permitted',
      `A dry run of ${manifest.id} requires an agent as the caller. Set flow_id to one of its watches instead.`,
    );
  }
  if (!isTemplate(manifest)) assertNoTemplateFields(manifest.id, input);
  if (isTemplate(manifest) && !input.params) {
    throw new Refusal(
      'template_values_required',
      `A dry run of ${manifest.id} requires params, because it is a template.`,
    );
  }
  const bound = isTemplate(manifest)
    ? bindParams(manifest, input.params ?? {}, await loadContext(storedVersion, caller.id))
    : NO_PARAMS;
  const plan = buildPlan(manifest, caller.id, bound);
  return {
    storedVersion,
    plan,
    values: bound.values,
    stateReset: await requiresStateReset(db, manifest.id, plan.stateEpoch),
  };
}

async function loadTarget(
  db: Reader,
  caller: Caller,
  input: DryRunInput,
  loadContext: ContextLoader,
): Promise<DryRunTarget> {
  const watch = await db
    .selectFrom('watches')
    .innerJoin('kv', 'kv.flow_id', 'watches.flow_id')
    .selectAll('watches')
    .select('epoch')
    .where('watches.flow_id', '=', input.flow_id)
    .executeTakeFirst();
  if (!watch && !hasWatchIdSuffix(input.flow_id)) return loadPackageTarget(db, caller, input, loadContext);
  return loadWatchTarget(db, requireOwnedWatch(caller, input.flow_id, watch), input, loadContext);
}

const buildReplayTrigger = (due: number) => ({ kind: 'schedule', due, dry_run: true });

function listReplayTriggers(targetId: string, { schedule }: Plan, window: string, now: number): Json[] {
  if (!schedule)
    throw createFieldError(
      'trigger',
      `trigger is required, because ${targetId} has an event trigger and no schedule. Pass {"event": {…}}.`,
    );
  return listRecentDueTimes(schedule, parseDurationOrThrow(window), now, MAX_REPLAYED_TRIGGERS).map(buildReplayTrigger);
}

/** A one-shot is replayed at the time of the request, so its schedule's fields are the defaults of a supplied trigger. */
const completeTrigger = (trigger: Json, { schedule }: Plan, now: number): Json =>
  schedule?.kind === 'at' && isRecord(trigger) ? { ...buildReplayTrigger(now), ...trigger } : trigger;

export function createDryRunHandlers(dependencies: WatchDependencies): OperationHandlers<typeof dryRunOperations> {
  const { store, clock, engine, policies } = dependencies;
  return {
    async 'flow.dry_run'(input, { caller }) {
      const { flow_id, trigger, window } = input;
      if (trigger !== undefined && window !== undefined)
        throw createFieldError('window', 'trigger and window are mutually exclusive.');
      const now = clock.now();
      const { storedVersion, plan, values, stateReset } = await store.read((db) =>
        loadTarget(db, caller, input, (version, ownerId) =>
          loadValidationContext(db, dependencies, parseStoredManifest(version), {
            ownerId,
            bundled: version.bundled === 1,
            now,
            remote: caller.remote,
          }),
        ),
      );
      if (input.template !== undefined)
        throw createFieldError('template', 'template is not a field of a dry run. Name the template in flow_id.');
      const { bounds } = await store.read((db) => policies.loadForPrincipal(db, plan.agentId));
      const dryRunner = new DryRunner(engine.sandbox, storedVersion.script, plan, values, bounds);
      const runs: DryRunCheck[] = [];
      const triggers =
        trigger === undefined
          ? listReplayTriggers(flow_id, plan, window ?? '24h', now)
          : [completeTrigger(trigger, plan, now)];
      for (const checkTrigger of triggers) {
        const scriptTrigger = trigger === undefined ? dryRunner.withFirstFlag(checkTrigger) : checkTrigger;
        const { check } = await dryRunner.run(scriptTrigger, {});
        runs.push(check);
      }
      return { flow_id, version: storedVersion.version, state_reset: stateReset, summary: { runs } };
    },
  };
}
