import * as z from 'zod';
import { VERIFICATION_KINDS } from '../../contract/enums.ts';
import { procedureIdSchema, stepIdSchema, type VerificationKind } from '../../contract/procedure.ts';
import { getErrorMessage } from '../../core/errors.ts';
import { compilePattern } from '../../core/patterns.ts';
import { findBindings, parseBinding } from './bindings.ts';
import { findCommandIssue } from './command-arguments.ts';
import type { BundleIssue } from './bundle.ts';

const makeLenient = <T extends z.ZodType>(schema: T) => schema.optional().catch(undefined);
const namedEntriesSchema = z
  .array(
    z
      .object({ name: makeLenient(z.string()), from: makeLenient(z.string()), pattern: makeLenient(z.string()) })
      .catch({}),
  )
  .max(64)
  .catch([]);

/** Parses only the fields that the cross-field rules read, and tolerates invalid values. */
const outlineSchema = z.object({
  flow: z
    .object({
      flow_id: makeLenient(procedureIdSchema),
      steps: makeLenient(z.array(z.string())),
      inputs: namedEntriesSchema,
      truncated: makeLenient(z.boolean()),
    })
    .catch({ inputs: [] }),
  steps: z
    .array(
      z
        .object({
          step_id: makeLenient(stepIdSchema),
          flow_id: makeLenient(procedureIdSchema),
          ordinal: makeLenient(z.int().min(1)),
          inputs: namedEntriesSchema,
          outputs: namedEntriesSchema,
          verification: makeLenient(
            z.object({
              kind: makeLenient(z.enum(VERIFICATION_KINDS)),
              check: makeLenient(z.record(z.string(), z.unknown())),
            }),
          ),
        })
        .catch({ inputs: [], outputs: [] }),
    )
    .catch([]),
});

type Outline = z.output<typeof outlineSchema>;

/** `?` marks an optional field. */
const WATCH_FORM = ['watch', 'params?', 'expires_in?'];
const CHECK_FORMS: Record<VerificationKind, string[][]> = {
  artifact_exists: [['path?', 'fresh?'], ['path', 'changed'], ['commit', 'repo?'], ['tag'], WATCH_FORM],
  test_pass: [['command', 'cwd?', 'timeout?', 'expect?', 'test_files?'], WATCH_FORM],
  value_match: [['value', 'equals'], ['value', 'matches'], WATCH_FORM],
  agent_check: [],
  human_review: [['patch?', 'forge_approval?']],
};

function findCheckIssue(kind: VerificationKind, check: Record<string, unknown>): string | undefined {
  const forms = CHECK_FORMS[kind];
  const matchesForm = (form: string[]): boolean =>
    Object.keys(check).every((key) => form.includes(key) || form.includes(`${key}?`)) &&
    form.every((key) => key.endsWith('?') || key in check);
  if (forms.length === 0) return `does not apply to ${kind}, which requires a sign-off`;
  if (!forms.some(matchesForm))
    return `must be ${forms.map((form) => `{${form.join(', ')}}`).join(' or ')} for ${kind}`;
  if (check['commit'] === 'merged' && 'repo' in check)
    return "takes no repo with commit: merged, which is about the run's own worktree";
  return Array.isArray(check['command']) ? findCommandIssue(check['command']) : findPatternIssue(check['matches']);
}

function findPatternIssue(regex: unknown): string | undefined {
  try {
    if (typeof regex === 'string') compilePattern({ regex });
    return undefined;
  } catch (error) {
    return `cannot be used: ${getErrorMessage(error)}`;
  }
}

/** A check may also bind its own step's outputs and git values. A step input may bind only earlier values. */
function findBindingIssue(
  { flow, steps }: Outline,
  from: string,
  ordinal: number,
  isInCheck: boolean,
): string | undefined {
  const binding = parseBinding(from);
  if (binding?.source === 'git' && isInCheck) return undefined;
  if (!binding || binding.source === 'git')
    return `must be flow.inputs.NAME or ${flow.flow_id ?? 'FLOW_ID'}#STEP.outputs.NAME${isInCheck ? ', git.head, git.remote or git.target' : ''}`;
  const declaresName = (list: Outline['flow']['inputs'] = []): boolean =>
    list.some(({ name }) => name === binding.name);
  if (binding.source === 'input')
    return declaresName(flow.inputs)
      ? undefined
      : `references the input ${binding.name}, which flow.inputs does not declare`;
  if (flow.flow_id && binding.procedureId !== flow.flow_id) return 'references a step of another procedure';
  if (binding.ordinal > (isInCheck ? ordinal : ordinal - 1))
    return `references step ${binding.ordinal}, which does not precede step ${ordinal}`;
  return declaresName(steps[binding.ordinal - 1]?.outputs)
    ? undefined
    : `references the output ${binding.name}, which step ${binding.ordinal} does not declare`;
}

/** Validates the rules that span fields: ids, ordinals, duplicate names, checks and bindings. */
export function findCrossFieldIssues(document: Record<string, unknown>): BundleIssue[] {
  const outline = outlineSchema.parse({ flow: document['flow'] ?? {}, steps: document['steps'] ?? [] });
  const { flow, steps } = outline;
  const issues: BundleIssue[] = [];
  const addIssue = (path: string, message: string | false | undefined): void => {
    if (message) issues.push({ path, message });
  };
  const checkDerivedField = (path: string, actual: unknown, expected: string | number | undefined): void =>
    addIssue(
      path,
      actual !== undefined && expected !== undefined && actual !== expected && `must be ${expected}, or omitted`,
    );
  const checkDeclarations = (path: string, list: Outline['flow']['inputs']): void =>
    list.forEach(({ name, pattern }, index) => {
      addIssue(
        `${path}[${index}].name`,
        name && list.findIndex((other) => other.name === name) < index && 'is a duplicate',
      );
      addIssue(`${path}[${index}].pattern`, findPatternIssue(pattern));
    });
  const stepIds = steps.map((_, index) => flow.flow_id && `${flow.flow_id}#${index + 1}`);

  addIssue('flow.truncated', flow.truncated && 'is true, so the bundle is incomplete');
  addIssue(
    'flow.steps',
    flow.flow_id &&
      flow.steps &&
      flow.steps.join() !== stepIds.join() &&
      "must list each step's id in order, or be omitted",
  );
  checkDeclarations('flow.inputs', flow.inputs);
  steps.forEach((step, index) => {
    const path = `steps[${index}]`;
    const { kind, check } = step.verification ?? {};
    checkDerivedField(`${path}.step_id`, step.step_id, stepIds[index]);
    checkDerivedField(`${path}.flow_id`, step.flow_id, flow.flow_id);
    checkDerivedField(`${path}.ordinal`, step.ordinal, index + 1);
    checkDeclarations(`${path}.inputs`, step.inputs);
    checkDeclarations(`${path}.outputs`, step.outputs);
    step.inputs.forEach(({ from }, inputIndex) =>
      addIssue(
        `${path}.inputs[${inputIndex}].from`,
        from !== undefined && findBindingIssue(outline, from, index + 1, false),
      ),
    );
    addIssue(`${path}.verification.check`, kind && check && findCheckIssue(kind, check));
    for (const binding of findBindings(check))
      addIssue(
        `${path}.verification.check.${binding.path.join('.')}.from`,
        findBindingIssue(outline, binding.from, index + 1, true),
      );
  });
  return issues;
}
