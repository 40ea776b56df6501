import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { Refusal } from '../../../contract/refusal.ts';
import { deduplicateValues } from '../../../core/collections.ts';
import { toAbsolutePath, isInside, resolvePath } from '../../../core/paths.ts';
import { escapeControlCharacters, escapeLine, formatCount } from '../../../core/text.ts';
import {
  applyFilePlan,
  hasUserContent,
  type FileState,
  type FilePlan,
} from '../../../procedures/format/projection/plan.ts';
import { EXIT_CODES, printResult, type CommonOptions } from '../../terminal/output.ts';
import { withProgress } from '../../terminal/progress.ts';

const MAX_LISTED = 40;

const STATE_LABELS: Record<FileState, [checkLabel: string, appliedLabel: string]> = {
  clean: ['clean', 'clean'],
  stale: ['stale', 'updated'],
  missing: ['missing', 'written'],
  leftover: ['left over', 'removed'],
  edited: ['hand-edited', 'hand-edited'],
  unimported: ['not imported', 'not imported'],
  foreign: ["not Heed's", "not Heed's"],
  skipped: ['skipped', 'skipped'],
};

/** A note applies to every target of a format, so each is listed once. */
function listFidelityNotes(plans: FilePlan[]): string[] {
  const notes = plans.flatMap((plan) => (hasUserContent(plan) ? [] : (plan.fidelity?.notes ?? [])));
  return deduplicateValues(notes)
    .slice(0, MAX_LISTED)
    .map((note) => `Note: ${note}`);
}

/** Plans the file at the `--out` path. */
export function planOutputFile(out: string, plan: (path: string) => FilePlan): FilePlan {
  const { path, exists } = resolvePath(toAbsolutePath(process.cwd(), out));
  if (basename(path) === 'CLAUDE.md' && !exists && existsSync(join(dirname(path), 'AGENTS.md'))) {
    throw new Refusal(
      'state_conflict',
      'A new CLAUDE.md would hide AGENTS.md from Claude Code. Use --target .claude/skills.',
    );
  }
  return plan(path);
}

/** Applies `plans` and prints the state of each file. With `options.check`, writes nothing. */
export async function applyAndReport(
  root: string,
  plans: FilePlan[],
  options: CommonOptions & { check?: boolean },
  extraFields: object = {},
  listWarnings = (): string[] => [],
): Promise<void> {
  const { check = false } = options;
  if (!check)
    await withProgress('Writing files', (onProgress) =>
      plans.forEach((file, index) => {
        applyFilePlan(file);
        onProgress(index + 1, plans.length);
      }),
    );
  const warnings = listWarnings();
  const getStateLabel = (state: FileState): string => STATE_LABELS[state][check ? 0 : 1];
  const toDisplayPath = (path: string): string => (isInside(path, root) ? path.slice(root.length + 1) : path);
  const reportedPlans = plans
    .filter(({ state }) => state !== 'clean')
    .toSorted((a, b) => Number(hasUserContent(b)) - Number(hasUserContent(a)));
  const ok = reportedPlans.every((plan) => plan.state === 'skipped' || (!check && !hasUserContent(plan)));
  const counts = [...Map.groupBy(plans, ({ state }) => state)].map(
    ([state, files]) => `${files.length} ${getStateLabel(state)}`,
  );
  const lines = [
    ...reportedPlans
      .slice(0, MAX_LISTED)
      .map(
        ({ path, state, reason }) =>
          `${getStateLabel(state).padEnd(12)}  ${escapeLine(toDisplayPath(path))}${reason ? `: ${escapeControlCharacters(reason)}` : ''}`,
      ),
    reportedPlans.length > MAX_LISTED && `and ${reportedPlans.length - MAX_LISTED} more, which --json lists`,
    plans.length !== 1 || reportedPlans.length === 0
      ? `${formatCount(plans.length, 'file')}: ${counts.join(', ') || 'there is nothing to project'}.`
      : false,
    plans.some(({ state }) => state === 'edited' || state === 'foreign') &&
      'Heed never overwrites text that a person wrote. To regenerate it, delete that file or block and run this again.',
    check &&
      reportedPlans.some((file) => !hasUserContent(file)) &&
      'Run it without --check to update the files that Heed manages.',
    ...(check ? [] : listFidelityNotes(reportedPlans)),
    ...warnings.map((warning) => `Warning: ${warning}`),
  ];
  const files = plans.map(({ path, state, reason, fidelity }) => ({
    path: toDisplayPath(path),
    state,
    reason,
    fidelity,
  }));
  await printResult(options, { ...extraFields, ok, files, warnings }, lines.filter(Boolean).join('\n'));
  if (!ok) process.exitCode = EXIT_CODES.failed;
}
