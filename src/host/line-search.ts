import type { Stats } from 'node:fs';
import { stripVTControlCharacters } from 'node:util';
import { truncateText } from '../core/text.ts';
import { readByteRange, readFileChunks } from '../fs/file-chunks.ts';
import type { Matcher } from '../core/patterns.ts';
import type { CheckScope } from './scope.ts';
import { createCursor, detectRewrite, type Cursor } from './search-cursor.ts';
import { detectEncoding, hasUnsupportedEncoding, type TextEncoding } from './text-encoding.ts';

const MAX_REPORTED_LINES = 20;
const MAX_REPORTED_LINE_LENGTH = 500;

/** The number of trailing bytes of an overlong line that are scanned again with the next chunk. */
const OVERLAP_BYTES = 64 * 1024;

const NEWLINES = { 'utf-8': Buffer.of(10), 'utf-16le': Buffer.of(10, 0), 'utf-16be': Buffer.of(0, 10) };

interface Query {
  /** If several matchers match one line, the first is reported. */
  matchers: Matcher[];
  cursor: Cursor | null | undefined;
  /** Count every matching line, instead of stopping at the first. */
  all: boolean | undefined;
  /** Give each match a `line_number`, which requires reading the file from its start. */
  numbered?: boolean | undefined;
}

/** `partial` is true if the line has no terminator, so the writer may still extend it. */
type Match = { pattern: number; line: string; partial: boolean; line_number?: number };

/** How a scanned range ends: at a line terminator, at the end of the file, or inside an overlong line. */
type RangeEnd = 'terminator' | 'end_of_file' | 'mid_line';

/** Returns the byte length of the terminated lines in `bytes`. */
function getCompleteLinesLength(bytes: Buffer, newline: Buffer): number {
  let index = bytes.lastIndexOf(newline);
  while (index > 0 && index % newline.length !== 0) index = bytes.lastIndexOf(newline, index - 1);
  return index < 0 ? 0 : index + newline.length;
}

/** Strips terminal escape sequences and converts line breaks to `\n`. */
function normalizeText(text: string): string {
  const plain = text.includes('\u001b') ? stripVTControlCharacters(text) : text;
  return plain.includes('\r') ? plain.replace(/\r\n?/g, '\n') : plain;
}

/** Returns the character before `offset`, or '' if a line starts at `offset`. */
function readLineContext(fd: number, offset: number, encoding: TextEncoding): string {
  const unitLength = NEWLINES[encoding].length;
  if (offset < unitLength) return '';
  return new TextDecoder(encoding).decode(readByteRange(fd, offset - unitLength, unitLength)).replace(/[\r\n]/, '');
}

async function countLinesBefore(scope: CheckScope, fd: number, offset: number, encoding: TextEncoding) {
  const decoder = new TextDecoder(encoding);
  let lineCount = 0;
  for await (const chunk of readFileChunks(fd, 0, offset))
    lineCount += scope.runStep(() => decoder.decode(chunk).split('\n').length - 1);
  return lineCount;
}

/**
 * Yields the matching lines of `text`, with the count of `\n` before each. `context` precedes `text` on its first line.
 */
function* findMatches(text: string, context: string, rangeEnd: RangeEnd, matchers: Matcher[]) {
  const rows = text.replace(/\r?\n$/, '').split('\n');
  for (const [rowIndex, row] of rows.entries()) {
    // A progress bar separates its states with `\r`. Each is matched as a line.
    const lines = normalizeText(row.replace(/\r$/, '')).split('\n');
    for (const [index, line] of lines.entries()) {
      const prefix = rowIndex === 0 && index === 0 ? context : '';
      const isLast = rowIndex === rows.length - 1 && index === lines.length - 1;
      const fragment = { isStartCut: prefix !== '', isEndCut: isLast && rangeEnd === 'mid_line' };
      const pattern = matchers.findIndex((matcher) => matcher(prefix + line, fragment));
      if (pattern >= 0) yield { pattern, line, rowIndex };
    }
  }
}

/** Returns a cursor at the end of the file, from which a search finds only what is written later. */
export function createEndCursor(fd: number, stats: Stats) {
  return createCursor(fd, stats, stats.size - (stats.size % NEWLINES[detectEncoding(fd)].length));
}

/** Finds matching lines in a file of any size, in bounded memory, reading only the bytes after `cursor`. */
export async function searchLines(scope: CheckScope, fd: number, stats: Stats, query: Query) {
  const { matchers, cursor, all, numbered } = query;
  const encoding = detectEncoding(fd);
  const decoder = new TextDecoder(encoding);
  const rewrite = cursor ? await detectRewrite(fd, stats, cursor) : undefined;
  const rewritten = rewrite !== undefined;
  const found: { match: Match; rangeOffset: number; rowIndex: number }[] = [];
  let offset = cursor && !rewritten ? cursor.offset : 0;
  let count = 0;
  let lastLine: string | null = null;

  /** Scans the `bytes` at `offset`. Returns whether any line matched. */
  const scanLines = (bytes: Buffer, rangeEnd: RangeEnd): boolean => {
    const text = decoder.decode(bytes);
    const plainText = normalizeText(text).replace(/\n$/, '');
    if (bytes.length === 0 || !matchers.some((matcher) => matcher(plainText))) return false;
    const previousCount = count;
    const context = readLineContext(fd, offset, encoding);
    for (const { pattern, line, rowIndex } of findMatches(text, context, rangeEnd, matchers)) {
      lastLine = truncateText(line, MAX_REPORTED_LINE_LENGTH);
      if (++count <= MAX_REPORTED_LINES) {
        const partial = rangeEnd === 'end_of_file';
        const match = { pattern, line: lastLine, partial };
        found.push({ match, rangeOffset: offset, rowIndex });
      }
      if (!all) break;
    }
    return count > previousCount;
  };

  let remainder = Buffer.alloc(0);
  for await (const chunk of readFileChunks(fd, offset, stats.size)) {
    const bytes = Buffer.concat([remainder, chunk]);
    const completeLength = getCompleteLinesLength(bytes, NEWLINES[encoding]);
    const isOverlongLine = completeLength === 0 && bytes.length > 2 * OVERLAP_BYTES;
    const hasMatch = scope.runStep(() =>
      isOverlongLine ? scanLines(bytes, 'mid_line') : scanLines(bytes.subarray(0, completeLength), 'terminator'),
    );
    // The cursor stays before the first match, so that a repeated search returns the same match.
    if (hasMatch && !all) break;
    const consumedLength = isOverlongLine
      ? bytes.length - (bytes.length % 2) - (hasMatch ? 0 : OVERLAP_BYTES)
      : completeLength;
    offset += consumedLength;
    remainder = bytes.subarray(consumedLength);
  }
  if ((all || count === 0) && scope.runStep(() => scanLines(remainder, 'end_of_file')) && all)
    offset += remainder.length;
  const nextCursor = createCursor(fd, stats, offset);

  const lineCountByOffset = new Map<number, number>();
  for (const { match, rangeOffset, rowIndex } of numbered ? found : []) {
    const lineCount = lineCountByOffset.get(rangeOffset) ?? (await countLinesBefore(scope, fd, rangeOffset, encoding));
    lineCountByOffset.set(rangeOffset, lineCount);
    match.line_number = lineCount + rowIndex + 1;
  }
  return {
    matches: found.map(({ match }) => match),
    count,
    last_line: lastLine as string | null,
    cursor: nextCursor,
    rewritten,
    identical: rewrite === 'identical',
    undecodable: hasUnsupportedEncoding(fd, stats.size),
  };
}
