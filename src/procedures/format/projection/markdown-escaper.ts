// Escapes authored Markdown for a projection. Code is either unchanged or omitted, and never escaped.
import { escapeControlCharacters } from '../../../core/text.ts';
import { listCodeRanges, type CodeRange } from './code-ranges.ts';
import { containBlocks, OMITTED_CODE } from './contain-blocks.ts';
import { escapeMarkdown, isPlainText, toNumericEntity } from './escape-markdown.ts';
import type { HarnessSyntax } from './harness-syntax.ts';
import { formatCode } from './inline-text.ts';
import { STEP_FIELDS, type TextEscaper } from './step-text.ts';
import { unwrapLines } from '../markdown-text.ts';

const LINE_PREFIX = String.raw`^[ \t>*+\d.)-]*`;
const LABELS = Object.keys(STEP_FIELDS).join('|');

const FIELD_LABEL_PATTERN = new RegExp(
  String.raw`(\*\*|__)(?=${LABELS})(?<=${LINE_PREFIX}..)(${LABELS})(?::\1|\1:)`,
  'gim',
);

/** An unescaped `<` that starts a comment, a tag that affects the following text, or an HTML block. */
const HTML_PATTERN = new RegExp(
  String.raw`<(?<!(?<!\\)(?:\\\\)*\\<)` +
    String.raw`(?:(?=[!?]|/?(?:h[1-6]|script|style|iframe|img|pre|textarea|system)\b)` +
    String.raw`|(?<=${LINE_PREFIX}<)(?=/?[a-z][a-z\d-]*(?:[\s/>]|$)))`,
  'gim',
);

const MARKER_COLON_PATTERN = /:(?<=<!--\s*heed:)/g;

/** An edit can change how the remaining text parses, so escaping repeats until the text is stable. */
const MAX_PASSES = 5;

interface Edit {
  start: number;
  end: number;
  replacement: string;
}

/** Lists an edit for each match of `pattern` that starts where `codeMask` is 0. */
function listProseEdits(
  text: string,
  codeMask: Uint8Array,
  pattern: RegExp,
  getReplacement: (match: RegExpExecArray) => string,
): Edit[] {
  return [...text.matchAll(pattern)]
    .filter(({ index }) => !codeMask[index])
    .map((match) => ({ start: match.index, end: match.index + match[0].length, replacement: getReplacement(match) }));
}

function listSpanEdits(text: string, { start, end, token }: CodeRange, syntax: HarnessSyntax): Edit[] {
  const source = text.slice(start, end);
  if (token.type !== 'code_inline') return [];
  if (syntax.code.test(source)) return [{ start, end, replacement: formatCode(OMITTED_CODE) }];
  // A line break in a span means a space, and the next line could start an HTML block.
  return source.includes('\n') ? [{ start, end, replacement: formatCode(token.content) }] : [];
}

function escapeInlines(text: string, syntax: HarnessSyntax): string {
  const ranges = listCodeRanges(text);
  const codeMask = new Uint8Array(text.length);
  for (const { start, end } of ranges) codeMask.fill(1, start, end);
  const edits = [
    ...ranges.flatMap((range) => listSpanEdits(text, range, syntax)),
    ...listProseEdits(text, codeMask, FIELD_LABEL_PATTERN, (match) => `${match[2]}:`),
    ...listProseEdits(text, codeMask, HTML_PATTERN, () => '\\<'),
    ...[MARKER_COLON_PATTERN, syntax.prose].flatMap((pattern) =>
      listProseEdits(text, codeMask, pattern, ([character]) => toNumericEntity(character)),
    ),
  ];
  let [escapedText, offset] = ['', 0];
  for (const { start, end, replacement } of edits.toSorted((a, b) => a.start - b.start)) {
    escapedText += text.slice(offset, start) + replacement;
    offset = end;
  }
  return escapedText + text.slice(offset);
}

function escapeBlock(source: string, syntax: HarnessSyntax): string {
  if (isPlainText(source)) return source;
  const printableText = escapeControlCharacters(source)
    .replace(/^\s*\n/, '')
    .trimEnd();
  let text = printableText;
  for (let pass = 0; pass < MAX_PASSES; pass++) {
    const escapedText = escapeInlines(containBlocks(text, syntax.code), syntax);
    if (escapedText === text) return text;
    text = escapedText;
  }
  return escapeMarkdown(printableText);
}

const indentLines = (text: string, indent: string): string => text.replace(/\n(?!\r?\n)/g, `\n${indent}`);

/** Formats what follows a field's label. */
function formatFieldValue(value: string | string[]): string {
  if (typeof value !== 'string') return value.map((entry) => `\n  - ${indentLines(entry.trim(), '    ')}`).join('');
  return value.trim().includes('\n') ? indentLines(`\n\n${value}`, '  ') : ` ${value.trim()}`;
}

/** Escapers of two syntaxes give the same result, unless one of them writes an entity or omits code. */
export const mayDependOnSyntax = (escapedText: string): boolean =>
  escapedText.includes('&#') || escapedText.includes(OMITTED_CODE);

export function createMarkdownEscaper(syntax: HarnessSyntax): TextEscaper {
  // How text parses depends on what precedes it, so it is escaped after a `prefix` that parses like Heed's own text.
  const escapeAfter = (prefix: string, text: string): string => escapeBlock(prefix + text, syntax).slice(prefix.length);
  return {
    formatCode,
    escapeBlock: (text) => escapeBlock(text, syntax),
    escapeLine: (text) => (isPlainText(text) ? text : escapeAfter('x ', unwrapLines(text))),
    escapeFieldValue(value) {
      const text = formatFieldValue(value);
      return (typeof value === 'string' ? [value] : value).every(isPlainText) ? text : escapeAfter('- x', text);
    },
  };
}
