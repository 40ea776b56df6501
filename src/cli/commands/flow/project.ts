import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import gt from 'semver/functions/gt.js';
import type { Connection } from '../../../client/connection.ts';
import { resolveWorkspaceRoot } from '../../../client/project.ts';
import { describeSync, syncCheckout, type CheckoutSyncResult } from '../../../client/sync-checkout.ts';
import type { Call } from '../../../contract/operations/index.ts';
import type { Bundle } from '../../../contract/procedure.ts';
import { Refusal } from '../../../contract/refusal.ts';
import type { ProjectionFormat } from '../../../contract/enums.ts';
import { compareBytes } from '../../../core/json.ts';
import { quoteShellArgument } from '../../../core/text.ts';
import {
  buildProjection,
  renderIndexWithFidelity,
  renderIndexWithNotes,
} from '../../../procedures/format/projection/fidelity.ts';
import { hasUserContent, planFile, type FilePlan } from '../../../procedures/format/projection/plan.ts';
import {
  createProjectionComparer,
  planProject,
  listUnreadBlockWarnings,
  type ProjectPlanOptions,
} from '../../../procedures/format/projection/project-plan.ts';
import { renderProjection } from '../../../procedures/format/projection/render.ts';
import {
  isCompanionFileName,
  PROJECTION_TARGETS,
  RENDER_CACHE_DIRECTORY,
} from '../../../procedures/format/projection/targets.ts';
import { parseBundleSource, readBundleSources } from '../../../procedures/format/shared-directory.ts';
import { printToStderr, printResult } from '../../terminal/output.ts';
import { withProgress, type ProgressCallback } from '../../terminal/progress.ts';
import { resolveVaultContext, type FlowOptions } from './context.ts';
import { planWithEarlierVersions } from './earlier-versions.ts';
import { planExports } from './export.ts';
import { withCachedRenderer } from './render-cache.ts';
import { applyAndReport, planOutputFile } from './report-files.ts';
import { assertSourceDirectory } from './source-directory.ts';

export interface ProjectOptions extends FlowOptions {
  harness?: ProjectionFormat;
  version?: string;
  out?: string;
  target?: string[];
  all?: boolean;
  check?: boolean;
  from?: string;
}

/** Reads the latest non-personal version of each procedure in `directory`. */
async function readLatestBundles(directory: string, onProgress?: ProgressCallback): Promise<Bundle[]> {
  const { validateBundle } = await import('../../../procedures/format/validate.ts');
  if (!existsSync(directory))
    throw new Refusal('invalid_params', `--from ${quoteShellArgument(directory)} does not exist.`);
  const latest = new Map<string, Bundle>();
  const files = readBundleSources(directory);
  for (const [index, file] of files.entries()) {
    onProgress?.(index, files.length);
    try {
      const bundle = validateBundle(await parseBundleSource(file), 0);
      const { flow_id, version, scope } = bundle.flow;
      const previous = latest.get(flow_id);
      if (scope !== 'personal' && (!previous || gt(version, previous.flow.version))) latest.set(flow_id, bundle);
    } catch (error) {
      throw error instanceof Refusal
        ? new Refusal(error.code, `In ${join(directory, file.name)}: ${error.message}`, error.detail)
        : error;
    }
  }
  return [...latest.values()];
}

const sortById = (bundles: Bundle[]): Bundle[] =>
  bundles.toSorted((a, b) => compareBytes(a.flow.flow_id, b.flow.flow_id));

async function syncBeforeProjecting(
  call: Call,
  root: string,
  vault_id: string | undefined,
  flowId: string | undefined,
): Promise<CheckoutSyncResult> {
  const syncResult = await withProgress('Reading procedures', (onProgress) =>
    syncCheckout(call, root, vault_id, { with_bundles: flowId === undefined, onProgress }),
  );
  if (!syncResult.files.some((file) => file.standing === 'pending' && file.flow_id === (flowId ?? file.flow_id)))
    return syncResult;
  throw new Refusal('state_conflict', `${describeSync(syncResult)[0]}\nUntil then Heed will not project over them.`, {
    proposal_id: syncResult.proposal_id,
  });
}

const planTargets = (planOptions: ProjectPlanOptions): Promise<FilePlan[]> =>
  withProgress('Rendering procedures', () => planProject(planOptions));

async function planAll(connection: Connection, root: string, options: ProjectOptions): Promise<FilePlan[]> {
  const planOptions = { root, targets: options.target, harness: options.harness, shouldSkipUserFiles: true };
  const { from } = options;
  if (from !== undefined) {
    const bundles = await withProgress('Reading procedures', (onProgress) => readLatestBundles(from, onProgress));
    await assertSourceDirectory(root, from, bundles, async (directory) =>
      existsSync(directory) ? (await readLatestBundles(directory)).map(({ flow }) => flow.flow_id) : [],
    );
    return planTargets({ ...planOptions, bundles: sortById(bundles), shouldSkipProcedure: () => false });
  }
  const { call, vault_id } = await resolveVaultContext(connection, options);
  const syncResult = await syncBeforeProjecting(call, root, vault_id, undefined);
  // A rejected file's procedure may be newer than the stored version, or outside the caller's scopes.
  const skippedIds = new Set(
    syncResult.files
      .filter((file) => file.standing === 'refused')
      .map((file) => file.flow_id ?? file.name.replace(/\.\w+$/, '')),
  );
  const cachePath = connection.home.getPath(RENDER_CACHE_DIRECTORY);
  const cacheOptions = { cachePath, root, digests: syncResult.digests, listsDroppedFields: options.json === true };
  const targetPlans = await withCachedRenderer(cacheOptions, (render) =>
    planWithEarlierVersions({ call, vault_id }, (earlierBundles) =>
      planTargets({
        ...planOptions,
        render,
        renderIndex: options.json ? renderIndexWithFidelity : renderIndexWithNotes,
        earlierBundles,
        bundles: sortById(syncResult.bundles),
        shouldSkipProcedure: (flowId) => skippedIds.has(flowId),
        shouldSkipIndex: skippedIds.size > 0,
      }),
    ),
  );
  return [...planExports(root, syncResult), ...targetPlans];
}

