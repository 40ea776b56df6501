import { listFailureTexts } from '../../src/core/file-watch-params.ts';
import type { Params } from './params.ts';
import { searchFiles, type Position } from './search.ts';
import type { Target } from './target.ts';

/** The search decodes each byte that is not valid UTF-8 as this character. */
export const REPLACEMENT_CHARACTER = '\ufffd';

const INVALID_BYTES_KEY = 'has_invalid_bytes';

export const hasNonAscii = (searchText: string): boolean => /\P{ASCII}/u.test(searchText);

const listNonAsciiTexts = (params: Params): string[] => [...listFailureTexts(params), params.text].filter(hasNonAscii);

/** Whether a line after `positions` has `text` or a failure text as a single-byte encoding such as Latin-1 has it. */
export async function hasMisencodedText(params: Params, target: Target, positions: Position[]): Promise<boolean> {
  // Without an ASCII letter or digit, a text cannot be told from binary noise.
  const patterns = (params.until === 'contains' ? listNonAsciiTexts(params) : [])
    .filter((searchText) => /\w/.test(searchText) && !searchText.includes(REPLACEMENT_CHARACTER))
    .map((searchText) => ({ text: searchText.normalize().replace(/\P{ASCII}/gu, REPLACEMENT_CHARACTER) }));
  return patterns.length > 0 && hasTerminatedMatch(target, patterns, positions);
}

/** An unterminated line may end inside a UTF-8 sequence. */
async function hasTerminatedMatch(target: Target, patterns: Pattern[], positions: Position[]): Promise<boolean> {
  const searches = await searchFiles(target, patterns, positions);
  return searches.some(({ matches }) => matches.some(({ partial }) => !partial));
}

/** Returns a suffix for the reading if a text is not ASCII, and the file has had bytes that are not UTF-8. */
export async function getEncodingHint(params: Params, target: Target, positions: Position[]): Promise<string> {
  if (listNonAsciiTexts(params).length === 0) return '';
  const hasInvalidBytes =
    (!trigger.first && (await kv.get<boolean>(INVALID_BYTES_KEY))) ||
    (await hasTerminatedMatch(target, [{ text: REPLACEMENT_CHARACTER }], positions));
  await kv.set(INVALID_BYTES_KEY, hasInvalidBytes);
  return hasInvalidBytes ? '. It has bytes that are not UTF-8; in Latin-1 or the like, only ASCII text is found' : '';
}
