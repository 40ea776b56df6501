import type { ProcedureRecord } from '../../../contract/procedure.ts';
import { truncateText } from '../../../core/text.ts';
import { createMarkerPlaceholder, fillChecksumMarker } from './checksum-marker.ts';
import { escapeMarkdownLine } from './escape-markdown.ts';
import { fillContentMarker } from './generated-text.ts';
import { RULE_SYNTAX } from './harness-syntax.ts';
import { createMarkdownEscaper } from './markdown-escaper.ts';
import { extractProse } from './inline-text.ts';
import { SHARED_DIRECTORY } from './targets.ts';

const END_MARKER = '<!-- heed:end -->';
const MARKER_LINE_PATTERN = /^<!-- heed:(?:begin sha256:\w+ .*|end )-->[ \t]*$/gm;

/** The block is loaded into every conversation, and Codex reads only 32 KiB of instructions in total. */
const MAX_LIST_BYTES = 3000;

export const MAX_ENTRY_LENGTH = 200;

const truncateEntry = (title: string, summary: string): string =>
  truncateText(`${title}. ${summary}`.replace(/\s+/g, ' ').trim(), MAX_ENTRY_LENGTH);

function assembleIndexBlock(flows: ProcedureRecord[], formatEntry: (flow: ProcedureRecord) => string): string {
  const lines: string[] = [];
  let byteCount = 0;
  for (const flow of flows) {
    const line = `- \`${flow.flow_id}\`: ${formatEntry(flow)}`;
    byteCount += Buffer.byteLength(line);
    if (byteCount > MAX_LIST_BYTES) break;
    lines.push(line);
  }
  if (lines.length < flows.length)
    lines.push(`- and ${flows.length - lines.length} more, which \`heed flow list\` shows`);
  const hint = `When a task fits one of these, follow it. \`heed flow run start ID\` gives each step and checks its proof. Without Heed, read the skill of that name, or its file in \`${SHARED_DIRECTORY}/\`.`;
  return [
    `<!-- ${createMarkerPlaceholder('block')} Do not edit. To update it: heed flow project --all -->`,
    '## Procedures',
    hint,
    lines.join('\n'),
    END_MARKER,
  ].join('\n\n');
}

/** Renders a short list of procedures, for an instruction file that the harness always loads. */
export function renderIndexBlock(flows: ProcedureRecord[]): string {
  // Cursor reads every index target, and acts on more text than the other harnesses do.
  const escaper = createMarkdownEscaper(RULE_SYNTAX);
  return fillContentMarker(
    assembleIndexBlock(flows, ({ title, summary }) => escaper.escapeLine(truncateEntry(title, extractProse(summary)))),
  );
}

/** Renders the bytes that 0.1.0 wrote, to recognize its block after a formatter. */
export const renderLegacyIndexBlock = (flows: ProcedureRecord[]): string =>
  fillChecksumMarker(
    assembleIndexBlock(flows, ({ title, summary }) => escapeMarkdownLine(truncateEntry(title, summary))),
  );

/** Lists the procedure ids in the index block of `text`. */
export function listIndexedIds(text: string): string[] {
  const block = findIndexBlock(text);
  if (typeof block !== 'object') return [];
  return text.slice(block.start, block.end).match(/(?<=^[-*+] +`)flow_\w+(?=`:)/gm) ?? [];
}

/** Returns the block's offsets in `text`, or `damaged` unless the markers form exactly one pair. */
export function findIndexBlock(text: string): { start: number; end: number } | 'damaged' | undefined {
  const [first, second, third] = text.matchAll(MARKER_LINE_PATTERN);
  if (!first) return undefined;
  const isPair = second && !third && !first[0].startsWith(END_MARKER) && second[0].startsWith(END_MARKER);
  return isPair ? { start: first.index, end: second.index + END_MARKER.length } : 'damaged';
}
