import { classifyLine, isErrorKind, type LineKind } from '../../core/error-lines.ts';

const MAX_RANKED_ERRORS = 20;
const DETAIL_LINE_COUNT = 12;
const TRACEBACK_LINE_COUNT = 10;
const MAX_HEADING_DISTANCE = 200;
/** Each error ranks this many detail lines behind the previous one. */
const ERROR_RANK_STEP = 2;
const HEADING_RANK = 2;
const TAIL_RANK = 4;
const EDGE_LINE_COUNT = 20;

/** A linter's finding, which is indented under the name of its file. */
const FINDING_PATTERN = /^\s+\d+:\d+\s/;
const SOURCE_EXCERPT_PATTERN = /^[\s>]{0,20}\d{1,7} ?\|/;
const PROGRESS_LOG_PATTERN = /^(?:\S+ ){0,2}\[?(?:INFO|DEBUG)\b/;
/** Jest's and Vitest's headings for a test's console output. */
const CONSOLE_HEADING_PATTERN = /^\s+console\.[a-z]+$|^std(?:out|err) \| /;

interface Candidate {
  index: number;
  /** Lower ranks are selected first. */
  rank: number;
}

/**
 * Returns indexes into `lines`, ordered by how likely each line is to explain a failure: errors, the details that
 * follow them and the headings that precede them, then the end of the output.
 */
export function rankLines(lines: string[]): number[] {
  const kinds = classifyLines(lines);
  const errorIndexes = orderErrors(kinds);
  const candidates =
    errorIndexes.length === 0
      ? rankEdges(lines, kinds)
      : [
          ...errorIndexes.flatMap((index, position) => rankError(lines, kinds, index, position * ERROR_RANK_STEP)),
          ...[0, 1, 2].map((offset) => ({ index: lines.length - 1 - offset, rank: TAIL_RANK + offset * 3 })),
        ].filter(({ index }) => isRelevant(kinds[index]));
  return candidates.toSorted((left, right) => left.rank - right.rank).map(({ index }) => index);
}

function rankError(lines: string[], kinds: LineKind[], errorIndex: number, rank: number): Candidate[] {
  const candidates = [{ index: errorIndex, rank }];
  if (FINDING_PATTERN.test(lines[errorIndex] ?? '')) {
    let index = errorIndex;
    while (index > errorIndex - MAX_HEADING_DISTANCE && FINDING_PATTERN.test(lines[index] ?? '')) index--;
    return [...candidates, { index, rank }];
  }
  for (let offset = 1; offset <= DETAIL_LINE_COUNT && isRelevant(kinds[errorIndex + offset]); offset++) {
    candidates.push({ index: errorIndex + offset, rank: rank + offset });
  }
  // Python's traceback and Go's test messages are indented, and precede the error.
  for (let offset = 1; offset <= TRACEBACK_LINE_COUNT && isRelevant(kinds[errorIndex - offset]); offset++) {
    candidates.push({ index: errorIndex - offset, rank: rank + HEADING_RANK + offset - 1 });
    if (!/^\s/.test(lines[errorIndex - offset] ?? '')) break;
  }
  return candidates;
}

/** Removes the numbers, paths and file names, in which the lines of a progress report differ. */
const toLinePattern = (line: string): string => line.replace(/\S+/g, (word) => (/[\d./]/.test(word) ? '' : word));

/**
 * An unknown tool states the cause last, first or between the lines of its progress report, and may fail because of a
 * warning. Of the lines with one pattern, all but the last rank behind the other lines.
 */
function rankEdges(lines: string[], kinds: LineKind[]): Candidate[] {
  const allIndexes = [...kinds.keys()].filter((index) => kinds[index] !== 'passed-test');
  const lastIndexByPattern = new Map(allIndexes.map((index) => [toLinePattern(lines[index] ?? ''), index]));
  const distinctIndexes = [...lastIndexByPattern.values()].toSorted((left, right) => left - right);
  return [distinctIndexes, allIndexes].flatMap((indexes, tier) => {
    const baseRank = tier * EDGE_LINE_COUNT * 2;
    const tailIndexes = indexes.slice(-EDGE_LINE_COUNT).toReversed();
    return [
      ...tailIndexes.map((index, offset) => ({ index, rank: baseRank + offset })),
      ...indexes.slice(0, EDGE_LINE_COUNT).map((index, offset) => ({ index, rank: baseRank + 1 + offset * 2 })),
    ];
  });
}

function isRelevant(kind: LineKind | undefined): boolean {
  return kind !== undefined && kind !== 'passed-test' && kind !== 'warning';
}

/** Classifies lines in context. Logged output counts as a warning, and so do the indented lines under a warning. */
function classifyLines(lines: string[]): LineKind[] {
  const kinds: LineKind[] = [];
  for (const [index, line] of lines.entries()) {
    const kind = SOURCE_EXCERPT_PATTERN.test(line) ? 'other' : classifyLine(line);
    const isConsoleOutput = CONSOLE_HEADING_PATTERN.test(line) || CONSOLE_HEADING_PATTERN.test(lines[index - 1] ?? '');
    const continuesWarning = kinds.at(-1) === 'warning' && (/^\s/.test(line) || SOURCE_EXCERPT_PATTERN.test(line));
    const isIncidental = isConsoleOutput || (kind === 'other' && (continuesWarning || PROGRESS_LOG_PATTERN.test(line)));
    kinds.push(isIncidental ? 'warning' : kind);
  }
  return kinds;
}

/** The first error comes first, since it often causes the others, and then the last, which often ended the program. */
function orderErrors(kinds: LineKind[]): number[] {
  const errorIndexes: number[] = [];
  const loggedErrorIndexes: number[] = [];
  let pendingIndexes: number[] = [];
  let followsFailedTest = false;
  for (const [index, kind] of kinds.entries()) {
    if (kind === 'passed-test') {
      // An error between passed tests was probably logged by one of them.
      const target = followsFailedTest ? errorIndexes : loggedErrorIndexes;
      for (const pendingIndex of pendingIndexes) target.push(pendingIndex);
      pendingIndexes = [];
      followsFailedTest = false;
    } else if (isErrorKind(kind)) {
      pendingIndexes.push(index);
      followsFailedTest ||= kind === 'failed-test';
    }
  }
  const indexes = errorIndexes.concat(pendingIndexes);
  const orderedIndexes = new Set([
    ...indexes.slice(0, 1),
    ...indexes.slice(-1),
    ...indexes.slice(1, MAX_RANKED_ERRORS),
    ...loggedErrorIndexes.slice(0, MAX_RANKED_ERRORS),
  ]);
  return [...orderedIndexes].slice(0, MAX_RANKED_ERRORS);
}
