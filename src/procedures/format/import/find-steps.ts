// Finds the steps of a document that was not written for Heed.
import { getItemLines, isList, type Block, type MarkdownSource } from '../markdown/blocks.ts';
import { deriveStepTitle } from '../markdown/step-titles.ts';
import { unwrapLines } from '../markdown-text.ts';

const NUMBERED_TITLE_PATTERN =
  /^(?:(?:step|phase|stage|part|task|pass)\s+#?(\d+[a-z]?(?:\.\d+)*)\b\s*[.):–—-]*|(\d{1,3}[a-z]?(?:\.\d+)*)(?:[.):]|\s[–—-]|(?=\s+\p{Lu})))\s*(.*)$/isu;
/** Matches the start of "**Step 1:** Build" and of "**1. Build**". */
const PARAGRAPH_LABEL_PATTERN = /^(?:[*_]{0,2}(?:step|phase)\s+\d+\b|\*\*\d+(?=[.)]\s))[\s*_.):–—-]*/i;
const FINAL_STEP_PATTERN = /^(final|last) step\b/i;
/** The numbered sections that a formal procedure has beside its steps. */
const FORMAL_SECTION_PATTERN = /\b(purpose|scope|responsibilit(y|ies)|definitions|references|revision history)\W*$/i;
/** Matches the sentence above a list of things to avoid, or to do only after a failure. */
const OTHER_LEAD_IN_PATTERN =
  /^\W*(never|do not|don['’]t|avoid|(to )?(roll ?back|undo|revert)|(if|when|should|in case)\b.{0,80}\b(wrong|fails?|failure|breaks?|errors?))\b.{0,100}:\W*$/i;

/** The heading of a section that holds steps. */
const STEPS_HEADING_PATTERN =
  /\b(steps?|process|procedure|workflow|instructions?|checklist|your task|how to|runbook|playbook|resolution|mitigation|remediation|diagnosis|triage)\b/i;
/** The heading of a section whose numbered items are not the procedure's steps. */
const OTHER_HEADING_PATTERN =
  /\b(contents|toc|prerequisites?|requirements|parameters|arguments|examples?|faq|troubleshooting|references?|resources|related|see also|links|notes?|tips|principles|rules|guidelines|practices|pitfalls|mistakes|anti-?patterns|red flags|criteria|causes|symptoms|glossary|background|when to use|output|format|roll ?back|error handling|edge cases|changelog history|features|concepts|limitations|patterns)\b/i;
/** The heading of a section that describes the situation. */
const CONTEXT_HEADING_PATTERN =
  /^\W*(meaning|impact|overview|introduction|summary|purpose|scope|severity|description|context|about|usage|contacts?|alert)\b/i;
/** The heading of one of several ways to do the same job. */
const VARIANT_HEADING_PATTERN =
  /^\W*((option|method|scenario|variant|approach) \w\b|(main|major|minor|patch|point|regular|normal|hotfix|security|embargoed|emergency|manual|automated) (release|deploy\w*)\W*$|(on )?(linux|macos|windows)\W*$)/i;
const PROCEDURE_TITLE_PATTERN = /\b(process|procedure|runbook|playbook|releasing|release|how to|checklist)\b/i;

/** A heading such as "Update the release notes" says what to do, whatever its nouns are. */
const isOtherHeading = (text: string): boolean =>
  OTHER_HEADING_PATTERN.test(text) &&
  !/^[\W\d]*(step \d+\W+)?(add|build|check|create|define|draft|gather|generate|prepare|publish|run|update|verify|write) /i.test(
    text,
  );

export interface FoundStep {
  title: string;
  /** The lines of the document that the step takes. */
  start: number;
  end: number;
  bodyLines: string[];
  /** For the first item of a numbered list that starts again at 1, the index of its line. */
  listLine?: number | undefined;
}

/** A top-level block, with the headings that it is under, outermost first. The document's title is not among them. */
interface LocatedBlock {
  block: Block;
  headings: Block[];
  index: number;
}

/** Removes emphasis, a link's target, and symbols before the first word. */
export const toPlainTitle = (text: string): string =>
  unwrapLines(text.slice(0, 2000))
    .replace(/\*\*|^__|__$/g, '')
    .replace(/\[([^[\]]+)\]\([^()]*\)/g, '$1')
    .replace(/^[^\p{L}\p{N}`"'[(/.$]+/u, '');

function listLocatedBlocks(blocks: Block[], title: Block | undefined): LocatedBlock[] {
  let headings: Block[] = [];
  return blocks.map((block, index) => {
    if (block.type === 'heading') headings = headings.filter(({ level }) => level < block.level);
    const locatedBlock = { block, headings, index };
    if (block.type === 'heading' && block !== title) headings = [...headings, block];
    return locatedBlock;
  });
}

/** The nearest heading that says what its section holds decides. */
function classifySection({ headings }: LocatedBlock): 'steps' | 'other' | undefined {
  if (headings.some(({ text }) => /\b(examples?|troubleshooting|faq)\b/i.test(text) && isOtherHeading(text)))
    return 'other';
  for (const { text } of headings.toReversed()) {
    if (isOtherHeading(text)) return 'other';
    if (STEPS_HEADING_PATTERN.test(text)) return 'steps';
  }
  return undefined;
}

/** Returns the line at which the first block after `from` that `isBoundary` accepts starts. */
const findBoundary = ({ lines, blocks }: MarkdownSource, from: LocatedBlock, isBoundary: (block: Block) => boolean) =>
  blocks.slice(from.index + 1).find(isBoundary)?.start ?? lines.length;

/** A number that differs from the step's ordinal stays in the title, because the text may refer to it. */
function buildHeadingTitle(text: string, index: number): string {
  const plainText = toPlainTitle(text);
  const [, labelledNumber, number = labelledNumber, title] = NUMBERED_TITLE_PATTERN.exec(plainText) ?? [];
  return title && Number(number) === index + 1 ? title : plainText;
}

/** Each step runs to the next one. The last ends at the first heading that `endsSteps` accepts. */
function buildHeadedSteps(source: MarkdownSource, markers: LocatedBlock[], endsSteps: (heading: Block) => boolean) {
  return markers.map((marker, index): FoundStep => {
    const { block } = marker;
    const nextMarker = markers[index + 1];
    const end =
      nextMarker?.block.start ?? findBoundary(source, marker, (other) => other.type === 'heading' && endsSteps(other));
    const isHeading = block.type === 'heading';
    const label = isHeading ? undefined : PARAGRAPH_LABEL_PATTERN.exec(block.text)?.[0];
    const labelledTitle =
      label &&
      deriveStepTitle(
        `${label.startsWith('**') && label.split('**').length === 2 ? '**' : ''}${block.text.slice(label.length)}`,
      );
    const title = labelledTitle ? toPlainTitle(labelledTitle) : buildHeadingTitle(block.text, index);
    return { title, start: block.start, end, bodyLines: source.lines.slice(isHeading ? block.end : block.start, end) };
  });
}

/** Keeps the candidates in sections that announce steps if there are any, and otherwise those in neutral sections. */
function selectBySection(candidates: LocatedBlock[]): LocatedBlock[] {
  const announced = candidates.filter((candidate) => classifySection(candidate) === 'steps');
  return announced.length > 0 ? announced : candidates.filter((candidate) => classifySection(candidate) === undefined);
}

/** A sequence starts at 0 or 1, which a heading such as "502 errors" does not. */
function isStepSequence(headings: Block[]): boolean {
  const [, labelledNumber, number = ''] = NUMBERED_TITLE_PATTERN.exec(toPlainTitle(headings[0]?.text ?? '')) ?? [];
  const isFormalOutline =
    headings.filter(({ text }) => /^\W*[\d.]+\W+\w+\W*$/.test(text) && FORMAL_SECTION_PATTERN.test(text)).length > 1;
  return (
    headings.length > 1 && !isFormalOutline && (labelledNumber !== undefined || /(^|\.)0*[01][a-z]?$/.test(number))
  );
}

function findNumberedHeadings(source: MarkdownSource, locatedBlocks: LocatedBlock[]): FoundStep[] {
  const headings = locatedBlocks.filter(
    (located) =>
      located.block.type === 'heading' &&
      [NUMBERED_TITLE_PATTERN, FINAL_STEP_PATTERN].some((pattern) => pattern.test(toPlainTitle(located.block.text))) &&
      classifySection(located) !== 'other',
  );
  const headingsByLevel = [...Map.groupBy(headings, ({ block }) => block.level)].toSorted(([a], [b]) => a - b);
  const [level = 0, markers = []] =
    headingsByLevel.find(([, group]) => isStepSequence(group.map(({ block }) => block))) ?? [];
  return buildHeadedSteps(source, markers, (heading) => heading.level <= level);
}

/** Finds paragraphs such as "**Step 1:** Build". */
function findLabelledParagraphs(source: MarkdownSource, locatedBlocks: LocatedBlock[]): FoundStep[] {
  const markers = selectBySection(
    locatedBlocks.filter(({ block }) => block.type === 'paragraph' && PARAGRAPH_LABEL_PATTERN.test(block.text)),
  );
  const level = markers.at(-1)?.headings.at(-1)?.level ?? 6;
  return markers.length > 1 ? buildHeadedSteps(source, markers, (heading) => heading.level <= level) : [];
}

const isChecklist = (block: Block): boolean =>
  isList(block) && /^\[[ xX]\]\s/.test(block.children[0]?.children[0]?.text ?? '');

const isOtherLeadIn = (block: Block | undefined): boolean =>
  block?.type === 'paragraph' && OTHER_LEAD_IN_PATTERN.test(unwrapLines(block.text.slice(0, 500)));

const isLinkList = ({ children }: Block): boolean =>
  children.every((item) => /^\[[^\]]+\]\(#[^)]*\)$/.test(item.children[0]?.text ?? ''));

/** Text between two lists belongs to the item before it, up to a heading, and from there to the item after it. */
function buildListSteps(source: MarkdownSource, lists: LocatedBlock[]): FoundStep[] {
  const { lines } = source;
  const hasPhases = new Set(lists.map(({ headings }) => headings.at(-1))).size > 1;
  let previousEnd = 0;
  return lists.flatMap((list, listIndex) => {
    const nextStart = lists[listIndex + 1]?.block.start ?? lines.length;
    const sectionEnd = Math.min(
      nextStart,
      findBoundary(source, list, (block) => block.type === 'heading' || isOtherLeadIn(block)),
    );
    const headingStart = list.headings.at(-1)?.start ?? -1;
    const prefaceStart = hasPhases && headingStart >= previousEnd ? headingStart : list.block.start;
    previousEnd = sectionEnd;
    return list.block.children.map((item, index, items): FoundStep => {
      const start = index === 0 ? prefaceStart : item.start;
      const end = items[index + 1]?.start ?? sectionEnd;
      const itemLines = getItemLines(lines, item).map((line, lineIndex) =>
        lineIndex ? line : line.replace(/^\[[ xX]\]\s+/, ''),
      );
      const title = toPlainTitle(deriveStepTitle(item.children[0]?.text || itemLines.join('\n')));
      return {
        title,
        listLine: index === 0 && item.info === '1' ? item.start : undefined,
        start,
        end,
        bodyLines: [...lines.slice(start, item.start), ...itemLines, ...lines.slice(item.end, end)],
      };
    });
  });
}

/** Steps run in order, so only the first variant can be followed. The others stay in the notes. */
function omitLaterVariants(candidates: LocatedBlock[]): LocatedBlock[] {
  const variants = candidates.map(({ headings }) => headings.find(({ text }) => VARIANT_HEADING_PATTERN.test(text)));
  const firstVariant = variants.find(Boolean);
  return candidates.filter((_, index) => (variants[index] ?? firstVariant) === firstVariant);
}

function findListItems(source: MarkdownSource, locatedBlocks: LocatedBlock[]): FoundStep[] {
  const lists = locatedBlocks.filter(
    ({ block, index }) =>
      (block.type === 'ordered_list' || isChecklist(block)) &&
      !isLinkList(block) &&
      !isOtherLeadIn(source.blocks[index - 1]),
  );
  const selectedLists = omitLaterVariants(selectBySection(lists));
  const numberedLists = selectedLists.filter(({ block }) => block.type === 'ordered_list');
  const steps = buildListSteps(source, numberedLists.length > 0 ? numberedLists : selectedLists);
  return steps.length > 1 ? steps : [];
}

/** Finds the sub-headings or the bullets of a section that announces steps. */
function findUnnumberedSteps(source: MarkdownSource, locatedBlocks: LocatedBlock[]): FoundStep[] {
  const isAnnounced = ({ headings }: LocatedBlock): boolean =>
    /\b(steps|process|procedure|workflow|checklist)\b/i.test(headings.at(-1)?.text ?? '');
  const candidates = locatedBlocks.filter((located) => isAnnounced(located) && classifySection(located) === 'steps');
  const headings = candidates.filter(({ block }) => block.type === 'heading');
  const level = headings[0]?.block.level ?? 0;
  const steps =
    headings.length > 1
      ? buildHeadedSteps(source, headings, (heading) => heading.level <= level)
      : buildListSteps(
          source,
          candidates.filter(({ block }) => block.type === 'bullet_list'),
        );
  return steps.length > 1 ? steps : [];
}

/** Lists the outermost headings whose sections may say what to do. */
const listActionSections = (locatedBlocks: LocatedBlock[], title: Block | undefined): LocatedBlock[] =>
  locatedBlocks.filter(
    ({ block, headings }) =>
      block.type === 'heading' &&
      block !== title &&
      headings.length === 0 &&
      !isOtherHeading(block.text) &&
      !CONTEXT_HEADING_PATTERN.test(block.text),
  );

/** In a runbook whose sections mostly have no list, each section is a step. */
function findSectionSteps(
  source: MarkdownSource,
  locatedBlocks: LocatedBlock[],
  title: Block | undefined,
  listSteps: FoundStep[],
): FoundStep[] {
  const sections = listActionSections(locatedBlocks, title);
  const steps = sections.flatMap((section) =>
    buildHeadedSteps(source, [section], ({ level }) => level <= section.block.level),
  );
  const announcedCount = sections.filter(({ block }) => STEPS_HEADING_PATTERN.test(block.text)).length;
  const listedCount = steps.filter(({ start, end }) =>
    listSteps.some((step) => start <= step.start && step.start < end),
  ).length;
  const isRunbook = PROCEDURE_TITLE_PATTERN.test(title?.text ?? '') || announcedCount > 1;
  const hasVariants = sections.some(({ block }) => VARIANT_HEADING_PATTERN.test(block.text));
  // A single list is the procedure, whatever surrounds it.
  return isRunbook && !hasVariants && steps.length > 1 && listedCount !== 1 && listedCount * 2 < steps.length
    ? steps
    : [];
}

/** `title` is the document's own heading. Returns the steps in order, or none. */
export function findSteps(source: MarkdownSource, title: Block | undefined): FoundStep[] {
  const locatedBlocks = listLocatedBlocks(source.blocks, title);
  const findFirst = (finders: (typeof findListItems)[]): FoundStep[] =>
    finders
      .values()
      .map((findCandidates) => findCandidates(source, locatedBlocks))
      .find((steps) => steps.length > 0) ?? [];
  const numberedSteps = findFirst([findNumberedHeadings, findLabelledParagraphs]);
  if (numberedSteps.length > 0) return numberedSteps;
  const listSteps = findFirst([findListItems, findUnnumberedSteps]);
  const sectionSteps = findSectionSteps(source, locatedBlocks, title, listSteps);
  return sectionSteps.length > 0 ? sectionSteps : listSteps;
}
