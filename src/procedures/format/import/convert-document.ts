// Converts a skill, a slash command, an SOP or a runbook to a procedure. What is not a step goes to the notes.
import { posix } from 'node:path';
import type { Scope } from '../../../contract/enums.ts';
import { MAX_STEPS } from '../../../contract/procedure.ts';
import { Refusal } from '../../../contract/refusal.ts';
import { deduplicateValues } from '../../../core/collections.ts';
import { truncateText } from '../../../core/text.ts';
import { scanForSecrets } from '../../../core/secret-patterns.ts';
import type { BundleFile } from '../bundle-file.ts';
import { deriveProcedureId } from '../authoring-form.ts';
import {
  demoteHeadings,
  joinLines,
  parseBlocks,
  splitFrontmatter,
  splitMarkdownLines,
  type Block,
} from '../markdown/blocks.ts';
import { DEFAULT_VERSION } from '../markdown/defaults.ts';
import { buildStepDraft } from '../markdown/step-fields.ts';
import { listProhibitions } from './boundaries.ts';
import { findSteps, toPlainTitle, type FoundStep } from './find-steps.ts';
import { parseFrontmatterEntries, type FrontmatterEntry } from './frontmatter.ts';
import { listDeclaredInputs, listUsedInputs } from './parameters.ts';
import { unwrapLines, createCodeDelimiter } from '../markdown-text.ts';

const MAX_SUMMARY_LENGTH = 4000;
const MAX_TITLE_LENGTH = 500;
const MAX_BOUNDARIES = 64;
/** A rule outside the steps is repeated in each of them. Any further ones stay in the notes. */
const MAX_SHARED_BOUNDARIES = 10;
const GENERIC_NAME_PATTERN = /^(skill|readme|index|runbook)$/i;

export interface ImportOptions {
  /** The document's name in messages. */
  path: string;
  /** A README or a SKILL.md takes its id from its directory. */
  absolutePath?: string;
  /** A sentence for the notes, on where the document's relative paths lead. */
  origin?: string | undefined;
  flowId?: string | undefined;
  scope?: Scope | undefined;
}

/** Headings within a step's text or the notes must be below the grammar's own two levels. */
const toBodyText = (lines: string[]): string => joinLines(demoteHeadings(parseBlocks(lines), 3));

function getFileStem(path: string): string {
  const stem = posix.basename(path).replace(/(\.(sop|prompt))?\.(md|markdown)$/i, '');
  return GENERIC_NAME_PATTERN.test(stem) ? posix.basename(posix.dirname(path)).replace(/^\.$/, '') || stem : stem;
}

function findText(entries: FrontmatterEntry[], key: string, maxLength: number) {
  const entry = entries.find((candidate) => candidate.key === key);
  const text = typeof entry?.value === 'string' ? entry.value.trim() : '';
  return entry && text && text.length <= maxLength ? { entry, text } : undefined;
}

