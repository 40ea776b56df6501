import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readBoundedFile } from '../../../core/files.ts';

/** For each project type: a marker file, a pattern that its content must match, and the default test command. */
const DEFAULT_TEST_COMMANDS: [file: string, mark: RegExp, command: string][] = [
  ['package.json', /"test"\s*:\s*"(?!echo \\"Error)/, 'npm test'],
  ['Cargo.toml', /^/, 'cargo test'],
  ['go.mod', /^/, 'go test ./...'],
  ['pyproject.toml', /pytest/, 'pytest'],
  ['Makefile', /^test:/m, 'make test'],
];

export function detectTestCommand(project: string): string {
  const matchesFile = (file: string, pattern: RegExp): boolean =>
    existsSync(join(project, file)) && pattern.test(readBoundedFile(join(project, file)).toString());
  return DEFAULT_TEST_COMMANDS.find(([file, pattern]) => matchesFile(file, pattern))?.[2] ?? '';
}