/** Plans the file at `out`, and its companion files if it is a SKILL.md. */
function planOutput(out: string, bundle: Bundle, harness: ProjectionFormat, earlierBundles: Bundle[]): FilePlan[] {
  const { text, companionFiles } = renderProjection(bundle, harness);
  const comparer = createProjectionComparer([bundle, ...earlierBundles], harness);
  const plan = planOutputFile(out, (path) => planFile(path, text, false, comparer));
  if (basename(plan.path) !== 'SKILL.md' || hasUserContent(plan)) return [plan];
  const directory = dirname(plan.path);
  const existingNames = existsSync(directory) ? readdirSync(directory).filter(isCompanionFileName) : [];
  const companionPlans = [...new Set([...companionFiles.keys(), ...existingNames])].flatMap((name) => {
    const companionPlan = planFile(join(directory, name), companionFiles.get(name), false, comparer);
    return companionPlan.state === 'foreign' && !companionFiles.has(name) ? [] : companionPlan;
  });
  return [plan, ...companionPlans];
}

async function projectProcedure(
  connection: Connection,
  root: string,
  flow_id: string,
  options: ProjectOptions,
): Promise<void> {
  const { harness, target: targets, out, from, scope, version } = options;
  const vaultContext = from === undefined ? await resolveVaultContext(connection, options) : undefined;
  const versionRef = { vault_id: vaultContext?.vault_id, flow_id, scope, version };
  if (vaultContext && (targets ?? out) && !options.vault)
    await syncBeforeProjecting(vaultContext.call, root, vaultContext.vault_id, flow_id);
  const loadBundle = async (): Promise<Bundle> => {
    const bundle = vaultContext
      ? await vaultContext.call('procedure.export', versionRef)
      : (await readLatestBundles(from ?? '')).find(({ flow }) => flow.flow_id === flow_id);
    if (!bundle) throw new Refusal('not_found', `${from} has no shared procedure ${flow_id}.`);
    return bundle;
  };

  if (targets || !harness) {
    const indexTarget = targets?.find((target) => !PROJECTION_TARGETS[target]?.getFileName);
    if (indexTarget)
      throw new Refusal(
        'invalid_params',
        `${indexTarget} gets an index of all procedures, so use --all instead of an id.`,
      );
    const sourceBundle = await loadBundle();
    if (sourceBundle.flow.scope === 'personal') {
      const format = harness ?? PROJECTION_TARGETS[targets?.[0] ?? '']?.format;
      throw new Refusal(
        'invalid_params',
        `${flow_id} is a personal procedure, and --target writes into the shared checkout. To choose a file yourself: heed flow project ${flow_id} --scope personal --harness ${format} --out FILE`,
        { field: 'target' },
      );
    }
    const plans = await planWithEarlierVersions(vaultContext, (earlierBundles) =>
      planProject({
        root,
        targets,
        bundles: [sourceBundle],
        earlierBundles,
        shouldSkipProcedure: (other) => other !== flow_id,
      }),
    );
    return applyAndReport(root, plans, options);
  }
  const reply = vaultContext
    ? await vaultContext.call('procedure.project', { ...versionRef, harness })
    : { projection: buildProjection(await loadBundle(), harness) };
  const { rendered, fidelity } = reply.projection;
  if (out) {
    const bundle = await loadBundle();
    const plans = await planWithEarlierVersions(vaultContext && { ...vaultContext, scope }, (earlierBundles) =>
      planOutput(out, bundle, harness, earlierBundles),
    );
    await applyAndReport(root, plans, options, reply);
  } else await printResult(options, reply, rendered.trimEnd());
  if (options.json) return;
  if (fidelity?.dropped_fields.length) printToStderr(`${harness} leaves out: ${fidelity.dropped_fields.join(', ')}`);
  if (fidelity?.notes) printToStderr(fidelity.notes);
}

export async function runProjection(
  connection: Connection,
  flowId: string | undefined,
  options: ProjectOptions,
): Promise<void> {
  const root = resolveWorkspaceRoot(connection, process.cwd());
  if (flowId) return projectProcedure(connection, root, flowId, options);
  if (options.harness === 'mcp_prompt' || options.harness === 'agent_bundle') {
    throw new Refusal(
      'invalid_params',
      `${options.harness} has no target path in a project. Give a flow_id, and --out for a file.`,
    );
  }
  await applyAndReport(root, await planAll(connection, root, options), options, {}, () =>
    listUnreadBlockWarnings(root),
  );
}
