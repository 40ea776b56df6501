// Text that the grammar would misread is written with numeric character references, which Markdown renders as usual.
import { flattenBlocks, parseBlocks } from './blocks.ts';

const REFERENCE_PATTERN = /&#(\d{1,5});/g;

/** Characters that are invisible, that editors change, or that would be decoded or taken for Heed's marker. */
const UNSAFE_PATTERN = /&(?=#\d+;)|<(?=!-- heed:)|(?![\n\t])[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069\ufeff]/gu;
/** The first character of a line that could start a block other than a paragraph. */
const BLOCK_START_PATTERN = /^(?:[\s#>*+_=<~|:-]|`(?=``)|\d(?=\d*[.)]))/u;

const toReference = (character: string): string => `&#${character.codePointAt(0)};`;

export const decodeReferences = (text: string): string =>
  text.replace(REFERENCE_PATTERN, (_reference, code: string) => String.fromCodePoint(Number(code)));

/** Encodes `text` as one line that is read as a paragraph, or as the rest of one. */
export const encodeLine = (text: string): string =>
  text
    .replace(UNSAFE_PATTERN, toReference)
    .replace(/\n|\s$/g, toReference)
    .replace(BLOCK_START_PATTERN, toReference)
    .replace(/^p(?=roof)/i, toReference);

/** Applies `transform` to each line that is outside fenced code. */
export function mapProseLines(lines: string[], transform: (line: string) => string): string[] {
  const isCode = lines.map(() => false);
  for (const { type, start, end } of flattenBlocks(parseBlocks(lines).blocks))
    if (type === 'fence') isCode.fill(true, start, end);
  return lines.map((line, index) => (isCode[index] ? line : transform(line)));
}

export const decodeBody = (text: string): string =>
  text.includes('&#') ? mapProseLines(text.split('\n'), decodeReferences).join('\n') : text;

export const hasUnsafeCharacter = (text: string): boolean => text.replaceAll('&#', '').search(UNSAFE_PATTERN) >= 0;

/** Encodes a line so that it is also no proof line. */
export const encodeProseLine = (line: string): string => encodeLine(line).replace(/p(?=roof)/gi, toReference);