/** Returns the opening paragraph, unless it is a badge, a label or too long. */
const findSummaryBlock = (blocks: Block[], firstStep: FoundStep): Block | undefined =>
  blocks
    .filter(({ type, end }) => type === 'paragraph' && end <= firstStep.start)
    .slice(0, 1)
    .find(({ text }) => text.length <= MAX_SUMMARY_LENGTH && !/^\[?!|:\**$/.test(text));

function formatUnusedEntries(entries: FrontmatterEntry[]): string {
  const text = entries.map(({ source }) => source).join('\n');
  const fence = createCodeDelimiter(text, 3);
  return text && `### The source's frontmatter\n\n${fence}yaml\n${text}\n${fence}`;
}

/** Returns the authoring form. Throws if the document has no steps. */
export function convertDocument(
  text: string,
  { path, absolutePath = path, origin }: ImportOptions,
): BundleFile & { warnings: string[] } {
  const { frontmatter = [], bodyLines } = splitFrontmatter(splitMarkdownLines(text));
  const source = parseBlocks(bodyLines);
  const headings = source.blocks.filter(({ type }) => type === 'heading');
  const titleBlock = headings
    .slice(0, 1)
    .find(
      ({ level, text: heading }) =>
        level === 1 && heading.length <= MAX_TITLE_LENGTH && !/^(step )?\d+[.:)]/i.test(heading),
    );
  const foundSteps = findSteps(source, titleBlock);
  const [firstStep] = foundSteps;
  if (!firstStep)
    throw new Refusal(
      'flow_invalid',
      `${path} has no steps. Heed looks for at least two numbered headings, numbered items or checklist items, outside sections such as examples and prerequisites.`,
      { reason: 'no_steps' },
    );
  if (foundSteps.length > MAX_STEPS)
    throw new Refusal(
      'too_large',
      `${path} has ${foundSteps.length} steps, and a procedure may have at most ${MAX_STEPS}.`,
    );

  const entries = parseFrontmatterEntries(frontmatter);
  const name = findText(entries, 'name', MAX_TITLE_LENGTH);
  const description = findText(entries, 'description', MAX_SUMMARY_LENGTH);
  const summaryBlock = description ? undefined : findSummaryBlock(source.blocks, firstStep);
  const usedTitle = titleBlock && titleBlock.end <= firstStep.start ? titleBlock : undefined;
  const title = (usedTitle && unwrapLines(usedTitle.text)) || (name?.text ?? getFileStem(absolutePath));

  const otherLines: (string | undefined)[] = [...bodyLines];
  for (const { start, end } of [...foundSteps, ...[usedTitle ?? [], summaryBlock ?? []].flat()])
    otherLines.fill(undefined, start, end);
  // A blank line takes the position of each removed range, unless one is already before it.
  const otherText = toBodyText(otherLines.flatMap((line, index) => line ?? (otherLines[index - 1] ? '' : [])));
  const unusedEntries = entries.filter((entry) => entry !== description?.entry);
  const notes = [origin, otherText, formatUnusedEntries(unusedEntries)].filter(Boolean).join('\n\n');

  const inputs = listDeclaredInputs(entries, source.blocks, text);
  const instructions = foundSteps.map(({ bodyLines: lines }) => toBodyText(lines));
  const unusedInputs = inputs.filter((input) => listUsedInputs([input], instructions.join('\n')).length === 0);
  const sharedBoundaries = listProhibitions(`${summaryBlock?.text ?? ''}\n\n${otherText}`).slice(
    0,
    MAX_SHARED_BOUNDARIES,
  );
  const steps = foundSteps.map((step, index) => {
    const instruction = instructions[index] ?? '';
    const stepTitle = truncateText(step.title || `Step ${index + 1}`, 1000);
    const stepInputs = [...listUsedInputs(inputs, instruction), ...(index === 0 ? unusedInputs : [])];
    return {
      ...buildStepDraft(stepTitle, { text: instruction, fields: new Map(), problems: [] }, true),
      inputs: stepInputs.map((input) => ({ name: input.name, from: `flow.inputs.${input.name}` })),
      boundaries: deduplicateValues([...listProhibitions(instruction), ...sharedBoundaries]).slice(0, MAX_BOUNDARIES),
    };
  });
  const flow = {
    flow_id: deriveProcedureId(name?.text ?? (path === '-' ? toPlainTitle(title) : getFileStem(absolutePath))),
    title,
    version: DEFAULT_VERSION,
    summary: description?.text ?? summaryBlock?.text ?? title,
    inputs,
    ...(notes && { notes }),
  };
  const restartLines = foundSteps.slice(1).flatMap(({ listLine }) => (listLine === undefined ? [] : listLine + 1));
  const warnings =
    restartLines.length > 0
      ? [
          `Separate lists were joined, at line ${truncateText(restartLines.join(', '), 100)}. Check that each always runs, and is no rollback or alternative.`,
        ]
      : [];
  const findLineNumber = (fieldPath: string): number => {
    const step = foundSteps[Number(/^steps\[(\d+)/.exec(fieldPath)?.[1])];
    const secretIndex = bodyLines.findIndex(
      (line, index) =>
        (step ? index >= step.start && index < step.end : otherLines[index]) && scanForSecrets(line).secretKind,
    );
    return (secretIndex < 0 ? (step?.start ?? 0) : secretIndex) + 1;
  };
  return { document: { flow, steps }, findLineNumber, warnings };
}
