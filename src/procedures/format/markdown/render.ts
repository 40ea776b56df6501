// Writes the grammar that parse.ts reads. Unlike a projection, the result loses nothing, and no harness loads it.
import { Document, visit } from 'yaml';
import type { Bundle, ProofCheck, Step } from '../../../contract/procedure.ts';
import { toUnicodeEscape } from '../../../core/text.ts';
import { parseBlocks, splitMarkdownLines } from './blocks.ts';
import { encodeLine, encodeProseLine, hasUnsafeCharacter, mapProseLines } from './character-references.ts';
import { listDefaultedLabels } from './defaults.ts';
import { NOTES_HEADING } from './parts.ts';
import { formatProofLine } from './proof-line.ts';
import { PROOF_BLOCK_LANGUAGE, readSection } from './sections.ts';
import { formatDeclaration, STEP_LABELS, SUGGESTION_LABEL } from './step-fields.ts';

const PLAIN_TEXT_PATTERN = /^(?!.*proof)[A-Za-z][\w ,.;:'"()?/-]*(?<! )$/i;
const MAX_PROBED_LINES = 10_000;

export interface MarkdownOptions {
  frontmatter: Record<string, unknown>;
  /** A comment for the top of the file. */
  comment?: string;
  /** Writes the fields that have their default value too, as a mirror does. */
  includesDefaults?: boolean;
  /** Returns an inactive proof to offer for a step. */
  suggestProof?: (step: Step, steps: Step[]) => string | undefined;
}

/** Whether `markdown`, between a heading and a field, is read as exactly `text`. */
function isReadAs(markdown: string, text: string): boolean {
  if (hasUnsafeCharacter(markdown) || markdown.split('\n').length > MAX_PROBED_LINES) return false;
  const source = parseBlocks(splitMarkdownLines(`${markdown}\n\n- **When:** end`));
  const section = readSection(source, { start: 0, end: source.lines.length }, STEP_LABELS);
  const hasSectionHeading = source.blocks.some(({ type, level }) => type === 'heading' && level <= 2);
  const hasOnlyLastField = section.fields.size === 1 && section.fields.get('When')?.line === source.lines.length - 1;
  return section.text === text && section.problems.length === 0 && hasOnlyLastField && !hasSectionHeading;
}

/** Keeps the text as it is if possible, and otherwise at least its fenced code. */
function renderBody(text: string): string {
  if (PLAIN_TEXT_PATTERN.test(text) || isReadAs(text, text)) return text;
  const textWithCode = mapProseLines(text.split('\n'), encodeProseLine).join('\n');
  return isReadAs(textWithCode, text)
    ? textWithCode
    : encodeProseLine(text).replace(/&#10;(?=[A-Za-z])(?<=\S&#10;)/g, '\n');
}

/** A trailing `#` would be taken for the heading's closing marker. */
const renderHeadingText = (text: string): string => encodeLine(text).replace(/#$/, '&#35;');

function renderYaml(value: unknown): string {
  const document = new Document(value, { aliasDuplicateObjects: false });
  visit(document, {
    Seq(_key, node) {
      node.flow = true;
    },
    Scalar(_key, node) {
      // In double quotes any character can be escaped, and no text can start a line.
      if (typeof node.value === 'string' && /[^ -~]|<!--/.test(node.value)) node.type = 'QUOTE_DOUBLE';
    },
  });
  return document
    .toString({ lineWidth: 0, doubleQuotedAsJSON: true, flowCollectionPadding: false })
    .replace(/<(?=!--)|(?!\n)[\p{Cc}\u2028-\u202e\u2066-\u2069\ufeff]/gu, toUnicodeEscape);
}

const renderCheck = (check: ProofCheck): string => `\`\`\`${PROOF_BLOCK_LANGUAGE}\n${renderYaml(check)}\`\`\``;

function renderFields(fields: Record<string, string | string[] | undefined>): string {
  return Object.entries(fields)
    .flatMap(([label, value = []]) => {
      if (typeof value === 'string') return `- **${label}:** ${encodeLine(value)}`;
      return value.length === 0 ? [] : [`- **${label}:**`, ...value.map((entry) => `  - ${encodeLine(entry)}`)];
    })
    .join('\n');
}

function renderStep(step: Step, steps: Step[], { includesDefaults, suggestProof }: MarkdownOptions): string[] {
  const { kind, evidence_required, description, check } = step.verification;
  const proofLine = formatProofLine(step.verification);
  const fields: Record<string, string | string[] | undefined> = {
    When: step.trigger,
    'Not when': step.when_not_to_run,
    Requires: step.requires.map(({ kind, id }) => `${kind}: ${id}`),
    Uses: step.skill_refs.map(({ kind, id }) => `${kind}: ${id}`),
    Inputs: step.inputs.map(({ name, from }) => `${name}: ${from}`),
    Boundaries: step.boundaries,
    Result: step.output_shape,
    Outputs: step.outputs.map(formatDeclaration),
    'Done when': description,
    Proof: proofLine ?? `${kind}, ${evidence_required ? 'required' : 'optional'}`,
    [SUGGESTION_LABEL]: suggestProof?.(step, steps),
    Automation: includesDefaults || step.automatable !== 'manual' ? step.automatable : undefined,
  };
  for (const label of includesDefaults ? [] : listDefaultedLabels(step)) fields[label] = undefined;
  return [
    `## ${step.ordinal}. ${renderHeadingText(step.owned_job)}`,
    includesDefaults || step.instruction !== step.owned_job ? renderBody(step.instruction) : '',
    renderFields(fields),
    check && !proofLine ? renderCheck(check) : '',
  ];
}

export function renderMarkdown({ flow, steps }: Pick<Bundle, 'flow' | 'steps'>, options: MarkdownOptions): string {
  const inputs = flow.inputs.map((input) => `${formatDeclaration(input)}, ${input.required ? 'required' : 'optional'}`);
  const paragraphs = [
    `---\n${renderYaml(options.frontmatter)}---`,
    options.comment && `<!-- ${options.comment} -->`,
    `# ${renderHeadingText(flow.title)}`,
    renderBody(flow.summary),
    renderFields({ Inputs: inputs }),
    ...steps.flatMap((step) => renderStep(step, steps, options)),
    ...(flow.notes === undefined ? [] : [`## ${NOTES_HEADING}`, renderBody(flow.notes)]),
  ];
  return `${paragraphs.filter(Boolean).join('\n\n')}\n`;
}

type FrontmatterFields = Pick<Bundle['flow'], 'version' | 'scope' | 'tags'> & {
  flow_id: string | undefined;
  vault_mirror_path?: string | null;
};

/** The frontmatter of a file that an author edits. */
export const buildFrontmatter = ({ flow_id, version, scope, tags, vault_mirror_path }: FrontmatterFields) => ({
  flow_id,
  version,
  scope,
  ...(tags.length > 0 && { tags }),
  ...(vault_mirror_path && { vault_mirror_path }),
});

/** The file that `heed flow new` writes. */
export const renderBlankMarkdown = (flow: FrontmatterFields & { title: string }): string => `---
${renderYaml(buildFrontmatter(flow))}---

# ${renderHeadingText(flow.title)}

Say what this procedure is for.

## 1. Name the first step

Say what to do, in any Markdown. A step with no proof finishes unverified.

- **Boundaries:**
  - Say what must not be done

## 2. Name the next step

A proof is one line, as below. Another is \`npm test\` passes.

Proof: a person signs
`;
