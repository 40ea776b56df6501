import type { Bundle, ProcedureRecord } from '../../../contract/procedure.ts';
import type { ProjectionFormat } from '../../../contract/enums.ts';
import { sha256 } from '../../../core/digest.ts';
import { createMarkerPlaceholder, fillChecksumMarker } from './checksum-marker.ts';
import { toFrontmatterScalar, toUnicodeEscapedJson } from './escape-markdown.ts';
import { fillContentMarker } from './generated-text.ts';
import {
  INSTRUCTION_FILE_SYNTAX,
  LITERAL_SYNTAX,
  RULE_SYNTAX,
  SKILL_SYNTAX,
  type HarnessSyntax,
} from './harness-syntax.ts';
import { createMarkdownEscaper, mayDependOnSyntax } from './markdown-escaper.ts';
import { extractProse } from './inline-text.ts';
import {
  MARKDOWN_ESCAPER,
  renderNotes,
  renderOverview,
  renderProcedure,
  renderStep,
  STEP_FIELDS,
  type StepFields,
  type TextEscaper,
} from './step-text.ts';

const MAX_NAME_LENGTH = 64;
const MAX_DESCRIPTION_LENGTH = 1024;

/** Returns an Agent Skills name. An id with leading, trailing or repeated underscores gets a hash to stay unique. */
export function toSkillName(flowId: string): string {
  const slug = flowId.slice('flow_'.length);
  const words = slug.split('_');
  if (words.every(Boolean)) return words.join('-');
  const stem = words
    .filter(Boolean)
    .join('-')
    .slice(0, MAX_NAME_LENGTH - 9)
    .replace(/-$/, '');
  return `${stem || 'flow'}-${sha256(flowId).slice(0, 8)}`;
}

const formatGeneratedNotice = (flow: ProcedureRecord): string =>
  `<!-- ${createMarkerPlaceholder(flow)} Do not edit. To change it: heed flow edit ${flow.flow_id} -->`;
const USAGE_INSTRUCTIONS = 'Do the steps in order. A step is finished only when its "Done when" holds.';
const formatUsageInstructions = (flow: ProcedureRecord): string =>
  `${USAGE_INSTRUCTIONS} If Heed is installed, \`heed flow run start ${flow.flow_id}\` tracks them and checks each proof.`;
const formatMetadataLine = (flow: ProcedureRecord, escaper: TextEscaper): string =>
  `Version ${flow.version}, ${flow.scope} scope${flow.tags.length > 0 ? `, tagged ${escaper.escapeLine(flow.tags.join(', '))}` : ''}.`;

/** All rules share one context window, so a rule omits the fields that connect steps. */
const {
  Requires: _requires,
  Uses: _uses,
  Inputs: _inputs,
  Outputs: _outputs,
  Automation: _automation,
  ...RULE_FIELDS
} = STEP_FIELDS;

interface MarkdownFormat {
  syntax: HarnessSyntax;
  fields: StepFields;
  hasCompanionFiles?: true;
  /** `description` is a YAML scalar. */
  listFrontmatter?(flow: ProcedureRecord, description: string): string[];
  listPreface(flow: ProcedureRecord, escaper: TextEscaper): string[];
}

const MARKDOWN_FORMATS: Record<Exclude<ProjectionFormat, 'agent_bundle'>, MarkdownFormat> = {
  cursor_rule: {
    syntax: RULE_SYNTAX,
    fields: RULE_FIELDS,
    // With a description and no globs, Cursor lets the agent choose the rule.
    listFrontmatter: (_flow, description) => [`description: ${description}`, 'alwaysApply: false'],
    listPreface: (flow) => [formatUsageInstructions(flow)],
  },
  cursor_skill: {
    syntax: SKILL_SYNTAX,
    fields: STEP_FIELDS,
    hasCompanionFiles: true,
    listFrontmatter: (flow, description) => [
      `name: ${toSkillName(flow.flow_id).replace(/^(\d.*|true|false|null|yes|no|on|off|y|n)$/, '"$1"')}`,
      `description: ${description}`,
      'metadata:',
      `  flow_id: ${flow.flow_id}`,
      `  flow_version: "${flow.version}"`,
    ],
    listPreface: (flow) => [formatUsageInstructions(flow)],
  },
  mcp_prompt: {
    syntax: LITERAL_SYNTAX,
    fields: STEP_FIELDS,
    listPreface: (flow) => [`${USAGE_INSTRUCTIONS} The flow_run tool tracks ${flow.flow_id} and checks each proof.`],
  },
  cli_runbook: {
    syntax: INSTRUCTION_FILE_SYNTAX,
    fields: STEP_FIELDS,
    listPreface: (flow, escaper) => [formatMetadataLine(flow, escaper), formatUsageInstructions(flow)],
  },
};

