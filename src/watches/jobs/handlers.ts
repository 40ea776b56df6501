import { recordAuditEntry, type Actor } from '../../access/audit.ts';
import { assertActiveAgent } from '../../access/principals.ts';
import { assertSameDaemon, assertLocalCaller } from '../../access/locality.ts';
import { isAgentId } from '../../contract/caller.ts';
import { computeCodeHash, computePersonaId } from '../../contract/hashes.ts';
import { createManifestError } from '../../contract/manifest-error.ts';
import type { Manifest } from '../../contract/manifest.ts';
import { SELF_PLACEHOLDER } from '../../contract/placeholder-schema.ts';
import type { OperationHandlers } from '../../contract/operations/index.ts';
import type { jobOperations } from '../../contract/operations/jobs.ts';
import { Refusal } from '../../contract/refusal.ts';
import { toJson } from '../../core/json.ts';
import { findPinnedDaemonId } from '../../engine/scheduler/schedules.ts';
import type { Reader, Tx } from '../../store/store.ts';
import type { ApprovalQueue } from '../../tray/tray.ts';
import { assertPlanInBounds } from '../bounds/find-violation.ts';
import { renderTemplateProposalCard } from '../templates/card.ts';
import { validateJobSource, type TemplateSource } from '../templates/validate.ts';
import type { WatchLifecycle } from '../instances/lifecycle.ts';
import { NO_PARAMS } from '../instances/param-values.ts';
import type { WatchDependencies } from '../dependencies.ts';
import { hasHostLocalGrants, buildPlan } from '../instances/plan.ts';
import { lockAndLoadWatches, type Watch } from '../instances/rows.ts';
import {
  validateNewVersion,
  findRegisteredKind,
  parseStoredManifest,
  assertVersionApproved,
  rejectConflictingRequests,
  requireTemplateVersion,
  storeApprovedVersion,
  type NewTemplateVersion,
} from '../templates/registry.ts';

/** The maximum `Date` value, used as the expiry of a job. */
const MAX_DATE_MS = 8.64e15;

/** Stored in the tray. `daemon` is the id of the daemon that received the request and resolves the job's paths. */
type JobInstallation = {
  name: string;
  version: number;
  script: string;
  manifest: string;
  ownerId: string;
  daemon: string;
};

const toTemplateVersion = (job: JobInstallation): NewTemplateVersion => ({ ...job, kind: 'job', bundled: false });

/** Starts `job`, or updates it to the version of `manifest`. Returns the job's previous row, if any. */
async function startOrUpdateJob(
  tx: Tx,
  lifecycle: WatchLifecycle,
  job: Pick<Watch, 'flow_id' | 'kind' | 'agent_id'>,
  manifest: Manifest,
  now: number,
) {
  const [existingJob] = await lockAndLoadWatches(tx, [job.flow_id]);
  const plan = buildPlan(manifest, job.agent_id, NO_PARAMS);
  const spec = {
    ...job,
    package: manifest.id,
    version: manifest.version,
    params: toJson({}),
    expires_at: MAX_DATE_MS,
    plan,
  };
  if (existingJob?.phase === 'open') await lifecycle.extend(tx, spec, existingJob);
  // A one-shot that has fired is not fired again by installing the same version.
  else if (plan.schedule?.kind !== 'at' || existingJob?.version !== manifest.version)
    await lifecycle.open(tx, spec, existingJob, now);
  return existingJob;
}

async function assertJobInBounds(
  db: Reader,
  { policies }: WatchDependencies,
  manifest: Manifest,
  ownerId: string,
): Promise<void> {
  assertPlanInBounds(await policies.loadForPrincipal(db, ownerId), buildPlan(manifest, ownerId, NO_PARAMS));
}

async function validateInstallation(
  tx: Tx,
  dependencies: WatchDependencies,
  source: TemplateSource,
  installerId: string,
  daemon: string,
): Promise<JobInstallation> {
  const { manifest, agents } = validateJobSource(source);
  if (hasHostLocalGrants(manifest)) {
    assertSameDaemon(tx, daemon, manifest.id);
    assertSameDaemon(tx, await findPinnedDaemonId(tx, manifest.id), manifest.id);
  }
  const [existingJob] = await lockAndLoadWatches(tx, [manifest.id]);
  const ownerId = existingJob?.agent_id ?? installerId;
  if (isAgentId(installerId) && ownerId !== installerId) {
    throw new Refusal('flow_id_reserved', `${manifest.id} is the id of another owner's job. Choose another id.`);
  }
  // The owner may have been revoked since it installed an earlier version.
  if (isAgentId(ownerId)) await assertActiveAgent(tx, ownerId);
  await assertJobInBounds(tx, dependencies, manifest, ownerId);
  for (const [field, agent] of agents) {
    if (agent !== SELF_PLACEHOLDER) await assertActiveAgent(tx, agent);
    else if (!isAgentId(ownerId))
      throw createManifestError('manifest_invalid', field, `must be an agent's id, since this job's owner is a person`);
  }
  return {
    name: manifest.id,
    version: manifest.version,
    script: source.script,
    manifest: source.manifest,
    ownerId,
    daemon,
  };
}

