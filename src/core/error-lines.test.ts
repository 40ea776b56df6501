import { expect, it } from 'vitest';
import { classifyLine, isErrorLine } from './error-lines.ts';

it.each([
  "main.c:3:5: error: expected ';' before 'return'",
  'main.c:1:10: fatal error: x.h: No such file or directory',
  'error[E0308]: mismatched types',
  "src/a.ts(3,1): error TS2322: Type 'string' is not assignable to type 'number'.",
  'fatal: not a git repository',
  'TypeError: x is not a function',
  "Error [ERR_MODULE_NOT_FOUND]: Cannot find package 'x'",
  'java.io.IOException: closed',
  '2027-01-08 12:00:00 ERROR connection refused',
  '[ERROR] Failed to execute goal',
  '--- FAIL: TestAdd (0.00s)',
  'FAILED tests/test_a.py::test_b - assert 1 == 2',
  'E   assert 1 == 2',
  'npm error code E404',
  'not ok 3 - adds',
  '##[error]Process completed with exit code 1.',
  "  12:5  error  'x' is not defined  no-undef",
  './main.go:5:2: undefined: x',
  "thread 'main' panicked at src/main.rs:2:5:",
  "a.c:(.text+0x5): undefined reference to `f'",
  'sh: 1: tsc: not found',
  'make[1]: *** [Makefile:2: all] Error 1',
  'main.c:3:5: error: unused variable [-Werror] note: declared here',
])('classifies %j as an error', (line) => {
  expect(isErrorLine(line)).toBe(true);
});

it.each([
  '   Compiling thiserror v2.0.0',
  'gcc -Werror -c error.c',
  'Found 0 errors.',
  '0 FAILED, 12 passed',
  '# FAIL:  0',
  'LOG_LEVEL=info FAIL=0 ERROR_LIMIT=3',
  ' ✓ throws TypeError: bad input',
  'ok 4 - reports error: missing',
  'not ok 5 - later # TODO',
  "main.c:3:5: warning: this will become an error: 'x'",
  'use std::error::Error;',
  '',
])('does not classify %j as an error', (line) => {
  expect(isErrorLine(line)).toBe(false);
});

it.each([
  ['  ● adds tax', 'failed-test'],
  ['  ✕ adds tax (3 ms)', 'failed-test'],
  ['_____ test_total _____', 'failed-test'],
  ["#   Failed test 'adds tax'", 'failed-test'],
  ['F401 [*] `os` imported but unused', 'error'],
  ['  15:6  ✖  Unknown property "colr"', 'error'],
  ['deploy.sh: line 3: HOST: unbound variable', 'error'],
  ['CMake Error at CMakeLists.txt:9 (message):', 'error'],
  ['test returns_an_error ... ok', 'passed-test'],
  ['test_a.py::test_b[ERROR] PASSED [ 3%]', 'passed-test'],
  ['  1:7  warning  Unexpected error: x', 'warning'],
  ['npm warn deprecated x@1.0.0', 'warning'],
  ['  ● Console', 'other'],
  ['expected a warning to be logged', 'other'],
])('classifies %j as %s', (line, expectedKind) => {
  expect(classifyLine(line)).toBe(expectedKind);
});
