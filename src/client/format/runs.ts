import { describeStepState } from '../../contract/describe-run.ts';
import type { Reply } from '../../contract/operations/index.ts';
import type { RunProgress } from '../../contract/operations/runs.ts';
import type { RunRecord } from '../../contract/run.ts';
import { escapeLine, formatCount } from '../../core/text.ts';
import { STEP_FIELDS, renderStep } from '../../procedures/format/projection/step-text.ts';
import { TERMINAL_ESCAPER } from './procedures.ts';

export function describeRunLine({ run_id, flow_id, flow_version, status, step_states }: RunRecord): string {
  const finishedCount = step_states.filter((state) => state.status === 'done' || state.status === 'skipped').length;
  return `${run_id}  ${flow_id} ${flow_version}  ${status.replace('_', ' ')}, ${finishedCount} of ${formatCount(step_states.length, 'step')} finished`;
}

/** Adds each run's worktree, which distinguishes the runs of one procedure. */
export const describeListedRuns = ({ runs, labels }: Reply<'run.list'>): string[] =>
  runs.map((run, index) => {
    const worktree = labels?.[index]?.worktree;
    return `${describeRunLine(run)}${worktree ? `, in ${escapeLine(worktree)}` : ''}`;
  });

/** Formats the state of each started step, then the next step in full and its required proof. */
export function describeRunProgress({ run, next, worktree }: RunProgress & { worktree?: string | null }): string {
  const states = run.step_states.flatMap((state, index) =>
    state.status === 'pending' ? [] : `  ${index + 1}. ${escapeLine(describeStepState(state))}`,
  );
  const summary = [
    describeRunLine(run),
    ...(worktree ? [`Using the worktree ${escapeLine(worktree)}`] : []),
    ...states,
  ].join('\n');
  if (!next) return summary;
  const { Inputs: _inputs, Proof: _proof, Check: _check, Automation: _automation, ...fields } = STEP_FIELDS;
  const values = { ...fields, Inputs: () => Object.entries(next.inputs).map(([name, value]) => `${name}: ${value}`) };
  const migrationHint =
    next.newer_version &&
    `Version ${next.newer_version} exists. This run stays on ${run.flow_version} unless you run: heed flow run migrate ${run.run_id}`;
  return [summary, renderStep(next.step, values, TERMINAL_ESCAPER), escapeLine(next.proof), migrationHint]
    .filter(Boolean)
    .join('\n\n');
}
