import { diffArrays } from 'diff';

/** Above this edit distance, a minimal diff is too slow to be worth computing. */
const MAX_EDIT_LENGTH = 300;

const splitLines = (text: string): string[] => (text === '' ? [] : text.split('\n'));
const prefixLines = (prefix: string, lines: string[]): string[] => lines.map((line) => `${prefix} ${line}`);

function tryDiffLines(oldLines: string[], newLines: string[]): string[] | undefined {
  return diffArrays(oldLines, newLines, { maxEditLength: MAX_EDIT_LENGTH })?.flatMap(({ added, removed, value }) =>
    added || removed ? prefixLines(added ? '+' : '-', value) : [],
  );
}

/** Returns the changed lines in order, prefixed with `+ ` or `- `. Above `MAX_EDIT_LENGTH`, moved lines are omitted. */
export function computeLineDiff(before: string, after: string): string[] {
  const [oldLines, newLines] = [splitLines(before), splitLines(after)];
  const excludeLines = (lines: string[], excludedLines: Set<string>): string[] =>
    lines.filter((line) => !excludedLines.has(line));
  return (
    tryDiffLines(oldLines, newLines) ?? [
      ...prefixLines('-', excludeLines(oldLines, new Set(newLines))),
      ...prefixLines('+', excludeLines(newLines, new Set(oldLines))),
    ]
  );
}

/** Like `computeLineDiff`, but never omits a changed line, because an approver must see every change. */
export function computeFullLineDiff(before: string, after: string): string[] {
  const [oldLines, newLines] = [splitLines(before), splitLines(after)];
  return tryDiffLines(oldLines, newLines) ?? [...prefixLines('-', oldLines), ...prefixLines('+', newLines)];
}
