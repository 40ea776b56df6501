import { assertSameDaemon } from '../../access/locality.ts';
import { eraseItemNotifications, eraseOrphanedEventParams } from '../../bus/erasure.ts';
import { GUEST } from '../../contract/caller.ts';
import { buildCommandWatchParams, COMMAND_TEMPLATE } from '../../contract/command-watch.ts';
import { ADD_SITE_HINT } from '../../contract/forges.ts';
import type { TemplateManifest } from '../../contract/manifest.ts';
import { Refusal } from '../../contract/refusal.ts';
import { createVerificationError } from '../../contract/verification-error.ts';
import { parseDurationOrThrow } from '../../core/duration.ts';
import { toJson, type Json } from '../../core/json.ts';
import { AGENT_MODULE } from '../../engine/events/matching.ts';
import { listAliasTargets, listTemplateSites } from '../../forges/template-aliases.ts';
import { listItemTitles } from '../../inbox/erasure.ts';
import type { Reader } from '../../store/store.ts';
import { loadValidationContext } from '../bounds/validation-context.ts';
import { findCommand, resolveCommandTarget } from '../commands/executions.ts';
import type { WatchDependencies } from '../dependencies.ts';
import type { ProofWatchService, ProofWatchSpec } from '../index.ts';
import { findLatestApprovedVersion, requireTemplateManifest } from '../templates/registry.ts';
import { completeParams } from './default-params.ts';
import { instantiateWatch, assertLifetimeAllowed } from './instantiate.ts';
import { bindParams } from './param-values.ts';
import { hasHostLocalGrants } from './plan.ts';
import { lockAndLoadWatches } from './rows.ts';

/** Long enough for CI and most reviews. A check's `expires_in` overrides it. */
const DEFAULT_LIFETIME = '7d';

/** For `ci` and `pr`, finds the template that can read the step's `host`, or the site of the worktree's remote. */
async function findForgeVersion(db: Reader, spec: ProofWatchSpec) {
  const targets = listAliasTargets(spec.template);
  if (targets.length === 0) return undefined;
  const host = spec.resolveParams()['host'] ?? spec.remoteHost;
  for (const { forge, templateName } of targets) {
    const version = await findLatestApprovedVersion(db, templateName);
    if (version && listTemplateSites(forge, requireTemplateManifest(version).params).some(({ site }) => site === host))
      return version;
  }
  const reason = host === undefined ? 'the worktree has no remote' : `no approved template reads ${toJson(host)}`;
  throw new Refusal(
    'package_not_approved',
    `A step is proven by a ${spec.template} watch, and ${reason}. ${ADD_SITE_HINT}`,
  );
}

async function loadApprovedTemplate(db: Reader, spec: ProofWatchSpec) {
  const name = spec.template;
  const storedVersion = (await findLatestApprovedVersion(db, name)) ?? (await findForgeVersion(db, spec));
  if (!storedVersion)
    throw new Refusal(
      'package_not_approved',
      `A step is proven by a ${name} watch, and no such template is approved. \`heed template list\` shows those that are.`,
    );
  return { storedVersion, manifest: requireTemplateManifest(storedVersion) };
}

/** Returns the values that a client in the worktree would send, and the names of those that are not known yet. */
function buildParams({ params, net }: TemplateManifest, spec: ProofWatchSpec, now: number) {
  const { worktree, remoteHost } = spec;
  const rawValues = spec.resolveParams();
  const values = completeParams(params, rawValues, {
    workingDirectory: worktree ?? undefined,
    findCheckout: (directory) => directory,
    now,
  });
  if (net?.loopback?.owner && worktree && !('worktree' in rawValues)) values['worktree'] = worktree;
  const hosts = params['host']?.type === 'enum' ? params['host'].values : [];
  if (!('host' in rawValues) && remoteHost && hosts.includes(remoteHost)) values['host'] = remoteHost;
  return { values, deferredNames: Object.keys(rawValues).filter((name) => !(name in values)) };
}