export interface RenderedProjection {
  text: string;
  /** The sections whose text the harness would act on, such as `step 2`. */
  alteredSections: string[];
  /** The exact text of each altered section of a skill, by its file name in the skill's directory. */
  companionFiles: Map<string, string>;
}

function assembleDocument(
  flow: ProcedureRecord,
  format: MarkdownFormat,
  escaper: TextEscaper,
  summary: string,
  body: string,
): string {
  const frontmatter = format.listFrontmatter?.(
    flow,
    toFrontmatterScalar(`${flow.title}: ${summary}`, MAX_DESCRIPTION_LENGTH, (line) => escaper.escapeLine(line)),
  );
  const header = frontmatter ? ['---', ...frontmatter, '---\n\n'].join('\n') : '';
  return `${header}${formatGeneratedNotice(flow)}\n\n${body}\n`;
}

const renderAgentBundle = ({ flow, steps }: Bundle): string =>
  `${toUnicodeEscapedJson({ schema: 'heed.agent_bundle/v0', generated: createMarkerPlaceholder(flow), inert: true, flow, steps })}\n`;

function formatAlterationNotice({ flow_id, version }: ProcedureRecord, companionName: string | undefined): string {
  const command = `run \`heed flow get ${flow_id} --version ${version}\``;
  const action = companionName
    ? `read [${companionName}](${companionName}) in this skill's directory, or ${command}`
    : command;
  return `**Some code or characters of this section are omitted or escaped here.** For its exact text, first ${action}.`;
}

const LITERAL_ESCAPER = createMarkdownEscaper(LITERAL_SYNTAX);

function renderMarkdown({ flow, steps }: Bundle, format: MarkdownFormat): RenderedProjection {
  const escaper = createMarkdownEscaper(format.syntax);
  const alteredSections: string[] = [];
  const companionFiles = new Map<string, string>();

  function renderSection(name: string, render: (sectionEscaper: TextEscaper) => string): string {
    const text = render(escaper);
    const exactText = mayDependOnSyntax(text) ? render(LITERAL_ESCAPER) : text;
    if (text === exactText) return text;
    alteredSections.push(name);
    const companionName = format.hasCompanionFiles && `${name.replace(' ', '-')}.md`;
    if (companionName)
      companionFiles.set(companionName, fillContentMarker(`${formatGeneratedNotice(flow)}\n\n${exactText}\n`));
    return text.replace('\n', () => `\n\n${formatAlterationNotice(flow, companionName)}\n`);
  }

  const sections = [
    renderSection('overview', (sectionEscaper) =>
      renderOverview(flow, sectionEscaper, format.listPreface(flow, sectionEscaper)),
    ),
    ...steps.map((step) =>
      renderSection(`step ${step.ordinal}`, (sectionEscaper) => renderStep(step, format.fields, sectionEscaper)),
    ),
    renderSection('notes', (sectionEscaper) => renderNotes(flow, sectionEscaper)),
  ].filter(Boolean);
  const text = assembleDocument(flow, format, escaper, extractProse(flow.summary), sections.join('\n\n'));
  return { text: fillContentMarker(text), alteredSections, companionFiles };
}

export function renderProjection(bundle: Bundle, harness: ProjectionFormat): RenderedProjection {
  if (harness !== 'agent_bundle') return renderMarkdown(bundle, MARKDOWN_FORMATS[harness]);
  return { text: fillContentMarker(renderAgentBundle(bundle)), alteredSections: [], companionFiles: new Map() };
}

/** Renders the bytes that 0.1.0 wrote, to recognize its files after a formatter. */
export function renderLegacyProjection(bundle: Bundle, harness: ProjectionFormat): string {
  if (harness === 'agent_bundle') return fillChecksumMarker(renderAgentBundle(bundle));
  const { flow } = bundle;
  const format = MARKDOWN_FORMATS[harness];
  const body = renderProcedure(bundle, format.fields, MARKDOWN_ESCAPER, format.listPreface(flow, MARKDOWN_ESCAPER));
  return fillChecksumMarker(assembleDocument(flow, format, MARKDOWN_ESCAPER, flow.summary, body));
}
