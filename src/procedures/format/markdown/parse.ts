// The one Markdown grammar, for procedures that people write and for mirrors.
import { Refusal } from '../../../contract/refusal.ts';
import { isRecord } from '../../../core/json.ts';
import { escapeLine, formatCount } from '../../../core/text.ts';
import { parseBundleFile, type BundleFile } from '../bundle-file.ts';
import { parseBlocks, splitFrontmatter, splitMarkdownLines, type MarkdownSource } from './blocks.ts';
import { decodeReferences } from './character-references.ts';
import { DEFAULT_VERSION } from './defaults.ts';
import { listFieldLabels, parseStepPath } from './field-paths.ts';
import { readPart, readSteps, splitParts, type Problem } from './parts.ts';
import { buildStepDraft, parseInput } from './step-fields.ts';
import { unwrapLines } from '../markdown-text.ts';

const MAX_REPORTED_PROBLEMS = 50;
const PROCEDURE_KEYS = ['flow_id', 'version', 'scope', 'tags', 'vault_mirror_path'];
const PROPOSAL_KEYS = ['intent', 'base_state_id', 'external_ref'];
const MIRROR_KEYS = ['type', 'updated', 'canonical'];

function createParseError(name: string, problems: Problem[]): Refusal {
  const faults = problems
    .toSorted((a, b) => a.line - b.line)
    .slice(0, MAX_REPORTED_PROBLEMS)
    .map(({ line, message }) => ({ path: '', line: line + 1, message }));
  const lines = faults.map(({ line, message }) => `\n  ${escapeLine(`${name}:${line}: ${message}`)}`);
  const message = `The Markdown has ${formatCount(problems.length, 'error')}:${lines.join('')}`;
  return new Refusal('flow_invalid', message, { lines: faults });
}

function parseFrontmatter(lines: string[], name: string, problems: Problem[]): Record<string, unknown> {
  // The first line stands for the delimiter, so that line numbers are those of the file.
  const { document } = parseBundleFile(['', ...lines].join('\n'), `The frontmatter of ${name}`);
  if (document !== null && !isRecord(document))
    problems.push({ line: 1, message: 'must start the fields of the frontmatter, such as version: 1.0.0' });
  const fields = isRecord(document) ? document : {};
  for (const key of Object.keys(fields))
    if (![...PROCEDURE_KEYS, ...PROPOSAL_KEYS, ...MIRROR_KEYS].includes(key))
      problems.push({
        line: lines.findIndex((line) => line.includes(key)) + 1,
        message: `has the unknown frontmatter key ${key}. For a skill or a command, use \`heed flow import\``,
      });
  return fields;
}

/** A code block or comment that is never closed would hide every later step. */
function findUnclosedBlock({ lines, blocks }: MarkdownSource): Problem | undefined {
  const lastBlock = blocks.at(-1);
  if (lastBlock?.type !== 'fence' && lastBlock?.type !== 'html_block') return undefined;
  const isClosed = parseBlocks([...lines.slice(lastBlock.start), '', 'text']).blocks.length > 1;
  return isClosed ? undefined : { line: lastBlock.start, message: 'starts a code block or HTML that is never closed' };
}

const pickFields = (fields: Record<string, unknown>, keys: string[]) =>
  Object.fromEntries(Object.entries(fields).filter(([key]) => keys.includes(key)));

/** Parses a procedure to its authoring form. A mirror gets no defaults, so that removing a field is an error. */
export function parseMarkdownFile(text: string, name: string, { isMirror = false } = {}): BundleFile {
  const problems: Problem[] = [];
  const { frontmatter = [], bodyLines } = splitFrontmatter(splitMarkdownLines(text));
  const frontmatterFields = parseFrontmatter(frontmatter, name, problems);
  const allowsDefaults = !isMirror && frontmatterFields['canonical'] === undefined;
  const source = parseBlocks(bodyLines);
  const [titlePart, ...otherParts] = splitParts(source, problems);
  if (!titlePart)
    throw createParseError(name, problems.length > 0 ? problems : [{ line: 0, message: 'must be the title, after #' }]);

  const { steps, notes, notesLine } = readSteps(titlePart, otherParts, problems);
  const titleSection = readPart(titlePart, ['Inputs']);
  const stepDrafts = steps.map(({ title, section }) => buildStepDraft(title, section, allowsDefaults));
  problems.push(
    ...[findUnclosedBlock(source) ?? []].flat(),
    ...titleSection.problems,
    ...steps.flatMap(({ section, lineOffset }) =>
      section.problems.map(({ line, message }) => ({ line: line + lineOffset, message })),
    ),
  );
  if (steps.length === 0 && problems.length === 0)
    problems.push({
      line: titlePart.heading.start,
      message:
        'is followed by no step. Start each with a heading such as "## 1. Build", or convert the file with `heed flow import`',
    });
  if (problems.length > 0) throw createParseError(name, problems);

  const title = decodeReferences(unwrapLines(titlePart.heading.text));
  const inputsField = titleSection.fields.get('Inputs');
  const flow = {
    ...(allowsDefaults && { version: DEFAULT_VERSION }),
    ...pickFields(frontmatterFields, PROCEDURE_KEYS),
    title,
    summary: titleSection.text || (allowsDefaults ? title : ''),
    inputs: inputsField?.entries.map(parseInput),
    ...(notes.length > 0 && { notes: notes.join('\n\n') }),
  };
  const findLineIndex = (path: string): number | undefined => {
    const { stepIndex = -1, fieldPath = '' } = parseStepPath(path) ?? {};
    const step = steps[stepIndex];
    if (step) {
      const [field] = listFieldLabels(fieldPath).flatMap((label) => step.section.fields.get(label) ?? []);
      return field ? field.line + step.lineOffset : step.line;
    }
    const key = /^flow\.(\w+)/.exec(path)?.[1];
    const frontmatterIndex = frontmatter.findIndex((line) => line.startsWith(`${key}:`));
    if (frontmatterIndex >= 0) return frontmatterIndex + 1;
    return key === 'inputs' ? inputsField?.line : key === 'notes' ? notesLine : undefined;
  };
  return {
    document: { ...pickFields(frontmatterFields, PROPOSAL_KEYS), flow, steps: stepDrafts },
    findLineNumber: (path) => (findLineIndex(path) ?? titlePart.heading.start) + 1,
  };
}
