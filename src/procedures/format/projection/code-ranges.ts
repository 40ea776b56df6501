import type { Token } from 'markdown-it';
import { projectionParser } from '../markdown/parsers.ts';

/** The source range of a code block or a code span. */
export interface CodeRange {
  start: number;
  end: number;
  token: Token;
}

/** A backslash escape, a code span, or an unmatched run of backticks. */
const CODE_SPAN_PATTERN = /\\[^]|(`+)(?!`)([^]*?[^`])\1(?!`)|`+/g;

/** Removes what the parser strips from a span: container prefixes, padding, and the escapes of a table's pipes. */
const normalizeSpan = (code: string): string => code.replace(/[\s>\\]/g, '');

/**
 * Finds the offsets of the code spans among `tokens`, which the parser does not record. Returns none if the scan
 * disagrees with the parser, as for a backtick in a link's destination, so that prose is never mistaken for code.
 */
function locateSpans(source: string, offset: number, tokens: Token[]): CodeRange[] {
  const spans = tokens.flatMap(({ children }) => children ?? []).filter(({ type }) => type === 'code_inline');
  const matches = spans.length > 0 ? [...source.matchAll(CODE_SPAN_PATTERN)].filter((match) => match[1]) : [];
  const ranges = spans.flatMap((token, index) => {
    const match = matches[index];
    if (!match || normalizeSpan(match[2] ?? '') !== normalizeSpan(token.content)) return [];
    return { start: offset + match.index, end: offset + match.index + match[0].length, token };
  });
  return ranges.length === spans.length && ranges.length === matches.length ? ranges : [];
}

/** Lists the code blocks and code spans of `text`, in order. */
export function listCodeRanges(text: string): CodeRange[] {
  const lineOffsets = [0, ...text.matchAll(/\n/g).map(({ index }) => index + 1)];
  const tokens = projectionParser.parse(text, {});
  return tokens.flatMap((token, index) => {
    if (!token.map) return [];
    const [start = 0, end = text.length] = token.map.map((line) => lineOffsets[line]);
    if (token.type === 'fence' || token.type === 'code_block') return { start, end, token };
    if (!/^(paragraph|heading|tr)_open$/.test(token.type)) return [];
    let closingIndex = index + 1;
    while ((tokens[closingIndex]?.level ?? 0) > token.level) closingIndex++;
    return locateSpans(text.slice(start, end), start, tokens.slice(index, closingIndex));
  });
}
