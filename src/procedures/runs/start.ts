import { isAbsolute, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { assertGatesOpen } from '../../access/gates.ts';
import { authorizeVaultAccess, type VaultPrincipal } from '../../access/principal-access.ts';
import { createPseudonymizer } from '../../access/pseudonyms.ts';
import { assertLocalCaller } from '../../access/locality.ts';
import { findVault } from '../../access/vaults.ts';
import type { Caller } from '../../contract/caller.ts';
import type { Input, Reply } from '../../contract/operations/index.ts';
import type { Bundle, Step } from '../../contract/procedure.ts';
import { Refusal } from '../../contract/refusal.ts';
import type { RunRecord, StepState } from '../../contract/run.ts';
import { generateId, sha256 } from '../../core/digest.ts';
import { toJson } from '../../core/json.ts';
import { formatTimestamp } from '../../core/timestamp.ts';
import { serializeBundle } from '../format/bundle.ts';
import { requireProcedure, SHARED_OWNER_ID, type ProcedureVersion } from '../catalog/queries.ts';
import { assertPathPointer } from './path-pointers.ts';
import { SHARED_DIRECTORY } from '../format/projection/targets.ts';
import {
  fingerprintDirectory,
  hashBundleText,
  parseBundleSource,
  readRetiredEntries,
  readBundleSources,
} from '../format/shared-directory.ts';
import type { CheckoutSync } from '../catalog/checkout-sync.ts';
import { selectBase } from '../change/base.ts';
import { readStartBlobs } from './artifacts/files.ts';
import { validateDeclaredValues } from './bound-values.ts';
import { validateRunPreconditions, listRequiredGates } from './preconditions.ts';
import { hasPathCheck, needsWorktree } from './worktree-requirements.ts';
import { buildRunProgress } from './next-step.ts';
import { saveRun } from './run-rows.ts';
import { appendRunLog } from './run.ts';
import type { RunDependencies } from './runs.ts';

/** File timestamps use a coarser clock. A file written after this delay has a timestamp later than the run's start. */
const FILE_TIMESTAMP_RESOLUTION_MS = 12;

export const createInitialStepStates = (steps: Step[]): StepState[] =>
  steps.map(({ step_id }) => ({ step_id, status: 'pending', verified: false }));

/** Returns undefined, and proposes nothing, if no file in `directory` can define another version of the procedure. */
async function syncSharedDirectory(
  checkoutSync: CheckoutSync,
  principal: VaultPrincipal,
  bundle: Bundle,
  directory: string,
): Promise<Reply<'procedure.sync'> | undefined> {
  const fingerprint = fingerprintDirectory(directory);
  const cachedResult = await checkoutSync.findResult(principal, fingerprint);
  if (cachedResult) return cachedResult;
  const sources = readBundleSources(directory);
  const relevantSources = sources.filter(
    ({ name, text }) => !name.endsWith('.json') || text.includes(`"${bundle.flow.flow_id}"`),
  );
  if (relevantSources.every(({ text }) => hashBundleText(text) === sha256(serializeBundle(bundle)))) return undefined;
  const files = await Promise.all(
    sources.map(async (file) => ({ name: file.name, document: await parseBundleSource(file).catch(() => null) })),
  );
  return checkoutSync.syncFiles(principal, { files, retired: readRetiredEntries(directory) });
}

/** Throws if `worktree` has a newer version of the procedure, as after `git pull`, that is awaiting a decision. */
async function assertNotSuperseded(
  { checkoutSync }: RunDependencies,
  principal: VaultPrincipal,
  { procedureRow: { flow_id, owner_id }, bundle }: ProcedureVersion,
  worktree: string | null,
): Promise<void> {
  if (owner_id !== SHARED_OWNER_ID || !worktree) return;
  const syncResult = await syncSharedDirectory(checkoutSync, principal, bundle, join(worktree, SHARED_DIRECTORY));
  if (!syncResult) return;
  const { files, proposal_id } = syncResult;
  const newerFile = files.find((file) => file.flow_id === flow_id && (file.standing === 'pending' || file.is_newer));
  if (!newerFile) return;
  const hint =
    newerFile.standing === 'pending' ? `A person decides on it with: heed approve ${proposal_id}` : newerFile.reason;
  throw new Refusal(
    'state_conflict',
    `${SHARED_DIRECTORY}/${newerFile.name} is a newer version of ${flow_id}. ${hint}`,
    {
      proposal_id,
    },
  );
}

export async function startRun(
  dependencies: RunDependencies,
  caller: Caller,
  request: Input<'run.start'>,
): Promise<Reply<'run.start'>> {
  const { store, clock, worktrees } = dependencies;
  const {
    member: principal,
    found: procedureVersion,
    root,
  } = await store.read(async (db) => {
    const principal = await authorizeVaultAccess(db, caller, request.vault_id);
    await assertGatesOpen(db, ['runs']);
    const procedureVersion = await requireProcedure(db, principal, { ...request, version: request.flow_version });
    await assertGatesOpen(db, listRequiredGates(procedureVersion.bundle.steps));
    return { member: principal, found: procedureVersion, root: (await findVault(db, principal.vaultId))?.root };
  });
  const {
    procedureRow,
    bundle: { flow, steps },
  } = procedureVersion;
  if (procedureVersion.deprecated)
    throw new Refusal(
      'state_conflict',
      `Version ${flow.version} of ${flow.flow_id} is deprecated. Omit flow_version to use the latest version.`,
    );
  validateDeclaredValues(
    'inputs',
    request.inputs,
    flow.inputs,
    flow.inputs.filter((input) => input.required).map(({ name }) => name),
  );

  if (needsWorktree(steps)) assertLocalCaller(caller, `A run of ${flow.flow_id}`);
  const directory = caller.remote ? undefined : (request.worktree ?? root);
  const isDirectoryValid = directory ? isAbsolute(directory) : !needsWorktree(steps);
  if (!isDirectoryValid)
    throw new Refusal('invalid_params', "worktree must be the absolute path of the run's working directory.", {
      field: 'worktree',
    });
  const reader = await worktrees.createReader(caller.id);
  // Without a worktree, a relative path in a check would be resolved from the root directory.
  const isWorktreeRequired =
    needsWorktree(steps) || (hasPathCheck(steps) && directory && reader.isInOtherProject(directory));
  const resolvedDirectory =
    directory && (isWorktreeRequired ? reader.resolveAllowedPath(directory) : reader.tryResolveAllowedPath(directory));
  const worktree = resolvedDirectory || null;
  assertPathPointer('task_ref', request.task_ref, worktree);
  const checkout = worktree ?? root;
  // The shared directory may be a symlink into another project.
  const canReadShared = checkout && reader.tryResolveAllowedPath(join(checkout, SHARED_DIRECTORY));
  await assertNotSuperseded(dependencies, principal, procedureVersion, canReadShared ? checkout : null);
  const snapshot = worktree ? await reader.readSnapshot(worktree, undefined, { head: true }) : {};
  const { head, branch } = snapshot;
  const repository = worktree ? await reader.openRepository(worktree) : undefined;
  const base = repository && head ? await selectBase(repository, { head, branch }, request.base) : undefined;
  if (request.base !== undefined && !base)
    throw new Refusal('invalid_params', 'base needs a worktree that is a git repository with a commit.', {
      field: 'base',
    });
  const hasArtifactStep = steps.some(
    ({ verification }) => verification.kind === 'artifact_exists' && !verification.check?.watch,
  );
  const startBlobs =
    hasArtifactStep && !caller.remote
      ? await readStartBlobs(reader, { worktree, head, steps, inputs: request.inputs })
      : undefined;

  const progress = await store.write(async (tx) => {
    // A deletion since the read above has already erased the procedure's runs, and would miss this run.
    await requireProcedure(tx, principal, { flow_id: flow.flow_id, scope: procedureRow.scope });
    const now = clock.now();
    const run_id = generateId('run', 12);
    const provenance = { actor: (await createPseudonymizer(tx))(caller.id), harness: request.harness };
    const record: RunRecord = {
      schema: 'knowtation.flow_run/v0',
      run_id,
      flow_id: flow.flow_id,
      flow_version: flow.version,
      scope: flow.scope,
      status: 'pending',
      step_states: createInitialStepStates(steps),
      started: formatTimestamp(now),
      provenance,
      task_ref: request.task_ref ?? null,
      inputs: request.inputs,
    };
    const context = {
      session: request.session,
      startHead: head,
      base,
      startBlobs,
      remote: caller.remote,
      daemon: tx.daemonId,
    };
    const { id: procedure_id, vault_id, flow_id, owner_id } = procedureRow;
    const row = await tx
      .insertInto('runs')
      .values({
        run_id,
        vault_id,
        flow_id,
        procedure_id,
        owner_id,
        scope: flow.scope,
        runner_id: caller.id,
        is_open: 1,
        started_at: now,
        worktree,
        session: request.session ?? null,
        context: toJson(context),
        record: toJson(record),
      })
      .returningAll()
      .executeTakeFirstOrThrow();
    if (row.session !== null) tx.signal('sessionChanged', caller.id, row.session);
    const run = { row, record, context, steps, declaredInputs: flow.inputs, procedureRow };
    await validateRunPreconditions(tx, dependencies, run, snapshot, now);
    await appendRunLog({ tx, now, caller }, run, 'started');
    await saveRun(tx, run, true);
    return buildRunProgress(run);
  });
  if (steps.some(({ verification: { kind, check } }) => kind === 'artifact_exists' || check?.watch))
    await sleep(FILE_TIMESTAMP_RESOLUTION_MS);
  return { ...progress, worktree };
}
