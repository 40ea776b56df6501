// Divides a document into its title's section, its steps and its notes.
import { Refusal } from '../../../contract/refusal.ts';
import { demoteHeadings, getItemLines, parseBlocks, type Block, type MarkdownSource } from './blocks.ts';
import { decodeReferences } from './character-references.ts';
import { listProofLines, readSection, type Section } from './sections.ts';
import { STEP_LABELS } from './step-fields.ts';
import { deriveStepTitle, STEP_NUMBER_PATTERN } from './step-titles.ts';
import { unwrapLines } from '../markdown-text.ts';

export const NOTES_HEADING = 'Notes';

const MAX_SECTIONS = 400;

export type Problem = Section['problems'][number];

/** A first- or second-level heading, and the blocks up to the next one. */
interface Part extends MarkdownSource {
  heading: Block;
  end: number;
}

interface ParsedStep {
  title: string;
  line: number;
  section: Section;
  /** What to add to a line of `section` to get its line in the file. */
  lineOffset: number;
}

const createTooLargeError = () =>
  new Refusal('too_large', `A Markdown procedure may have at most ${MAX_SECTIONS} sections.`);

const isNumberedList = ({ type }: Block): boolean => type === 'ordered_list';

export function splitParts({ lines, blocks }: MarkdownSource, problems: Problem[]): Part[] {
  const parts: Part[] = [];
  for (const block of blocks) {
    const part = parts.at(-1);
    if (block.type === 'heading' && block.level <= 2 && (part || block.level === 1)) {
      if (part) part.end = block.start;
      if (part && block.level === 1) problems.push({ line: block.start, message: 'is a second title. Use ## or ###' });
      if (parts.push({ heading: block, lines, blocks: [], end: lines.length }) > MAX_SECTIONS)
        throw createTooLargeError();
    } else if (part) part.blocks.push(block);
    else if (!(block.type === 'html_block' && block.text.startsWith('<!--'))) {
      problems.push({ line: block.start, message: 'must be the title, after #' });
      return [];
    }
  }
  return parts;
}

export const readPart = (part: Part, labels: string[]): Section =>
  readSection(part, { start: part.heading.end, end: part.end }, labels);

/** `otherLines` are those between the item and the next one. */
function readListStep(lines: string[], item: Block, otherLines: string[]): ParsedStep {
  const source = parseBlocks([...getItemLines(lines, item), ...otherLines]);
  const section = readSection(source, { start: 0, end: source.lines.length }, STEP_LABELS);
  const title = deriveStepTitle(section.text.split('\n\n')[0] ?? '');
  return { title, line: item.start, section, lineOffset: item.start };
}

/** Removes the part's numbered lists and what follows them. Returns their items as steps, and the rest as a part. */
function takeListSteps(part: Part): { steps: ParsedStep[]; remainder: Part } {
  const { lines, blocks } = part;
  const items = blocks.flatMap((block) => (isNumberedList(block) ? block.children : []));
  if (items.length > MAX_SECTIONS) throw createTooLargeError();
  const [start, end] = [items[0]?.start ?? part.end, items.at(-1)?.end ?? part.end];
  const steps = items.map((item, index) =>
    readListStep(lines, item, lines.slice(item.end, items[index + 1]?.start ?? end)),
  );
  const heading = { ...part.heading, text: NOTES_HEADING, start: end, end };
  const remainder = { lines, heading, end: part.end, blocks: blocks.filter((block) => block.start >= end) };
  Object.assign(part, { end: start, blocks: blocks.filter((block) => block.start < start) });
  return { steps, remainder };
}

function readNotes(part: Part, section: Section): string {
  const title = unwrapLines(part.heading.text);
  if (title === NOTES_HEADING) return section.text;
  return demoteHeadings(parseBlocks([`## ${title}`, '', ...section.text.split('\n')]), 3)
    .join('\n')
    .trimEnd();
}

/** A section without a number is a step if it has a proof, and otherwise part of the notes. */
function readParts(parts: Part[], problems: Problem[]): { steps: ParsedStep[]; notes: string[]; notesLine?: number } {
  const sections = parts.map((part) => {
    const section = readPart(part, STEP_LABELS);
    const isStep =
      STEP_NUMBER_PATTERN.test(part.heading.text) || section.fields.has('Proof') || section.fields.has('Check');
    return { part, isStep, section: isStep ? section : readPart(part, []) };
  });
  const [firstIndex, lastIndex] = [
    sections.findIndex(({ isStep }) => isStep),
    sections.findLastIndex(({ isStep }) => isStep),
  ];
  for (const [index, { part, isStep, section }] of sections.entries()) {
    if (!isStep) problems.push(...section.problems);
    if (!isStep && index > firstIndex && index < lastIndex)
      problems.push({
        line: part.heading.start,
        message: 'is between two steps. Give it a number, or start it with ###',
      });
  }
  const noteSections = sections.filter(({ isStep }) => !isStep);
  const toStep = ({ part: { heading }, section }: (typeof sections)[number]): ParsedStep => {
    const title = decodeReferences(unwrapLines(heading.text).replace(STEP_NUMBER_PATTERN, ''));
    return { title, line: heading.start, section, lineOffset: 0 };
  };
  return {
    steps: sections.filter(({ isStep }) => isStep).map(toStep),
    notes: noteSections.map(({ part, section }) => readNotes(part, section)).filter(Boolean),
    ...(noteSections[0] && { notesLine: noteSections[0].part.heading.start }),
  };
}

/** With no numbered heading, the steps are the numbered items under "Steps" or the title, or those that have proofs. */
export function readSteps(titlePart: Part, otherParts: Part[], problems: Problem[]): ReturnType<typeof readParts> {
  if (otherParts.some(({ heading }) => STEP_NUMBER_PATTERN.test(heading.text))) return readParts(otherParts, problems);
  const hasProofInList = ({ lines, blocks }: Part): boolean =>
    blocks.some((block) => isNumberedList(block) && listProofLines({ lines, blocks: [block] }, block).length > 0);
  const candidates = [titlePart, ...otherParts].filter(({ blocks }) => blocks.some(isNumberedList));
  const listPart =
    candidates.find(hasProofInList) ??
    candidates.find(({ heading }) => /^steps$/i.test(heading.text)) ??
    candidates.find((part) => part === titlePart);
  if (!listPart) return readParts(otherParts, problems);
  const { steps, remainder } = takeListSteps(listPart);
  const noteParts = [...otherParts.filter((part) => part !== listPart || part.blocks.length > 0), remainder];
  const sections = noteParts.map((part) => ({ part, section: readPart(part, []) }));
  problems.push(...sections.flatMap(({ section }) => section.problems));
  return { steps, notes: sections.map(({ part, section }) => readNotes(part, section)).filter(Boolean) };
}
