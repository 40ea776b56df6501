/** Joins the lines of a paragraph, which a formatter may have wrapped anywhere. */
export const unwrapLines = (text: string): string =>
  text
    .split('\n')
    .map((line) => line.trim())
    .filter(Boolean)
    .join(' ');

/** Returns a run of backticks that is longer than any in `code`, for a code span or a fence around it. */
export function createCodeDelimiter(code: string, minLength: number): string {
  const runLengths = new Set(code.match(/`+/g)?.map((run) => run.length));
  return '`'.repeat(Math.max(minLength - 1, ...runLengths) + 1);
}
