import { existsSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Bundle } from '../../../contract/procedure.ts';
import { Refusal } from '../../../contract/refusal.ts';
import type { ProjectionFormat } from '../../../contract/enums.ts';
import { skipIfFileMissing } from '../../../core/errors.ts';
import { readBoundedFile } from '../../../core/files.ts';
import {
  renderIndexWithFidelity,
  renderWithFidelity,
  type renderIndexWithNotes,
  type renderWithNotes,
} from './fidelity.ts';
import { createContentComparer } from './generated-text.ts';
import { listIndexedIds, renderLegacyIndexBlock } from './index-block.ts';
import { hasUserContent, planBlock, planFile, type FilePlan, type TextComparer } from './plan.ts';
import { renderLegacyProjection, toSkillName } from './render.ts';
import { parseChecksumMarker } from './checksum-marker.ts';
import { TargetDirectory } from './target-directory.ts';
import { isCompanionFileName, PROJECTION_TARGETS, type ProjectionTarget } from './targets.ts';

const CODEX_LIMIT_BYTES = 32 * 1024;

export interface ProjectPlanOptions {
  root: string;
  bundles: Bundle[];
  /** Earlier versions, from which 0.1.0 may have generated the existing files. */
  earlierBundles?: Bundle[];
  /** Keys of `PROJECTION_TARGETS`. Defaults to the targets that the project uses. */
  targets?: string[] | undefined;
  harness?: ProjectionFormat | undefined;
  /** A skipped procedure's files are neither written nor removed. */
  shouldSkipProcedure: (flowId: string) => boolean;
  shouldSkipIndex?: boolean;
  /** Reports a user's own skill or rule at a procedure's path as `skipped` instead of `foreign`. */
  shouldSkipUserFiles?: boolean;
  render?: ProjectionRenderer;
  renderIndex?: typeof renderIndexWithNotes;
}

/** The ids of the procedures that have a generated file or an index entry in the project. */
export function listProjectedIds(root: string): Set<string> {
  const flowIds = Object.entries(PROJECTION_TARGETS).flatMap(([target, { getFileName }]) => {
    if (getFileName)
      return new TargetDirectory(root, target).listGeneratedFiles(getFileName).map(([, flowId]) => flowId);
    const path = join(root, target);
    return skipIfFileMissing(() => statSync(path))?.isFile() ? listIndexedIds(readBoundedFile(path).toString()) : [];
  });
  return new Set(flowIds);
}

function indexBundlesByFile(bundles: Bundle[], getFileName: (name: string) => string): Map<string, Bundle> {
  const files = new Map<string, Bundle>();
  for (const bundle of bundles) {
    const file = getFileName(toSkillName(bundle.flow.flow_id));
    const conflictingId = files.get(file)?.flow.flow_id;
    if (conflictingId)
      throw new Refusal(
        'state_conflict',
        `${conflictingId} and ${bundle.flow.flow_id} would both be written to ${file}. Rename one.`,
      );
    files.set(file, bundle);
  }
  return files;
}

export type ProjectionRenderer = typeof renderWithNotes;

/** Recognizes a formatted file, including one that 0.1.0 generated from one of `bundles`. */
export const createProjectionComparer = (bundles: Bundle[], format: ProjectionFormat): TextComparer =>
  createContentComparer((text) => {
    const flowId = parseChecksumMarker(text)?.procedureId;
    return bundles
      .filter(({ flow }) => flow.flow_id === flowId)
      .map((bundle) => renderLegacyProjection(bundle, format));
  });

function planIndex(
  { root, bundles, earlierBundles = [], renderIndex = renderIndexWithFidelity }: ProjectPlanOptions,
  target: string,
): FilePlan {
  const index = bundles.length > 0 ? renderIndex(bundles) : undefined;
  const comparer = createContentComparer((block) => {
    const flows = [...earlierBundles, ...bundles].map(({ flow }) => flow);
    const listedFlows = listIndexedIds(block).flatMap((flowId) => flows.find((flow) => flow.flow_id === flowId) ?? []);
    return [listedFlows, bundles.map(({ flow }) => flow)].map(renderLegacyIndexBlock);
  });
  const plan = new TargetDirectory(root, dirname(target)).planFile(basename(target), (path) =>
    planBlock(path, index?.text, comparer),
  );
  return index ? { ...plan, fidelity: index.fidelity } : plan;
}

