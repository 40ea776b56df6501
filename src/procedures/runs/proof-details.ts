import { formatCommandLine } from '../format/bundle.ts';
import { hasOwnCheck, isRedStep } from '../format/check-kinds.ts';
import { describeProofCheck } from '../format/projection/step-text.ts';
import { resolveBinding } from './bound-values.ts';
import { formatPaths } from './run-change.ts';
import type { RunStep } from './run.ts';

/** Lists what a step's proof consisted of: its command, the forge's checks, or the condition that Heed checked. */
export function listProofDetails({ run, step, state }: RunStep): string[] {
  const { check } = step.verification;
  if (state.summary) return state.summary.split('\n');
  if (!check || !hasOwnCheck(step) || !state.evidence_ref) return [];
  if (!check.command) return [describeProofCheck(check)];
  const args = check.command.map((arg) => {
    const value = typeof arg === 'string' ? arg : resolveBinding(run, arg.from, {});
    return value === undefined ? arg : String(value);
  });
  const testPaths = Object.keys(state.tied?.tests ?? {});
  const outcome = isRedStep(step) ? 'failed' : 'passed';
  return [
    `${formatCommandLine(args)} ${outcome}${check.cwd ? ` in ${check.cwd}` : ''}${testPaths.length > 0 ? ` with only ${formatPaths(testPaths)} changed` : ''}`,
  ];
}
