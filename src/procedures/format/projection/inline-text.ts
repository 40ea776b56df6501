import { projectionParser } from '../markdown/parsers.ts';
import { createCodeDelimiter } from '../markdown-text.ts';
import { isPlainText } from './escape-markdown.ts';

/** Returns the paragraphs and headings of `text` as one line, without its code blocks and tables. */
export function extractProse(text: string): string {
  if (isPlainText(text)) return text.replace(/ +/g, ' ');
  const tokens = projectionParser.parse(text, {});
  const blocks = tokens.filter((_token, index) => /^(paragraph|heading)_open$/.test(tokens[index - 1]?.type ?? ''));
  return blocks.map(({ content }) => content.replace(/\s+/g, ' ')).join(' ');
}

/** Wraps `code` in a code span, or in a fenced block if it has several lines. */
export function formatCode(code: string): string {
  const isBlock = code.includes('\n');
  const delimiter = createCodeDelimiter(code, isBlock ? 3 : 1);
  if (isBlock) return `\n\n${delimiter}\n${code}\n${delimiter}\n\n`;
  const padding = /^`|`$/.test(code) || (code.startsWith(' ') && code.endsWith(' ') && code.trim() !== '') ? ' ' : '';
  return delimiter + padding + code + padding + delimiter;
}
