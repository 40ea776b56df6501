// Splits Markdown into blocks with their line ranges. Text is always taken from the source lines, so none is altered.
import { Refusal } from '../../../contract/refusal.ts';
import { unwrapLines } from '../markdown-text.ts';
import { blockParser } from './parsers.ts';

const MAX_MARKDOWN_LENGTH = 1024 * 1024;
const MAX_LINE_COUNT = 20_000;
const TAB_WIDTH = 4;

export interface Block {
  /** A markdown-it token type without `_open`, such as `heading`, `paragraph`, `bullet_list` or `fence`. */
  type: string;
  /** The index of the first line, and of the line after the last. */
  start: number;
  end: number;
  /** A heading's level. */
  level: number;
  /** The text of a heading or a paragraph without its markers, or the content of a code block. */
  text: string;
  /** A fence's language, or an ordered item's number. */
  info: string;
  children: Block[];
}

export interface MarkdownSource {
  lines: string[];
  blocks: Block[];
}

export function splitMarkdownLines(text: string): string[] {
  if (text.length > MAX_MARKDOWN_LENGTH) throw new Refusal('too_large', 'A Markdown document may be at most 1 MiB.');
  const lines = text.replace(/^\ufeff/, '').split(/\r\n?|\n/, MAX_LINE_COUNT + 1);
  if (lines.length > MAX_LINE_COUNT)
    throw new Refusal('too_large', 'A Markdown document may have at most 20,000 lines.');
  return lines;
}

/** Returns the frontmatter's lines, and `lines` with those blanked, so that line numbers stay the same. */
export function splitFrontmatter(lines: string[]): { frontmatter: string[] | undefined; bodyLines: string[] } {
  const isDelimiter = (line: string | undefined): boolean => line?.trimEnd() === '---';
  const endIndex = isDelimiter(lines[0]) ? lines.findIndex((line, index) => index > 0 && isDelimiter(line)) : -1;
  return {
    frontmatter: endIndex < 0 ? undefined : lines.slice(1, endIndex),
    bodyLines: lines.map((line, index) => (index <= endIndex ? '' : line)),
  };
}

export function parseBlocks(lines: string[]): MarkdownSource {
  const blocks: Block[] = [];
  const openBlocks: Block[] = [];
  for (const { type, nesting, map, tag, content, info } of blockParser.parse(lines.join('\n'), {})) {
    const parent = openBlocks.at(-1);
    if (nesting < 0) openBlocks.pop();
    else if (type === 'inline' && parent) parent.text = content;
    else {
      const [start, end] = map ?? [parent?.start ?? 0, parent?.end ?? 0];
      const level = type === 'heading_open' ? Number(tag.slice(1)) : 0;
      const block = {
        type: type.replace(/_open$/, ''),
        start,
        end,
        level,
        text: content,
        info: info.trim(),
        children: [],
      };
      (parent?.children ?? blocks).push(block);
      if (nesting > 0) openBlocks.push(block);
    }
  }
  return { lines, blocks };
}

export const flattenBlocks = (blocks: Block[]): Block[] =>
  blocks.flatMap((block) => [block, ...flattenBlocks(block.children)]);

export const isList = ({ type }: Block): boolean => type === 'bullet_list' || type === 'ordered_list';

/** Removes the blank lines at both ends, and keeps the first line's indentation. */
export function joinLines(lines: string[]): string {
  const hasText = (line: string): boolean => line.trim() !== '';
  return lines
    .slice(Math.max(lines.findIndex(hasText), 0), lines.findLastIndex(hasText) + 1)
    .join('\n')
    .trimEnd();
}

function measureColumns(prefix: string): number {
  let column = 0;
  for (const character of prefix) column += character === '\t' ? TAB_WIDTH - (column % TAB_WIDTH) : 1;
  return column;
}

function removeIndentation(line: string, width: number): string {
  let index = 0;
  while (/[ \t]/.test(line.charAt(index)) && measureColumns(line.slice(0, index)) < width) index++;
  return ' '.repeat(Math.max(measureColumns(line.slice(0, index)) - width, 0)) + line.slice(index);
}

/** Returns the lines of a list item, without its marker and its indentation. */
export function getItemLines(lines: string[], { start, end }: Block): string[] {
  const [firstLine = '', ...otherLines] = lines.slice(start, end);
  const marker = /^[ \t]*(?:[-*+]|\d+[.)])[ \t]{0,4}/.exec(firstLine)?.[0] ?? '';
  return [firstLine.slice(marker.length), ...otherLines.map((line) => removeIndentation(line, measureColumns(marker)))];
}

/** Returns the lines with each heading's level raised, so that the highest is `topLevel`. */
export function demoteHeadings({ lines, blocks }: MarkdownSource, topLevel: number): string[] {
  const headings = blocks.filter(({ type }) => type === 'heading');
  const shift = topLevel - Math.min(topLevel, ...headings.map(({ level }) => level));
  const demotedLines: (string | undefined)[] = [...lines];
  for (const { start, end, level, text } of shift > 0 ? headings : []) {
    demotedLines.fill(undefined, start, end);
    demotedLines[start] = `${'#'.repeat(Math.min(level + shift, 6))} ${unwrapLines(text)}`;
  }
  return demotedLines.filter((line) => line !== undefined);
}
