// A temporary worktree lacks the files that git ignores, which include the installed dependencies.
import { cpSync, existsSync, lstatSync, mkdirSync, readdirSync, readlinkSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

/** Build output is not among these, because it may hold the fix. */
const DEPENDENCY_DIRECTORY_PATTERN = /^(\.?venv|vendor|\.bundle|deps|Pods|\.yarn)$/;
const SETTINGS_FILE_PATTERN = /^(\.env(\..+)?|\.pnp\..+|\.npmrc)$/;

/**
 * Links each package and copies each link, so that a link to a workspace leads to the temporary worktree's copy, and a
 * tool's cache is written there.
 */
function linkPackages(source: string, destination: string): void {
  mkdirSync(destination, { recursive: true });
  for (const entry of readdirSync(source, { withFileTypes: true })) {
    const [sourcePath, destinationPath] = [join(source, entry.name), join(destination, entry.name)];
    if (entry.isSymbolicLink()) symlinkSync(readlinkSync(sourcePath), destinationPath);
    else if (entry.isDirectory() && /^(@|\.bin$)/.test(entry.name)) linkPackages(sourcePath, destinationPath);
    else if (!/^\.(cache|vite|tmp)/.test(entry.name)) symlinkSync(sourcePath, destinationPath);
  }
}

/** `ignoredPaths` are relative to `sourceRoot`. */
export function linkDependencies(sourceRoot: string, destinationRoot: string, ignoredPaths: string[]): void {
  for (const path of ignoredPaths.map((ignoredPath) => ignoredPath.replace(/\/$/, ''))) {
    const [source, destination] = [join(sourceRoot, path), join(destinationRoot, path)];
    if (!existsSync(source) || !existsSync(dirname(destination)) || lstatSync(destination, { throwIfNoEntry: false }))
      continue;
    const name = basename(path);
    if (name === 'node_modules') linkPackages(source, destination);
    else if (DEPENDENCY_DIRECTORY_PATTERN.test(name)) symlinkSync(source, destination);
    else if (SETTINGS_FILE_PATTERN.test(name)) cpSync(source, destination, { recursive: true, dereference: true });
  }
}
