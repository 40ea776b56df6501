import { fchmodSync, fsyncSync, lstatSync, mkdirSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { generateId } from './digest.ts';
import { FileDescriptor } from './file-descriptor.ts';

export function createFile(path: string, content: string | Uint8Array, mode?: number): void {
  mkdirSync(dirname(path), { recursive: true });
  // With an explicit encoding, Node writes a string in one native call.
  writeFileSync(path, content, { encoding: 'utf8', flag: 'wx', mode });
}

/** Blocks until the content of a file, or the entries of a directory, are on disk. */
export function flushToDisk(path: string): void {
  using file = new FileDescriptor(openSync(path, 'r'));
  fsyncSync(file.fd);
}

/**
 * Replaces a file atomically, and preserves its mode unless `options.mode` is set. Atomic-write libraries follow a
 * symlink at `path`, which could resolve outside the directory that the caller authorized.
 */
export function replaceFile(
  path: string,
  content: string | Uint8Array,
  options: { mode?: number; flush?: boolean } = {},
): void {
  const existingStats = lstatSync(path, { throwIfNoEntry: false });
  const { mode = existingStats?.isFile() ? existingStats.mode & 0o777 : undefined, flush = false } = options;
  const tempPath = `${dirname(path)}/${generateId('.heed', 16)}`;
  using cleanup = new DisposableStack();
  cleanup.defer(() => rmSync(tempPath, { force: true }));
  {
    using file = new FileDescriptor(openSync(tempPath, 'wx', mode));
    // `openSync` applied the umask to `mode`.
    if (mode !== undefined) fchmodSync(file.fd, mode);
    writeFileSync(file.fd, content, { flush });
  }
  renameSync(tempPath, path);
  if (flush) flushToDisk(dirname(path));
}
