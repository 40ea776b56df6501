import { matchesGlob } from 'node:path';
import { listAddedLines, listRemovedLines, type FileDiff } from './file-diffs.ts';

const CONVENTIONAL_PATTERNS = [
  // Directories, which also hold fixtures and helpers.
  /(^|\/)(tests?|Tests|spec|e2e|cypress|testdata|__tests__|__mocks__|__snapshots__|__fixtures__)\//,
  /(^|\/)(src\/\w+Test|[^/]+[.a-z]Tests|[^/]+\.Test)\/|^t\/.+\.t$/,
  // JavaScript and TypeScript.
  /[._-](test|spec|test-d|cy)\.[cm]?[jt]sx?(\.snap(shot)?)?$|(^|\/)test-[^/]+\.[cm]?[jt]s$/,
  /^(?!(.*\/)?(scripts?|bin|tools?|ci|commands?)\/)(.*\/)?tests?\.([cm]?[jt]s|py|rs)$/,
  // Python, Go, Ruby, Elixir, Dart, C and shell.
  /(^|\/)(test_[^/]+\.(py|rb|c|cc|cpp)|conftest\.py)$|_(test|spec|unittest)\.(py|go|rb|exs|dart|lua|c|cc|cpp|sh)$|\.bats$/,
  // Java, Kotlin, Scala, C#, PHP and Swift.
  /[a-z\d](Tests?|Spec|IT)\.(java|kt|scala|groovy|cs|fs|php|swift)$/,
];

/** `globs` are relative to the repository's root, and replace the conventional patterns. */
export function createTestFileMatcher(globs: string[]): (path: string) => boolean {
  if (globs.length > 0) return (path) => globs.some((glob) => matchesGlob(path, glob));
  return (path) => CONVENTIONAL_PATTERNS.some((pattern) => pattern.test(path));
}

/** Matches the first line of a test inside a source file, by the file's extension. */
const INLINE_TEST_PATTERNS: [path: RegExp, line: RegExp][] = [
  [/\.rs$/, /^\s*#\[(\w+::)*(rs)?test(_case)?\b/],
  [/\.zig$/, /^\s*test\s+["{\w]/],
  [/\.d$/, /^\s*unittest\b/],
  [/\.py$/, /^\s*>>> /],
  [/\.exs?$/, /^\s*iex> /],
];

/** Returns how many tests a source file has gained, which is negative if it has lost some. */
export function countAddedInlineTests(diff: FileDiff): number {
  const linePattern = diff.afterText?.includes('import.meta.vitest')
    ? /^\s*(it|test)[.(]/
    : INLINE_TEST_PATTERNS.find(([pathPattern]) => pathPattern.test(diff.path))?.[1];
  const countTests = (lines: string[]): number => lines.filter((line) => linePattern?.test(line)).length;
  return linePattern ? countTests(listAddedLines(diff)) - countTests(listRemovedLines(diff)) : 0;
}