/** Plans a target that has a file, or a skill's directory, for each procedure. */
function planDirectory(
  { bundles, earlierBundles = [], shouldSkipProcedure, shouldSkipUserFiles }: ProjectPlanOptions,
  directory: TargetDirectory,
  { format, getFileName }: Required<Omit<ProjectionTarget, 'markerPath'>>,
  render: ProjectionRenderer,
): FilePlan[] {
  const comparer = createProjectionComparer([...bundles, ...earlierBundles], format);
  const plans = new Map<string, FilePlan>();
  const addPlan = (file: string, expectedText: string | undefined): FilePlan =>
    plans.getOrInsertComputed(file, () =>
      directory.planFile(file, (path) => planFile(path, expectedText, false, comparer)),
    );
  // The companion files of a skill that Heed does not update must keep matching that skill.
  const frozenDirectories = new Set<string>();

  const projectedBundles = bundles.filter(({ flow }) => !shouldSkipProcedure(flow.flow_id));
  for (const [file, bundle] of indexBundlesByFile(projectedBundles, getFileName)) {
    const { text, companionFiles, fidelity } = render(bundle, format);
    const plan = addPlan(file, text);
    if (plan.state === 'foreign' && plan.reason === undefined && shouldSkipUserFiles) {
      plan.state = 'skipped';
      plan.reason = `Heed did not generate it, so it stays. To project ${bundle.flow.flow_id} here instead, delete it.`;
    }
    if (hasUserContent(plan)) {
      frozenDirectories.add(dirname(file));
      continue;
    }
    plan.fidelity = fidelity;
    for (const [name, companionText] of companionFiles) addPlan(join(dirname(file), name), companionText);
  }
  for (const [file, flowId] of directory.listGeneratedFiles(getFileName, plans)) {
    const isFrozen = isCompanionFileName(basename(file)) && frozenDirectories.has(dirname(file));
    if (!isFrozen && !shouldSkipProcedure(flowId) && hasUserContent(addPlan(file, undefined)))
      frozenDirectories.add(dirname(file));
  }
  return [...plans.values()];
}

/** Plans every file to write in, or remove from, the project's targets. */
export function planProject(options: ProjectPlanOptions): FilePlan[] {
  const { root, targets, harness, shouldSkipIndex, render = renderWithFidelity } = options;
  const projectionCache = new Map<string, ReturnType<ProjectionRenderer>>();
  const renderCached: ProjectionRenderer = (bundle, format) =>
    projectionCache.getOrInsertComputed(`${format} ${bundle.flow.flow_id}`, () => render(bundle, format));
  const plans = Object.entries(PROJECTION_TARGETS).flatMap(
    ([path, { format, getFileName, markerPath }]): FilePlan[] => {
      if (format !== (harness ?? format) || targets?.includes(path) === false) return [];
      const isUsed =
        targets !== undefined ||
        (markerPath !== undefined && existsSync(join(root, markerPath))) ||
        harness === 'cursor_rule';
      if (!getFileName) return isUsed && !shouldSkipIndex ? [planIndex(options, path)] : [];
      const directory = new TargetDirectory(root, path);
      if (!isUsed && directory.listGeneratedFiles(getFileName).length === 0) return [];
      return planDirectory(options, directory, { format, getFileName }, renderCached);
    },
  );
  return [...new Map(plans.map((file) => [file.path, file])).values()];
}

/** Lists the reasons why a harness would not read the index block in the current AGENTS.md. */
export function listUnreadBlockWarnings(root: string): string[] {
  const readProjectFile = (name: string) => skipIfFileMissing(() => readBoundedFile(join(root, name)));
  const blockEnd = readProjectFile('AGENTS.md')?.indexOf('<!-- heed:end') ?? -1;
  if (blockEnd < 0) return [];
  const claudeFiles = ['CLAUDE.md', '.claude/CLAUDE.md'].flatMap((name) => readProjectFile(name)?.toString() ?? []);
  const isShadowedByClaudeFile =
    claudeFiles.length > 0 && !claudeFiles.some((text) => /(^|\s)@[./]*AGENTS\.md|<!-- heed:end/.test(text));
  return [
    blockEnd > CODEX_LIMIT_BYTES &&
      "Codex reads only the first 32 KiB of AGENTS.md, and Heed's block ends past that. Move the block up or shorten the file.",
    isShadowedByClaudeFile &&
      "Claude Code reads CLAUDE.md instead of AGENTS.md, so it will not see Heed's block. Add the line @AGENTS.md to CLAUDE.md.",
    readProjectFile('AGENTS.override.md') !== undefined &&
      "Codex reads AGENTS.override.md instead of AGENTS.md, so it will not see Heed's block.",
  ].filter((warning) => warning !== false);
}