async function requireParameterlessPackage(tx: Tx, name: string, version?: number) {
  const storedVersion = await requireTemplateVersion(tx, name, version);
  if ((await findRegisteredKind(tx, name)) === 'job')
    throw new Refusal('package_unknown', `${name} is a standalone job, not a package.`);
  if (parseStoredManifest(storedVersion).params)
    throw new Refusal('package_has_params', `${name} is a template. Use flow.instantiate, which takes its values.`);
  return storedVersion;
}

export function createJobHandlers(dependencies: WatchDependencies): OperationHandlers<typeof jobOperations> {
  const { store, clock, lifecycle, tray } = dependencies;

  async function installJob(tx: Tx, job: JobInstallation, actor: Actor): Promise<string> {
    const code_hash = await storeApprovedVersion(tx, toTemplateVersion(job), actor);
    await startOrUpdateJob(
      tx,
      lifecycle,
      { flow_id: job.name, kind: 'job', agent_id: job.ownerId },
      parseStoredManifest(job),
      actor.now,
    );
    await requests.approveIf(
      tx,
      (request) => request.ownerId === job.ownerId && computeCodeHash(request.script, request.manifest) === code_hash,
    );
    await rejectConflictingRequests(tx, requests, { package: job.name, version: job.version, code_hash });
    return code_hash;
  }

  const requests: ApprovalQueue<JobInstallation> = tray.createQueue('job', {
    canDecide: (caller) => caller.role === 'operator',
    buildCard: async (db, job) => ({
      title: `Install the job ${job.name}, version ${job.version}`,
      text: await renderTemplateProposalCard(db, toTemplateVersion(job)),
    }),
    async assertApprovable(db, job) {
      await assertJobInBounds(db, dependencies, parseStoredManifest(job), job.ownerId);
      await validateNewVersion(db, toTemplateVersion(job));
    },
    async approve(tx, job, actor) {
      await installJob(tx, await validateInstallation(tx, dependencies, job, job.ownerId, job.daemon), actor);
    },
  });

  return {
    'flow.install': (source, { caller }) =>
      store.write(async (tx) => {
        const job = await validateInstallation(tx, dependencies, source, caller.id, tx.daemonId);
        if (hasHostLocalGrants(parseStoredManifest(job))) assertLocalCaller(caller, `The job ${job.name}`);
        const jobIdentity = { flow_id: job.name, version: job.version };
        if (caller.role === 'operator')
          return {
            ...jobIdentity,
            code_hash: await installJob(tx, job, { caller, now: clock.now() }),
            state: 'approved',
          };
        const { code_hash } = await validateNewVersion(tx, toTemplateVersion(job));
        return {
          ...jobIdentity,
          code_hash,
          state: 'pending',
          proposal_id: await requests.submitRequest(tx, `${caller.id} ${code_hash}`, job, caller),
        };
      }),

    'flow.instance.ensure': ({ package: name, version, agent_id }, { caller }) =>
      store.write(async (tx) => {
        const now = clock.now();
        const storedVersion = await requireParameterlessPackage(tx, name, version);
        assertVersionApproved(storedVersion);
        await assertActiveAgent(tx, agent_id);
        if (hasHostLocalGrants(parseStoredManifest(storedVersion))) assertLocalCaller(caller, name);
        await assertJobInBounds(tx, dependencies, parseStoredManifest(storedVersion), agent_id);
        const flow_id = computePersonaId(name, agent_id);
        const previousJob = await startOrUpdateJob(
          tx,
          lifecycle,
          { flow_id, kind: 'persona', agent_id },
          parseStoredManifest(storedVersion),
          now,
        );
        if (previousJob?.version !== version || previousJob.phase !== 'open')
          await recordAuditEntry(tx, { caller, now }, 'flow.instance.ensure', flow_id, { version });
        return { flow_id, new: !previousJob, previous_version: previousJob?.version ?? null };
      }),

    'flow.instance.remove': ({ package: name, agent_id }, { caller }) =>
      store.write(async (tx) => {
        const flow_id = computePersonaId(name, agent_id);
        const [personaJob] = await lockAndLoadWatches(tx, [flow_id]);
        if (!personaJob) await requireParameterlessPackage(tx, name);
        if (personaJob?.phase !== 'open') return { flow_id, removed: false };
        await lifecycle.end(tx, [personaJob], []);
        await recordAuditEntry(tx, { caller, now: clock.now() }, 'flow.instance.remove', flow_id);
        return { flow_id, removed: true };
      }),
  };
}
