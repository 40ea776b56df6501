import { expect, test } from 'vitest';
import { selectExplanation } from './select-lines.ts';

const selectLines = (lineCount: number, ...lines: (string | string[])[]) =>
  selectExplanation(lines.flat(), { lineCount, characterCount: 1000 });
const createLines = (prefix: string) => Array.from({ length: 30 }, (_, index) => `${prefix} ${index}`);

test("selects a linter's error with the name of its file", () => {
  const warnings = createLines('  1:1  warning  no-console');
  const lines = selectLines(3, 'a.js', warnings, 'b.js', warnings, '  2:1  error  no-undef', warnings);
  expect(lines).toEqual(['b.js', '…', '  2:1  error  no-undef']);
});

test('prefers a failed test to an error that a passed test logged', () => {
  const lines = selectLines(2, 'Error: logged', createLines('✓ test'), 'FAIL total', '  got 1', createLines('✓ test'));
  expect(lines).toEqual(['FAIL total', '  got 1']);
});

test('selects the first and the last of many errors', () => {
  expect(selectLines(5, createLines('error:'))).toEqual(['error: 0', 'error: 1', 'error: 2', '…', 'error: 29']);
});

test('selects both ends of output that has no error', () => {
  expect(selectLines(4, createLines('item'))).toEqual(['item 0', '…', 'item 28', 'item 29']);
});

test('selects a line between the lines of a progress report, in output that has no error', () => {
  const lines = selectLines(5, createLines('Merging file'), 'Conflict in a.ts', createLines('Merging file'), 'Stopped');
  expect(lines).toContain('Conflict in a.ts');
});

test('selects the end of output that has only passed tests', () => {
  expect(selectLines(2, createLines('✓ test'))).toEqual(['✓ test 28', '✓ test 29']);
});

test("omits a dependency's stack frames", () => {
  const lines = selectLines(5, 'Error: closed', createLines('    at node_modules/pool'), '    at app.js:1:1');
  expect(lines).toEqual(['Error: closed', '    at app.js:1:1']);
});

test('collapses a repeated line', () => {
  const lines = selectLines(5, 'Error: too deep', Array(30).fill('    at recurse'), '    at main');
  expect(lines).toEqual(['Error: too deep', '    at recurse', '    at main']);
});
