import { rankLines } from './rank-lines.ts';

const OMISSION_MARKER = '…';
const FILLER_PATTERNS = [
  // Rules and underlines.
  /^[\s|^~=_*⎯─│╭╰╯┬-]*(?:\[\d+\/\d+\]⎯)?$/,
  // Stack frames outside the project.
  /^\s+(?:at|❯) .*(?:node:internal|node_modules\/|\/rustc\/|java\.base\/)/,
  /^npm (?:error|ERR!)(?:$| A complete log )|^=== (?:RUN|PAUSE|CONT) /,
];

export interface LineBudget {
  lineCount: number;
  /** Includes one separator for each line. */
  characterCount: number;
}

/** Selects the lines that best explain a failure, in their original order. `…` stands for lines in between. */
export function selectExplanation(outputLines: string[], budget: LineBudget): string[] {
  if (fitsBudget(outputLines, budget)) return outputLines;
  const lines = outputLines.filter(
    (line, index) => line !== outputLines[index - 1] && !FILLER_PATTERNS.some((pattern) => pattern.test(line)),
  );
  if (fitsBudget(lines, budget)) return lines;
  let selectedIndexes: number[] = [];
  for (const index of rankLines(lines)) {
    if (selectedIndexes.includes(index)) continue;
    const indexes = [...selectedIndexes, index].toSorted((left, right) => left - right);
    if (fitsBudget(formatSelection(lines, indexes), budget)) selectedIndexes = indexes;
  }
  // Output that consists of passed tests has no ranked line, and its end shows where the program stopped.
  return selectedIndexes.length > 0 ? formatSelection(lines, selectedIndexes) : selectTail(lines, budget);
}

export function selectTail(outputLines: string[], budget: LineBudget): string[] {
  const lines = outputLines.slice(-budget.lineCount);
  while (!fitsBudget(lines, budget)) lines.shift();
  return lines;
}

function formatSelection(lines: string[], indexes: number[]): string[] {
  return indexes.flatMap((index, position) => {
    const line = lines[index] ?? '';
    return position === 0 || indexes[position - 1] === index - 1 ? [line] : [OMISSION_MARKER, line];
  });
}

function fitsBudget(lines: string[], { lineCount, characterCount }: LineBudget): boolean {
  return lines.length <= lineCount && lines.reduce((sum, line) => sum + line.length + 1, 0) <= characterCount;
}
