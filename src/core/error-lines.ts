/** Bounds the cost of a line. A tool puts its severity near the start. */
const MAX_SEARCHED_LENGTH = 500;

const joinPatterns = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join('|'));

const FAILED_TEST_PATTERN = joinPatterns(
  /^\s*(?:not ok \d+(?!.*# *(?:TODO|SKIP))|[✗✖✕×✘] |● (?!Console$)|(?:--- )?FAIL(?:ED)?(?:$|:? (?! *0\b)))/,
  /^_{3,} \S.* _{3,}$|^\s*\d+ failing$|^\s*Failure\/Error: |^\s*# +Failed test /,
);

const ERROR_PATTERN = joinPatterns(
  FAILED_TEST_PATTERN,
  // gcc, clang, rustc, tsc, javac, git and many others: `a.c:1:2: error: …`, `error[E0308]: …`, `error TS2322: …`
  /(?:^|[\s:\]])(?:[Ee]rror|[Ff]atal|panic)(?:\[[\w-]+\]| [A-Z]+\d+)?:(?:\s|$)|^(?:error|CMake Error) [a-z]/,
  // Exceptions: `TypeError: …`, `Error [ERR_X]: …`, `java.io.IOException: …`
  /(?:^|[\s:.])(?:[A-Z]\w*)?(?:Error|Exception)(?: \[\w+\])?:(?:\s|$)|^Exception in thread /,
  // Log levels and test verdicts, but not a count of zero or a variable such as `FAIL=0`.
  /(?<!\b0 |[\w./-])(?:ERROR|FATAL|FAIL|FAILED|FAILURE)(?![\w./=-]|:? +0\b)/,
  /^\s*(?:npm (?:ERR!|error)|E {3,}\S|E: )/,
  // GitHub Actions, ESLint, Stylelint and Go.
  /^(?:##\[error\]|::error[ :])|^\s*\d+:\d+\s+(?:error|✖)\s|^\S+\.go:\d+:\d+: /,
  // Ruff and Flake8, which print a rule's code and no severity.
  /^(?:\S+:\d+:\d+: [A-Z]{1,4}\d{3,4} |[A-Z]{1,4}\d{3,4} (?:\[\*\] |[A-Z`]))/,
  /' (?:\(\d+\) )?panicked at |: (?:undefined reference to|multiple definition of) |Segmentation fault/,
  // A shell's and the C library's messages.
  /: (?:(?:command )?not found|unbound variable|No such file or directory|Permission denied|No space left on device)$/,
  /^g?make(?:\[\d+\])?: \*\*\* |^Jest: .*threshold/,
);

const PASSED_TEST_PATTERN = /^\s*(?:[✓✔√]|ok\s+\S|(?:--- )?PASS(?:ED)?\b)| \.\.\. ok$|^\S+::.* PASSED\b/;
const WARNING_PATTERN =
  /(?:^|[\s:[])(?:warn(?:ing)?|note)[\]:[]|^\s*(?:npm |\d+:\d+\s+)?warn(?:ing)? |(?-i:\bWARN(?:ING)?\b)|⚠/i;

export type LineKind = 'failed-test' | 'error' | 'passed-test' | 'warning' | 'other';

/** Classifies `line`, which has no colour codes or timestamp, by the formats of common tools. */
export function classifyLine(line: string): LineKind {
  const searchedText = line.slice(0, MAX_SEARCHED_LENGTH);
  // The name of a passed test, or the text of a warning, may itself mention an error.
  if (PASSED_TEST_PATTERN.test(searchedText)) return 'passed-test';
  if (FAILED_TEST_PATTERN.test(searchedText)) return 'failed-test';
  const match = ERROR_PATTERN.exec(searchedText);
  if (WARNING_PATTERN.test(match ? searchedText.slice(0, match.index + 1) : searchedText)) return 'warning';
  return match ? 'error' : 'other';
}

export const isErrorKind = (kind: LineKind): boolean => kind === 'error' || kind === 'failed-test';

export const isErrorLine = (line: string): boolean => isErrorKind(classifyLine(line));
