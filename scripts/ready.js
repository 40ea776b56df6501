// Installs dependencies and rebuilds dist/ if missing or stale, so `npm start` and `npm test` work on a fresh clone.
import { spawnSync } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const rootDirectory = fileURLToPath(new URL('..', import.meta.url));

const getModifiedTime = (path) => statSync(join(rootDirectory, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;
const listFiles = (directory) =>
  readdirSync(join(rootDirectory, directory), { recursive: true }).map((name) => join(directory, name));

// Redirects the child's stdout to stderr, because stdout is reserved for the CLI's output.
function runOrExit(program, ...args) {
  const { status } = spawnSync(program, args, { cwd: rootDirectory, stdio: ['ignore', 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

if (getModifiedTime('node_modules/.package-lock.json') < getModifiedTime('package-lock.json')) {
  console.error('Installing dependencies.');
  runOrExit('npm', 'ci', '--include=dev', '--no-audit', '--no-fund', '--loglevel=error');
}

const sourcePaths = [
  'package-lock.json',
  'scripts/build.js',
  'scripts/build-hub.js',
  'scripts/chunk-pack.js',
  'scripts/licenses.js',
  ...listFiles('src'),
  ...listFiles('templates'),
  ...listFiles('flows'),
  ...listFiles('hub'),
];
const builtAt = getModifiedTime('dist/templates');
if (sourcePaths.some((path) => !path.endsWith('.test.ts') && getModifiedTime(path) > builtAt))
  runOrExit(process.execPath, 'scripts/build.js');
