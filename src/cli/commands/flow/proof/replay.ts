import { posix } from 'node:path';
import type { Patch } from '../../../../contract/patch.ts';
import type { Bundle, CheckValue, Step } from '../../../../contract/procedure.ts';
import { Refusal } from '../../../../contract/refusal.ts';
import type { ReportRecord } from '../../../../contract/report.ts';
import type { Scalars } from '../../../../contract/run.ts';
import { createVerificationError } from '../../../../contract/verification-error.ts';
import { toJson } from '../../../../core/json.ts';
import { buildCommandPlan, hasCommand, type CommandPlan } from '../../../../procedures/change/command-plan.ts';
import { findResultProblem } from '../../../../procedures/change/command-result.ts';
import {
  hasCommittedContent,
  hasNewContentAt,
  requireFailingTests,
} from '../../../../procedures/change/patch-rules.ts';
import { findBoundValue, findDeclaration, parseBinding } from '../../../../procedures/format/bindings.ts';
import { formatCommandLine } from '../../../../procedures/format/bundle.ts';
import { matchesWholeValue } from '../../../../procedures/format/command-arguments.ts';
import type { Checkout } from './read-checkout.ts';
import { runInTemporaryWorktree, runWithoutFix, type IsolationOptions } from './temporary-worktree.ts';

/** How one claim of a report was checked. `flagged` fails the check, unless a maintainer makes it `accepted`. */
export interface ClaimFinding {
  result: 'computed' | 'replayed' | 'read' | 'noted' | 'flagged' | 'accepted' | 'failed';
  text: string;
}

export interface ReplayContext {
  checkout: Checkout;
  bundle: Bundle;
  record: ReportRecord;
  patch: Patch;
  isolation: IsolationOptions;
}

/** The report's author chose the value, so the procedure must say which values it allows. */
function resolveReportedValue({ bundle, record, checkout }: ReplayContext, value: CheckValue): Scalars[string] {
  if (typeof value !== 'object') return value;
  const binding = parseBinding(value.from);
  if (value.from === 'git.head') return checkout.head;
  if (!binding || binding.source === 'git') throw createVerificationError(`${value.from} cannot be replayed.`);
  const pattern = findDeclaration(binding, bundle.flow.inputs, bundle.steps)?.pattern;
  const reportedValue = findBoundValue(binding, record.inputs, record.steps);
  if (pattern === undefined)
    throw createVerificationError(
      `${value.from} has no pattern in the procedure, so it cannot be taken from a report.`,
    );
  if (reportedValue !== undefined && matchesWholeValue(pattern, reportedValue)) return reportedValue;
  throw createVerificationError(
    `The report's ${value.from} is ${toJson(reportedValue ?? null)}, which does not match ${pattern}.`,
  );
}

async function replayRedCommand(context: ReplayContext, plan: CommandPlan): Promise<ClaimFinding> {
  const { checkout, patch, isolation } = context;
  const testFiles = requireFailingTests(patch, checkout.mergeBase);
  if (testFiles === 'inline')
    return { result: 'flagged', text: 'its tests are inside source files, so they cannot be run without the fix' };
  const paths = testFiles.map(({ path }) => path);
  const problem = findResultProblem(
    plan,
    await runWithoutFix(plan, { base: checkout.mergeBase, testFiles: paths }, isolation),
  );
  if (problem) throw createVerificationError(`With only the change's test files, ${problem}`);
  const text = `${formatCommandLine(plan.command)} passes at the merge base, and fails with only the test files changed`;
  return { result: 'replayed', text };
}

async function replayCheck(context: ReplayContext, step: Step): Promise<ClaimFinding | undefined> {
  const { checkout, patch, isolation } = context;
  const { check } = step.verification;
  const { changed, path = '', commit, repo } = check ?? {};
  if (changed) {
    const name = posix.normalize(String(resolveReportedValue(context, path)));
    if (hasNewContentAt(patch, name)) return { result: 'replayed', text: `the content of ${name} has changed` };
    throw createVerificationError(`The content of ${name} is the same as at the merge base.`);
  }
  if (commit && repo === undefined) {
    if (hasCommittedContent(patch)) return { result: 'replayed', text: 'the change is committed' };
    throw createVerificationError("No commit since the merge base changes a file's content.");
  }
  if (!hasCommand(check)) return undefined;
  const plan = buildCommandPlan(check, (binding) => resolveReportedValue(context, binding));
  if (plan.expect === 'failure') return replayRedCommand(context, plan);
  // The same kind of directory as for the failing run, so that only the change can make the difference.
  const problem = findResultProblem(plan, await runInTemporaryWorktree(plan, { commit: checkout.head }, isolation));
  if (problem) throw createVerificationError(problem);
  return { result: 'replayed', text: `${formatCommandLine(plan.command)} passes` };
}

/** Repeats the step's check. Returns undefined for a check that cannot be repeated in a checkout. */
export async function replayStep(context: ReplayContext, step: Step): Promise<ClaimFinding | undefined> {
  try {
    return await replayCheck(context, step);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { result: 'failed', text: error.message };
  }
}
