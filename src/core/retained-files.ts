import { fstatSync, openSync, readFileSync, readSync } from 'node:fs';
import { BUILD, getBuiltFilePath, findInstallationError } from './installation.ts';

/** The files that the daemon reads after it has started, apart from its chunks. */
const RETAINED_FILE_PATTERN = /^(hub\/|templates\/.*\.js$|flows\.json$|sandbox\.cjs$|quickjs\.wasm$)/;

/** By absolute path. */
const retainedFiles = new Map<string, { fd: number; mtimeMs: number }>();

/** A built file as it was at `retainBuiltFiles`, or from disk in a process that has not called that. */
export function readBuiltFile(...segments: string[]): Buffer<ArrayBuffer> {
  const path = getBuiltFilePath(...segments);
  const file = retainedFiles.get(path);
  if (!file) return readFileSync(path);
  const { size, mtimeMs } = fstatSync(file.fd);
  if (mtimeMs !== file.mtimeMs) throw new Error(`${path} changed after this process started.`);
  const bytes = Buffer.allocUnsafeSlow(size);
  return bytes.subarray(0, readSync(file.fd, bytes, 0, size, 0));
}

/** Keeps the built files open, so that the daemon keeps working after its installation is removed or replaced. */
export function retainBuiltFiles(): void {
  const errorMessage = findInstallationError();
  if (errorMessage) throw new Error(errorMessage);
  for (const file of BUILD?.files ?? []) {
    if (!RETAINED_FILE_PATTERN.test(file)) continue;
    const path = getBuiltFilePath(file);
    const fd = openSync(path, 'r');
    retainedFiles.set(path, { fd, mtimeMs: fstatSync(fd).mtimeMs });
  }
}
