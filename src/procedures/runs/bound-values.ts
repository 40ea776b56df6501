import { isAgentId } from '../../contract/caller.ts';
import { LIST_SEPARATOR } from '../../contract/list-param.ts';
import type { CheckValue, Step } from '../../contract/procedure.ts';
import { Refusal } from '../../contract/refusal.ts';
import type { Scalars } from '../../contract/run.ts';
import { createVerificationError } from '../../contract/verification-error.ts';
import { deduplicateValues } from '../../core/collections.ts';
import { toJson } from '../../core/json.ts';
import { truncateText } from '../../core/text.ts';
import { findBoundValue, findDeclaration, parseBinding } from '../format/bindings.ts';
import { listBindingSources } from '../format/check-kinds.ts';
import { matchesWholeValue } from '../format/command-arguments.ts';
import type { Run, RunStep } from './run.ts';
import type { WorktreeSnapshot } from './worktree/snapshot.ts';

/** Returns the value that `from` references, or undefined if the value is not available yet. */
export function resolveBinding(
  { record, context }: Run,
  from: string,
  snapshot: WorktreeSnapshot,
): Scalars[string] | undefined {
  const binding = parseBinding(from);
  if (binding?.source === 'git') {
    const target = context.base?.branchNames.join(LIST_SEPARATOR) ?? '';
    return { head: snapshot.head, remote: snapshot.remote?.repo, target }[binding.name];
  }
  return binding && findBoundValue(binding, record.inputs, record.step_states);
}

export function requireCheckValue(run: Run, value: CheckValue, snapshot: WorktreeSnapshot): Scalars[string] {
  if (typeof value !== 'object') return value;
  const boundValue = resolveBinding(run, value.from, snapshot);
  if (boundValue !== undefined) return boundValue;
  throw createVerificationError(`The proof needs ${value.from}. ${getMissingValueHint(value.from)}.`);
}

function getMissingValueHint(from: string): string {
  if (from === 'git.head') return 'The worktree has no commit';
  if (from === 'git.remote')
    return 'The worktree has no remote such as github.com/OWNER/NAME. Add one, or change the step with `heed flow edit`';
  return from.includes('#') ? 'Pass it as an output of that step' : 'Pass it as an input when the run starts';
}

/** Returns a copy of `run` in which the step has `outputs`, for resolving a check before they are recorded. */
export function addStepOutputs({ run, state }: RunStep, outputs: Scalars): Run {
  const step_states = run.record.step_states.map((stepState) =>
    stepState === state ? { ...state, outputs: { ...state.outputs, ...outputs } } : stepState,
  );
  return { ...run, record: { ...run.record, step_states } };
}

/** True if the step's check depends on a value that an agent chose and that no `pattern` constrains. */
export function isBoundToFreeValue({ run, step }: Pick<RunStep, 'run' | 'step'>): boolean {
  const usesTarget = step.verification.check?.commit === 'merged' || listBindingSources(step).includes('git.target');
  if (usesTarget && run.context.base?.isRequested && isAgentId(run.row.runner_id)) return true;
  return listBindingSources(step).some((from) => {
    const binding = parseBinding(from);
    if (!binding || binding.source === 'git') return false;
    const isFromAgent = binding.source === 'output' || isAgentId(run.row.runner_id);
    return isFromAgent && findDeclaration(binding, run.declaredInputs, run.steps)?.pattern === undefined;
  });
}

/** Throws if `values` has an undeclared name, lacks one of `requiredNames`, or does not match a pattern. */
export function validateDeclaredValues(
  field: 'inputs' | 'outputs',
  values: Scalars,
  declarations: Step['outputs'],
  requiredNames: string[],
): void {
  const createParamsError = (message: string) => new Refusal('invalid_params', message, { field });
  const names = declarations.map(({ name }) => name);
  const unknownName = Object.keys(values).find((name) => !names.includes(name));
  if (unknownName !== undefined)
    throw createParamsError(`${unknownName} is not one of the ${field}. They are: ${names.join(', ') || 'none'}.`);
  const missingNames = requiredNames.filter((name) => !Object.hasOwn(values, name));
  if (missingNames.length > 0)
    throw createParamsError(
      `These ${field} are required: ${missingNames.map((name) => `--${field.slice(0, -1)} ${name}=VALUE`).join(' ')}`,
    );
  for (const [name, value] of Object.entries(values)) {
    const pattern = declarations.find((declaration) => declaration.name === name)?.pattern;
    if (pattern !== undefined && !matchesWholeValue(pattern, value))
      throw createParamsError(
        `${name} must match ${pattern}, and ${toJson(truncateText(String(value), 200))} does not.`,
      );
  }
}

/** Lists the outputs of `step` that any check in the run references. */
export function listRequiredOutputs({ run, step }: RunStep): string[] {
  const prefix = `${step.step_id}.outputs.`;
  return deduplicateValues(
    run.steps.flatMap(listBindingSources).flatMap((from) => (from.startsWith(prefix) ? from.slice(prefix.length) : [])),
  );
}
