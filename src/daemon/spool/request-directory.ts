import { mkdtempSync, readdirSync, realpathSync, rmdirSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import { REQUEST_DIRECTORY_PREFIX } from '../../client/spool/protocol.ts';
import { readByteRange } from '../../fs/file-chunks.ts';
import { openRegularFile, withOpenDirectory } from '../../fs/safe-open.ts';

// Sandboxed processes can write to the request directory and replace it, so nothing here follows a symbolic link.

/** The HTTP server's limit of 8 MiB, after JSON escaping and Base64, with a margin for the headers. */
const MAX_REQUEST_BYTES = 22 * 1024 * 1024;

export const createRequestDirectory = (): string => realpathSync.native(mkdtempSync(REQUEST_DIRECTORY_PREFIX));

/** Throws unless `path` is a regular file of at most `MAX_REQUEST_BYTES`. */
export function readRequestFile(path: string): string {
  using file = openRegularFile(path);
  if (file.stats.size > MAX_REQUEST_BYTES) throw new Error(`The request exceeds ${MAX_REQUEST_BYTES} bytes.`);
  return readByteRange(file.fd, 0, file.stats.size).toString();
}

/** Returns false if the entry is missing, or is a directory. */
export function tryDeleteRequestFile(directory: string, name: string): boolean {
  try {
    withOpenDirectory(directory, (stablePath) => unlinkSync(join(stablePath, name)));
    return true;
  } catch {
    return false;
  }
}

/** Returns false if the directory is missing or has a subdirectory. A recursive deletion could follow a swapped link. */
export function tryDeleteRequestDirectory(directory: string): boolean {
  try {
    for (const name of readdirSync(directory)) tryDeleteRequestFile(directory, name);
    rmdirSync(directory);
    return true;
  } catch {
    return false;
  }
}
