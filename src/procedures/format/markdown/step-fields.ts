// Converts a step's labelled fields to the authoring form.
import type { Step } from '../../../contract/procedure.ts';
import { Refusal } from '../../../contract/refusal.ts';
import { isRecord, toJson } from '../../../core/json.ts';
import { truncateText } from '../../../core/text.ts';
import { parseBundleFile } from '../bundle-file.ts';
import { DEFAULT_PROOF, DEFAULT_TEXTS } from './defaults.ts';
import { STEP_FIELD_PATHS } from './field-paths.ts';
import { inferVerificationKind, parseProofLine, PROOF_FORMS } from './proof-line.ts';
import type { Section } from './sections.ts';

/** An inactive proof, which the reader ignores until its label is changed to `Proof`. */
export const SUGGESTION_LABEL = 'Suggested proof';

export const STEP_LABELS = [...Object.keys(STEP_FIELD_PATHS), SUGGESTION_LABEL];

const PATTERN_SUFFIX = /, matching (null|"(?:[^"\\\p{Cc}]|\\["\\/bfnrt]|\\u[\da-f]{4})*")$/u;

function splitPair(entry: string): [name: string, value: string | undefined] {
  const index = entry.indexOf(':');
  return index < 0 ? [entry, undefined] : [entry.slice(0, index), entry.slice(index + 1).replace(/^ /, '')];
}

/** Parses `NAME: TYPE, matching "PATTERN"`. The type is `string` by default. */
function parseDeclaration(entry: string) {
  const [name, declaration = 'string'] = splitPair(entry);
  const match = PATTERN_SUFFIX.exec(declaration);
  const pattern = match?.[1] && (JSON.parse(match[1]) as string | null);
  return {
    name: name.replace(/^`(.+)`$/, '$1'),
    type: declaration.slice(0, match?.index),
    ...(typeof pattern === 'string' && { pattern }),
  };
}

/** A type that itself ends like a pattern is followed by `null`, so that it is read back whole. */
export const formatDeclaration = ({ name, type, pattern }: Step['outputs'][number]): string =>
  `${name}: ${type}${pattern === undefined && !PATTERN_SUFFIX.test(type) ? '' : `, matching ${toJson(pattern ?? null)}`}`;

/** Parses a declaration that may end in `, required` or `, optional`. */
export function parseInput(entry: string) {
  const match = /, (required|optional)$/.exec(entry);
  return { ...parseDeclaration(entry.slice(0, match?.index)), required: match?.[1] !== 'optional' };
}

function parseCheck({ fields, problems }: Section): Record<string, unknown> | undefined {
  const field = fields.get('Check');
  if (!field) return undefined;
  try {
    const { document } = parseBundleFile(field.entries.join('\n'), 'has a check that');
    if (isRecord(document)) return document;
    problems.push({ line: field.line, message: 'must have the fields of a check, such as command: [npm, test]' });
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    problems.push({ line: field.line, message: error.message.replace(/ \(line \d+\)|\.$/g, '') });
  }
  return undefined;
}

/** A malformed proof adds a problem to `section`, so that it never becomes the default. */
function parseProof(section: Section, allowsDefaults: boolean) {
  const check = parseCheck(section);
  const field = section.fields.get('Proof');
  if (!field && !allowsDefaults) return {};
  if (!field) return check ? { kind: inferVerificationKind(check), evidence_required: true, check } : DEFAULT_PROOF;
  const text = field.entries.join(' ');
  const proof = parseProofLine(text);
  const addProblem = (message: string) => section.problems.push({ line: field.line, message });
  if (!proof) addProblem(`has the proof ${toJson(truncateText(text, 100))}, which must be one of: ${PROOF_FORMS}`);
  else if (proof.check && check) addProblem('states a check, and so does the proof block of its step. Keep one');
  return { ...(proof ?? DEFAULT_PROOF), ...(check && { check }) };
}

/** Without `allowsDefaults`, a missing field is left for validation to report. */
export function buildStepDraft(title: string, section: Section, allowsDefaults: boolean): Record<string, unknown> {
  const listEntries = (label: string): string[] => section.fields.get(label)?.entries ?? [];
  const listPairs = (label: string, firstKey: string, secondKey: string) =>
    listEntries(label)
      .map(splitPair)
      .map(([first, second]) => ({ [firstKey]: first, [secondKey]: second }));
  const getText = (label: keyof typeof DEFAULT_TEXTS): string | undefined =>
    section.fields.get(label)?.entries.join('\n') ?? (allowsDefaults ? DEFAULT_TEXTS[label] : undefined);
  return {
    owned_job: title,
    instruction: section.text || (allowsDefaults ? title : ''),
    trigger: getText('When'),
    when_not_to_run: getText('Not when'),
    requires: listPairs('Requires', 'kind', 'id'),
    boundaries: listEntries('Boundaries'),
    skill_refs: listPairs('Uses', 'kind', 'id'),
    inputs: listPairs('Inputs', 'name', 'from'),
    outputs: listEntries('Outputs').map(parseDeclaration),
    output_shape: getText('Result'),
    verification: { ...parseProof(section, allowsDefaults), description: getText('Done when') },
    automatable: section.fields.get('Automation')?.entries.join('\n'),
  };
}
