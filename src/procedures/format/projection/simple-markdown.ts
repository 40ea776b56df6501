// Simple Markdown has only headings, one-line paragraphs and bullet lists, with plain words and code spans. Its bytes
// follow from its parsed content, so a hash of its bytes can also verify a formatted copy.
import type { Token } from 'markdown-it';
import { projectionParser } from '../markdown/parsers.ts';

const CODE_SPAN = '`[!-_a-~]+(?: [!-_a-~]+)*`(?!`)';
const WORD = String.raw`(?:[A-Za-z\d,.;:'"()?/=-]|(?<=[A-Za-z\d])_(?=[A-Za-z\d])|${CODE_SPAN})+`;
const PHRASE = `(?=[A-Za-z\`])${WORD}(?: ${WORD})*`;
const LIST_ITEM = String.raw`- (?:${PHRASE}|\*\*[A-Z][a-z ]*:\*\*(?: ${PHRASE})?)`;
/** Two consecutive lists parse as one. */
const LIST = String.raw`${LIST_ITEM}(?:\n${LIST_ITEM}|\n  - ${PHRASE})*(?!\n\n- )`;
const HEADING = String.raw`#{1,6} (?:\d+\. )?${PHRASE}`;
const MARKER = String.raw`<!-- heed:[\w .:-]+ -->`;
const FRONTMATTER = String.raw`---\n(?:.+\n)+?---\n\n`;
const DOCUMENT_PATTERN = new RegExp(
  String.raw`^(?:${FRONTMATTER})?(?:(?:${MARKER}|${HEADING}|${PHRASE}|${LIST})(?:\n\n|\n?$))+$`,
);

export const isSimpleMarkdown = (text: string): boolean => DOCUMENT_PATTERN.test(text);

function serializeInline({ type, content }: Token): string {
  if (type === 'code_inline') return `\`${content}\``;
  if (type === 'softbreak') return ' ';
  return type.startsWith('strong_') ? '**' : content;
}

/** Returns the bytes of `body` before it was formatted, if it was simple Markdown. */
export function restoreSimpleMarkdown(body: string): string {
  let text = '';
  let linePrefix = '';
  for (const { type, tag, level, children } of projectionParser.parse(body, {})) {
    if (type === 'heading_open') linePrefix = `${'#'.repeat(Number(tag.slice(1)))} `;
    if (type === 'list_item_open') linePrefix = level === 1 ? '- ' : '  - ';
    if (children) {
      text += `${linePrefix}${children.map(serializeInline).join('').replace(/\s+/g, ' ')}\n`;
      linePrefix = '';
    }
    if (level === 0 && type.endsWith('_close')) text += '\n';
  }
  return text;
}
