import { toUnicodeEscape, truncateText } from '../../../core/text.ts';

/** Each alternative matches one character that a harness or a Markdown parser would interpret as syntax. */
const SPECIAL_CHARACTER_PATTERN = new RegExp(
  [
    // An authored entity, escaped so that decoding is lossless.
    /&(?=#?\w+;)/,
    // Commands, file imports and substitutions.
    /!(?=[`{[])/,
    /(?<![\p{L}\p{N}])@(?=\S)|@(?=[{/~])/u,
    /\$(?=ARGUMENTS|[\d{])/,
    /\{(?=\{)/,
    // Comments, which could imitate checksum markers, and tags that affect the following text.
    /<(?=[!?]|\/?(?:h[1-6]|script|style|iframe|img|pre|textarea|system)\b)/,
    /(?<=--)>/,
    // Fences, headings, horizontal rules and field labels.
    /`(?=``)|~(?=~~)/,
    /(?<=^[ \t>*+\d.)-]{0,40})(?:[#<]|\*(?=\*[^\n*]{0,40}:\*\*)|[=_*-](?=[ \t=_*-]*$))/,
    // Control characters, line separators, and whitespace that would be trimmed.
    /(?![\n\t])[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069\ufeff]/u,
    /(?<![^])\s|\s(?![^])|[^\S\n]$/,
  ]
    .map((part) => part.source)
    .join('|'),
  'gimu',
);

const PLAIN_TEXT_PATTERN = /^[A-Za-z][\w ,.;:'"()?/-]*(?<! )$/;

/** Fast path: most text is a single line without special characters. */
export const isPlainText = (text: string): boolean => PLAIN_TEXT_PATTERN.test(text);

export const toNumericEntity = (character: string): string => `&#${character.codePointAt(0)};`;

/** Replaces special characters with numeric entities, which Markdown renders as the original characters. */
export const escapeMarkdown = (text: string): string =>
  isPlainText(text) ? text : text.replace(SPECIAL_CHARACTER_PATTERN, toNumericEntity);

export const escapeMarkdownLine = (text: string): string => escapeMarkdown(text).replaceAll('\n', toNumericEntity);

export const decodeEscapedMarkdown = (text: string): string =>
  text.replace(/&#(\d{1,5});/g, (_entity, code: string) => String.fromCodePoint(Number(code)));

/** Formats a single-line YAML scalar, safe for parsers that end the frontmatter at any `---` or reject tags. */
export function toFrontmatterScalar(text: string, maxLength: number, escapeLine: (line: string) => string): string {
  const line = escapeLine(
    text.replace(/\s+/g, ' ').trim().replace(/-{3,}/g, '—').replaceAll('<', '‹').replaceAll('>', '›'),
  );
  return JSON.stringify(truncateText(line, maxLength).replace(/[\ufffe\uffff]/g, '\ufffd'));
}

/** The escaped characters occur only inside JSON strings, where a Unicode escape is lossless. */
export const toUnicodeEscapedJson = (document: unknown): string =>
  JSON.stringify(document, null, 2).replace(
    /[!@$<`~]|\{(?=\{)|[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g,
    toUnicodeEscape,
  );
