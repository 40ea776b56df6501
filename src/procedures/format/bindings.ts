import type { ProcedureRecord, Step } from '../../contract/procedure.ts';
import type { Scalars, StepState } from '../../contract/run.ts';
import { isRecord } from '../../core/json.ts';

export type Binding =
  | { source: 'input'; name: string }
  | { source: 'output'; procedureId: string; ordinal: number; name: string }
  | { source: 'git'; name: 'head' | 'remote' | 'target' };

/** Parses a `from` expression. Returns undefined if the syntax is invalid. */
export function parseBinding(from: string): Binding | undefined {
  const gitName = (['head', 'remote', 'target'] as const).find((name) => from === `git.${name}`);
  if (gitName) return { source: 'git', name: gitName };
  const [, flowId, ordinal, name] = /^(?:flow\.inputs|(flow_\w+)#([1-9]\d*)\.outputs)\.(.+)$/.exec(from) ?? [];
  if (name === undefined) return undefined;
  return flowId === undefined
    ? { source: 'input', name }
    : { source: 'output', procedureId: flowId, ordinal: Number(ordinal), name };
}

/** Lists each `{"from": …}` object in `value`, with its property path. */
export function findBindings(value: unknown, path: string[] = []): { path: string[]; from: string }[] {
  if (Array.isArray(value)) return value.flatMap((entry, index) => findBindings(entry, [...path, String(index)]));
  if (!isRecord(value)) return [];
  const isReference = typeof value['from'] === 'string' && path.length > 0 && path.join() !== 'params';
  return isReference
    ? [{ path, from: value['from'] as string }]
    : Object.entries(value).flatMap(([key, entry]) => findBindings(entry, [...path, key]));
}

type ValueBinding = Exclude<Binding, { source: 'git' }>;

export function findBoundValue(
  binding: ValueBinding,
  inputs: Scalars | undefined,
  stepStates: Pick<StepState, 'outputs'>[],
): Scalars[string] | undefined {
  const values = binding.source === 'input' ? inputs : stepStates[binding.ordinal - 1]?.outputs;
  return values && Object.hasOwn(values, binding.name) ? values[binding.name] : undefined;
}

export function findDeclaration(binding: ValueBinding, inputs: ProcedureRecord['inputs'], steps: Step[]) {
  const declarations = binding.source === 'input' ? inputs : steps[binding.ordinal - 1]?.outputs;
  return declarations?.find(({ name }) => name === binding.name);
}
