import { RE2JS } from 're2js';
import { getErrorMessage } from './errors.ts';

const MAX_PROGRAM_SIZE = 2000;
/** Much larger than `MAX_PROGRAM_SIZE`, because the expanded length is only an estimate. */
const MAX_EXPANDED_LENGTH = 10 * MAX_PROGRAM_SIZE;

/** A literal substring or a regular expression. */
export type Pattern = { text: string } | { regex: string };

/** The pattern is not valid RE2, or is too complex. */
export class PatternError extends Error {}

/** A part of one line. The character at a cut edge is only context, so `^` and `$` cannot match there. */
interface LineFragment {
  isStartCut: boolean;
  isEndCut: boolean;
}

/** Whether any line of a text matches. */
export type Matcher = (lines: string, fragment?: LineFragment) => boolean;

/** Regular expressions use RE2, so matching takes linear time for any pattern that an agent supplies. */
export function compilePattern(pattern: Pattern, byLine = true): Matcher {
  const source = ('text' in pattern ? pattern.text : pattern.regex).normalize();
  const matches: Matcher =
    'text' in pattern
      ? (lines, fragment) => lines.includes(source, fragment?.isStartCut ? 1 : 0)
      : compileRegex(source, byLine);
  // An accented letter has a composed (NFC) and a decomposed (NFD) form, and macOS tools write NFD.
  return /\P{ASCII}/u.test(source) ? (lines, fragment) => matches(lines.normalize(), fragment) : matches;
}

/** Matches a `\Q…\E` literal, an escape, a character class, a counted repetition with its bounds, or one character. */
const REGEX_TOKEN_PATTERN =
  /\\Q.*?(?:\\E|$)|\\[pPx]\{\w*\}|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]|\{(\d+)(?:,(\d*))?\}|./gs;

/**
 * Estimates the length of `source` with counted repetitions expanded. The compiler expands them before `programSize`
 * can be checked.
 */
function estimateExpandedLength(source: string): number {
  const groupStartStack: number[] = [];
  let [totalLength, lastAtomLength] = [0, 0];
  for (const [token, minRepeats, maxRepeats] of source.matchAll(REGEX_TOKEN_PATTERN)) {
    if (token === '(') groupStartStack.push(totalLength);
    else if (token === ')') lastAtomLength = totalLength - (groupStartStack.pop() ?? 0);
    else if (minRepeats) totalLength += lastAtomLength * Math.max(Number(maxRepeats || minRepeats) - 1, 0);
    else {
      lastAtomLength = token.startsWith('\\Q') ? token.length : 1;
      totalLength += lastAtomLength;
    }
  }
  return totalLength;
}

function encloseInGroup(source: string): string {
  const lastToken = source.match(REGEX_TOKEN_PATTERN)?.at(-1) ?? '';
  const hasOpenLiteral = lastToken.startsWith('\\Q') && !lastToken.endsWith('\\E');
  return `(?:${source}${hasOpenLiteral ? '\\E' : ''})`;
}

const createComplexityError = () => new PatternError('the pattern is too complex');

function compileRegex(source: string, byLine: boolean): Matcher {
  if (estimateExpandedLength(source) > MAX_EXPANDED_LENGTH) throw createComplexityError();
  let regex: RE2JS;
  try {
    regex = RE2JS.compile(source, byLine ? RE2JS.MULTILINE : 0);
  } catch (error) {
    throw new PatternError(`the pattern is not an RE2 regular expression: ${getErrorMessage(error)}`);
  }
  if (regex.programSize() > MAX_PROGRAM_SIZE) throw createComplexityError();
  const fragmentRegexes: Record<string, RE2JS> = {};
  return (lines, fragment) => {
    if (!fragment?.isStartCut && !fragment?.isEndCut) return regex.test(lines);
    const fragmentSource = `${fragment.isStartCut ? '.' : ''}${encloseInGroup(source)}${fragment.isEndCut ? '.' : ''}`;
    return (fragmentRegexes[fragmentSource] ??= RE2JS.compile(fragmentSource)).test(lines);
  };
}
