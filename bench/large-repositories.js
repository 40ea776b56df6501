// Generates large git repositories once, and keeps them in the temporary directory for later runs.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const FILES_PER_DIRECTORY = 20;
const DIRECTORIES_PER_PACKAGE = 50;

export const runGit = (directory, args, input) =>
  execFileSync('git', ['-c', 'user.name=bench', '-c', 'user.email=bench@example.com', '-c', 'gc.auto=0', ...args], {
    cwd: directory,
    input,
    encoding: 'utf8',
    stdio: 'pipe',
    maxBuffer: Infinity,
  });

export function getSourcePath(index) {
  const directoryIndex = Math.floor(index / FILES_PER_DIRECTORY);
  return `packages/package${Math.floor(directoryIndex / DIRECTORIES_PER_PACKAGE)}/src/module${directoryIndex}/file${index}.js`;
}

const buildSourceText = (index) => `export const value${index} = 1;\n`.repeat(40);

function buildImportStream(fileCount) {
  const files = Array.from({ length: fileCount }, (_, index) => {
    const text = buildSourceText(index);
    return `M 100644 inline ${getSourcePath(index)}\ndata ${text.length}\n${text}\n`;
  });
  return `commit refs/heads/main\ncommitter bench <bench@example.com> 0 +0000\ndata 4\nbase\n${files.join('')}`;
}

/** Returns the path of a clean checkout of `fileCount` files, on a branch that starts at `main`. */
export function prepareRepository(fileCount) {
  const directory = join(realpathSync(tmpdir()), `heed-bench-repositories-${process.getuid()}`, String(fileCount));
  const completionMarker = join(directory, '.git/generated');
  if (!existsSync(completionMarker)) {
    rmSync(directory, { recursive: true, force: true });
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    runGit(directory, ['init', '--initial-branch=main']);
    runGit(directory, ['fast-import', '--quiet'], buildImportStream(fileCount));
  }
  runGit(directory, ['checkout', '--force', '-B', 'change', 'main']);
  runGit(directory, ['clean', '-dxf']);
  writeFileSync(completionMarker, '');
  return directory;
}
