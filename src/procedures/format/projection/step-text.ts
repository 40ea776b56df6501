import type { Bundle, CheckValue, ProcedureRecord, ProofCheck, Step } from '../../../contract/procedure.ts';
import { toJson } from '../../../core/json.ts';
import { formatCommandLine } from '../bundle.ts';
import { escapeMarkdown, escapeMarkdownLine } from './escape-markdown.ts';

type CodeFormatter = (code: string) => string;

const toPlainCode: CodeFormatter = (code) => code;

/** Escapes authored text for one output format. */
export interface TextEscaper {
  escapeBlock(text: string): string;
  escapeLine(text: string): string;
  /** Returns all that follows a field's label. By default, each value is escaped as one line. */
  escapeFieldValue?(value: string | string[]): string;
  /** Marks a command or a pattern as code. By default, it is plain text. */
  formatCode?: CodeFormatter;
}

/** Escapes losslessly with entities, also in code, as 0.1.0 did. */
export const MARKDOWN_ESCAPER: TextEscaper = { escapeBlock: escapeMarkdown, escapeLine: escapeMarkdownLine };

const formatCheckValue = (value: CheckValue | undefined): string =>
  typeof value === 'object' ? `the value of ${value.from}` : toJson(value ?? '');

function describeCommandCheck({ command = [], cwd, timeout, expect }: ProofCheck, formatCode: CodeFormatter): string {
  const outcome = expect === 'failure' ? 'fails while only test files differ from the base commit' : 'exits with 0';
  return `the command ${formatCode(formatCommandLine(command))}${cwd ? `, run in ${cwd},` : ''} ${outcome}${timeout ? `, within ${timeout}` : ''}`;
}

function describeArtifactCheck({ path, fresh, changed, commit, repo, tag }: ProofCheck): string {
  if (tag !== undefined) return `a tag named ${formatCheckValue(tag)} points at the signed commit`;
  if (commit === 'merged') return 'the change is committed, and merged into the target branch';
  if (repo !== undefined) return `the repository ${formatCheckValue(repo)} has a new commit`;
  if (commit) return 'the change is committed';
  const subject = path === undefined ? 'the evidence' : formatCheckValue(path);
  if (changed) return `the content of ${subject} differs from the base commit`;
  return `${subject} exists${fresh === false ? '' : ', and is newer than the run'}`;
}

export function describeProofCheck(check: ProofCheck, formatCode: CodeFormatter = toPlainCode): string {
  const { watch, params = {}, expires_in, value, equals, matches, patch, forge_approval } = check;
  if (check.command) return describeCommandCheck(check, formatCode);
  if (value !== undefined)
    return `${formatCheckValue(value)} ${matches === undefined ? `equals ${formatCheckValue(equals)}` : `matches ${typeof matches === 'string' ? formatCode(toJson(matches)) : formatCheckValue(matches)}`}`;
  if (patch !== undefined || forge_approval !== undefined)
    return `a person signs${patch ? ' this patch' : ''}${forge_approval ? ', or a maintainer approves the commit on the forge' : ''}`;
  if (!watch) return describeArtifactCheck(check);
  const values = Object.entries(params).map(([name, paramValue]) => `${name} = ${formatCheckValue(paramValue)}`);
  return `a ${watch} watch is met${values.length > 0 ? `, with ${values.join(', ')}` : ''}${expires_in ? `, within ${expires_in}` : ''}`;
}

const formatPattern = (pattern: string | undefined, formatCode = toPlainCode): string =>
  pattern === undefined ? '' : `, matching ${formatCode(toJson(pattern))}`;

const formatReferences = (references: { kind: string; id: string }[]): string[] =>
  references.map(({ kind, id }) => `${kind}: ${id}`);

/** Maps display labels to step fields. An array is rendered with one line per element. */
export const STEP_FIELDS = {
  When: (step) => step.trigger,
  'Not when': (step) => step.when_not_to_run,
  Requires: (step) => formatReferences(step.requires),
  Uses: (step) => formatReferences(step.skill_refs),
  Inputs: (step) => step.inputs.map(({ name, from }) => `${name}: ${from}`),
  Boundaries: (step) => step.boundaries,
  Result: (step) => step.output_shape,
  Outputs: (step, formatCode?) =>
    step.outputs.map(({ name, type, pattern }) => `${name}: ${type}${formatPattern(pattern, formatCode)}`),
  'Done when': (step) => step.verification.description,
  Proof: ({ verification }) => `${verification.kind}, ${verification.evidence_required ? 'required' : 'optional'}`,
  Check: ({ verification }, formatCode?) =>
    verification.check ? describeProofCheck(verification.check, formatCode) : [],
  Automation: (step) => step.automatable,
} satisfies StepFields;

export type StepFields = Record<string, (step: Step, formatCode?: CodeFormatter) => string | string[]>;

/** Starts with a line break. Empty if `value` is an empty array. */
function formatField(label: string, value: string | string[], escaper: TextEscaper): string {
  if (typeof value !== 'string' && value.length === 0) return '';
  const prefix = `\n- **${label}:**`;
  if (escaper.escapeFieldValue) return prefix + escaper.escapeFieldValue(value);
  if (typeof value === 'string') return `${prefix} ${escaper.escapeLine(value)}`;
  return prefix + value.map((entry) => `\n  - ${escaper.escapeLine(entry)}`).join('');
}

export function renderStep(step: Step, fields: StepFields, escaper: TextEscaper): string {
  let text = `## ${step.ordinal}. ${escaper.escapeLine(step.owned_job)}\n\n${escaper.escapeBlock(step.instruction)}\n`;
  for (const [label, getValue] of Object.entries(fields))
    text += formatField(label, getValue(step, escaper.formatCode), escaper);
  return text;
}

export const formatInputs = (flow: ProcedureRecord, formatCode?: CodeFormatter): string[] =>
  flow.inputs.map(
    ({ name, type, required, pattern }) =>
      `${name}: ${type}${formatPattern(pattern, formatCode)}, ${required ? 'required' : 'optional'}`,
  );

/** Renders what precedes the steps. `preface` is Heed's own text, and is not escaped. */
export function renderOverview(flow: ProcedureRecord, escaper: TextEscaper, preface: string[]): string {
  const parts = [
    `# ${escaper.escapeLine(flow.title)}`,
    escaper.escapeBlock(flow.summary),
    ...preface,
    formatField('Inputs', formatInputs(flow, escaper.formatCode), escaper).trimStart(),
  ];
  return parts.filter(Boolean).join('\n\n');
}

/** Empty if the procedure has no notes. */
export const renderNotes = ({ notes }: ProcedureRecord, escaper: TextEscaper): string =>
  notes === undefined ? '' : `## Notes\n\n${escaper.escapeBlock(notes)}`;

export function renderProcedure(
  { flow, steps }: Pick<Bundle, 'flow' | 'steps'>,
  fields: StepFields,
  escaper: TextEscaper,
  preface: string[] = [],
): string {
  const stepTexts = steps.map((step) => renderStep(step, fields, escaper));
  return [renderOverview(flow, escaper, preface), ...stepTexts, renderNotes(flow, escaper)]
    .filter(Boolean)
    .join('\n\n');
}