/** Binds the bundled `command` template to the newest execution in the run's worktree, as a client there would. */
async function bindCommandParams(
  db: Reader,
  manifest: TemplateManifest,
  { ownerId, worktree }: ProofWatchSpec,
  values: Record<string, Json>,
  { since, now }: { since: number; now: number },
): Promise<Record<string, Json>> {
  const { name, ...otherValues } = values;
  if (typeof name !== 'string' || 'worktree' in values || 'run' in values) return values;
  const target = await resolveCommandTarget(db, ownerId, { name, worktree: worktree ?? undefined }, now);
  const execution = await findCommand(db, ownerId, target.run);
  if (execution && (execution.started_at ?? 0) < since)
    throw createVerificationError(
      `The newest command named ${toJson(name)} started too early to prove this step. Run it again, then advance.`,
    );
  return { ...otherValues, ...buildCommandWatchParams(manifest.params, target) };
}

function getLifetime({ template: { max_lifetime } }: TemplateManifest, { expiresIn }: ProofWatchSpec): string {
  return (
    expiresIn ??
    (parseDurationOrThrow(max_lifetime) < parseDurationOrThrow(DEFAULT_LIFETIME) ? max_lifetime : DEFAULT_LIFETIME)
  );
}

export function createProofWatchService(dependencies: WatchDependencies): ProofWatchService {
  const { lifecycle } = dependencies;
  return {
    async validate(db, spec, remote, now) {
      const { storedVersion, manifest } = await loadApprovedTemplate(db, spec);
      const { values, deferredNames } = buildParams(manifest, spec, now);
      const params = Object.fromEntries(
        Object.entries(manifest.params).filter(([name]) => !deferredNames.includes(name)),
      );
      // An undeclared name is rejected whatever its value will be.
      const undeclaredValues: Record<string, Json> = Object.fromEntries(
        deferredNames.filter((name) => !(name in manifest.params)).map((name) => [name, '']),
      );
      const context = await loadValidationContext(db, dependencies, manifest, {
        ownerId: spec.ownerId,
        bundled: storedVersion.bundled === 1,
        now,
        remote,
      });
      bindParams({ ...manifest, params }, { ...values, ...undeclaredValues }, context);
      assertLifetimeAllowed(manifest, getLifetime(manifest, spec));
    },

    async create(tx, spec, { runId, daemonId, attempt, since, privateTo, session, note }, now) {
      const { storedVersion, manifest } = await loadApprovedTemplate(tx, spec);
      if (hasHostLocalGrants(manifest)) assertSameDaemon(tx, daemonId, runId);
      const { values } = buildParams(manifest, spec, now);
      const isCommandWatch = storedVersion.bundled === 1 && manifest.id === COMMAND_TEMPLATE;
      const takesSince = storedVersion.bundled === 1 && manifest.params['since']?.internal === true;
      const input = {
        template: manifest.id,
        version: storedVersion.version,
        params: isCommandWatch
          ? await bindCommandParams(tx, manifest, spec, values, { since, now })
          : { ...values, ...(takesSince && { since }) },
        expires_in: getLifetime(manifest, spec),
        session,
        worktree: spec.worktree ?? undefined,
        note,
      };
      const watch = await instantiateWatch(tx, dependencies, GUEST, input, now, {
        proof: { ownerId: spec.ownerId, privateTo, attempt, since },
      });
      return {
        watchId: watch.flow_id,
        params: Object.fromEntries(Object.entries(watch.params).filter(([name]) => name in values)),
        dependsOnAgent:
          manifest.agent !== undefined ||
          (manifest.trigger.events?.some(({ module }) => module === AGENT_MODULE) ?? false),
      };
    },

    async cancel(tx, watchId) {
      const [watch] = await lockAndLoadWatches(tx, [watchId]);
      if (watch?.phase === 'open') await lifecycle.cancel(tx, watch);
    },

    async erase(tx, watchIds) {
      await eraseItemNotifications(tx, await listItemTitles(tx, watchIds));
      await lifecycle.erase(tx, watchIds);
      await eraseOrphanedEventParams(tx);
    },
  };
}
