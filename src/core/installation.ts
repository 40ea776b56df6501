import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

const manifestPath = createRequire(import.meta.url).resolve('heed/package.json');

const manifest = JSON.parse(readFileSync(manifestPath, 'utf8')) as { version: string; engines: { node: string } };

export const VERSION = manifest.version;

/** npm only warns about an unsupported Node version, on which Heed would fail later with an unrelated error. */
export function assertNodeVersion(): void {
  const minMajorVersion = parseInt(manifest.engines.node.replace('>=', ''));
  if (parseInt(process.versions.node) < minMajorVersion)
    throw new Error(
      `Heed needs Node ${minMajorVersion} or newer, and ${process.execPath} is ${process.versions.node}.`,
    );
}

export const INSTALL_DIRECTORY = dirname(manifestPath);

/** Returns the absolute path of a file in dist/. */
export function getBuiltFilePath(...segments: string[]): string {
  return join(INSTALL_DIRECTORY, 'dist', ...segments);
}

/** The content of dist/build.json. */
export interface Build {
  /** A hash of all built files. */
  id: string;
  built_at: number;
  /** Paths relative to dist/. */
  files: string[];
}

/** Undefined if `installDirectory` is removed, unreadable or being rewritten. */
export function readBuild(installDirectory: string): Build | undefined {
  try {
    return JSON.parse(readFileSync(join(installDirectory, 'dist/build.json'), 'utf8')) as Build;
  } catch {
    return undefined;
  }
}

/** The build that this process loaded. The files on disk can change afterwards. */
export const BUILD = readBuild(INSTALL_DIRECTORY);

/** Returns an error message if the files on disk are not the complete build that this process loaded. */
export function findInstallationError(): string | undefined {
  const missingFile = ['build.json', ...(BUILD?.files ?? [])].find((file) => !existsSync(getBuiltFilePath(file)));
  if (missingFile) return `${getBuiltFilePath(missingFile)} is missing. Install Heed again.`;
  return BUILD && readBuild(INSTALL_DIRECTORY)?.id === BUILD.id
    ? undefined
    : `The installation at ${INSTALL_DIRECTORY} changed after this process started.`;
}
