import { createHash } from 'node:crypto';
import { readSync, type Stats } from 'node:fs';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { openRegularFile } from './safe-open.ts';

const CHUNK_BYTES = 256 * 1024;

export async function withOpenFile<T>(path: string, callback: (fd: number, stats: Stats) => Promise<T>): Promise<T> {
  using file = openRegularFile(path);
  return await callback(file.fd, file.stats);
}

/** Up to `length` bytes; fewer if the file ends first. */
export function readByteRange(fd: number, position: number, length: number): Buffer {
  const buffer = Buffer.allocUnsafe(length);
  return buffer.subarray(0, readSync(fd, buffer, 0, length, position));
}

/** Reads a range in bounded memory, and yields to the event loop between chunks. Each chunk overwrites the last. */
export async function* readFileChunks(fd: number, start: number, end: number): AsyncGenerator<Buffer> {
  const buffer = Buffer.allocUnsafe(Math.min(Math.max(end - start, 0), CHUNK_BYTES));
  for (let position = start; position < end;) {
    if (position > start) await yieldToEventLoop();
    const bytesRead = readSync(fd, buffer, 0, Math.min(buffer.length, end - position), position);
    if (bytesRead === 0) return;
    position += bytesRead;
    yield buffer.subarray(0, bytesRead);
  }
}

/** Returns the SHA-256 in hex of the first `size` bytes. `runStep` wraps the hashing of each chunk. */
export async function hashOpenFile(
  fd: number,
  size: number,
  runStep = (work: () => unknown) => work(),
): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of readFileChunks(fd, 0, size)) runStep(() => hash.update(chunk));
  return hash.digest('hex');
}

export const hashFile = (path: string, runStep?: (work: () => unknown) => unknown): Promise<string> =>
  withOpenFile(path, (fd, { size }) => hashOpenFile(fd, size, runStep));
