// Edits the block structure of authored Markdown, so that it stays within its section of a projection.
import type { Token } from 'markdown-it';
import { projectionParser } from '../markdown/parsers.ts';
import { unwrapLines } from '../markdown-text.ts';

/** Levels 1 and 2 are the procedure's title and its steps. */
const MIN_HEADING_LEVEL = 3;
const MAX_HEADING_LEVEL = 6;

export const OMITTED_CODE = '(code omitted)';

const getHeadingLevel = ({ tag }: Token): number => Number(tag.slice(1));

/** Returns the blockquote and list markers that precede `content`, the end of `line`. */
const getLinePrefix = (line: string, content: string): string =>
  line.slice(0, Math.max(0, line.lastIndexOf(content.trim())));

/** Writes a setext heading as an ATX heading, because only that form has more than two levels. */
function formatHeading([line = '']: string[], { markup }: Token, content: string, level: number): string {
  const hashes = '#'.repeat(Math.min(level, MAX_HEADING_LEVEL));
  if (markup.startsWith('#')) return line.replace(markup, hashes);
  return `${getLinePrefix(line, content.split('\n')[0] ?? '')}${hashes} ${unwrapLines(content)}`;
}

function containFence(lines: string[], { markup, content }: Token, isOmitted: boolean): string[] {
  const [openingLine = ''] = lines;
  const prefix = openingLine.slice(0, openingLine.indexOf(markup));
  const indent = prefix.replace(/[^\s>]/g, ' ');
  if (isOmitted) return [prefix + markup, indent + OMITTED_CODE, indent + markup];
  const isClosed = lines.length === content.split('\n').length + 1;
  return isClosed ? lines : [...lines, indent + markup];
}

/** Demotes headings, closes fences, and omits the content of each code block that matches `unsafeCodePattern`. */
export function containBlocks(text: string, unsafeCodePattern: RegExp): string {
  const lines = text.split('\n');
  const tokens = projectionParser.parse(`${text}\n`, {});
  const headingLevels = new Set(tokens.filter(({ type }) => type === 'heading_open').map(getHeadingLevel));
  const levelOffset = MIN_HEADING_LEVEL - Math.min(MIN_HEADING_LEVEL, ...headingLevels);

  function containBlock(token: Token, blockLines: string[], inlineContent: string): string[] {
    if (token.type === 'heading_open')
      return [formatHeading(blockLines, token, inlineContent, getHeadingLevel(token) + levelOffset)];
    const isOmitted = unsafeCodePattern.test(`${blockLines.join('\n')}\n${token.content}`);
    if (token.type === 'fence') return containFence(blockLines, token, isOmitted);
    const firstCodeLine = token.content.split('\n')[0] ?? '';
    return isOmitted ? [getLinePrefix(blockLines[0] ?? '', firstCodeLine) + OMITTED_CODE] : blockLines;
  }

  const parts: string[][] = [];
  let lineIndex = 0;
  for (const [index, token] of tokens.entries()) {
    if (!token.map || !['heading_open', 'fence', 'code_block'].includes(token.type)) continue;
    const [start, end] = token.map;
    parts.push(
      lines.slice(lineIndex, start),
      containBlock(token, lines.slice(start, end), tokens[index + 1]?.content ?? ''),
    );
    lineIndex = end;
  }
  return [...parts, lines.slice(lineIndex)].flat().join('\n');
}
