import { createHash } from 'node:crypto';
import { IoError } from '../core/io-error.ts';
import { readFileChunks, withOpenFile } from '../fs/file-chunks.ts';
import type { Repository } from './repository.ts';

export type ObjectFormat = 'sha1' | 'sha256';

export const getObjectFormat = (objectId: string): ObjectFormat => (objectId.length === 40 ? 'sha1' : 'sha256');

const createBlobHash = (format: ObjectFormat, size: number) => createHash(format).update(`blob ${size}\0`);

export const hashBlob = (format: ObjectFormat, content: Buffer): string =>
  createBlobHash(format, content.length).update(content).digest('hex');

/** Returns the id that git would give the file, if it applied no filter. */
export function hashFileAsBlob(format: ObjectFormat, path: string): Promise<string> {
  return withOpenFile(path, async (fd, { size }) => {
    const hash = createBlobHash(format, size);
    for await (const chunk of readFileChunks(fd, 0, size)) hash.update(chunk);
    return hash.digest('hex');
  });
}

const toInput = (names: string[]): string => names.map((name) => `${name}\n`).join('');

/** Maps each of `names` that is a blob to its size. A name is an id or `COMMIT:PATH`, with no newline. */
export async function readBlobSizes(repository: Repository, names: string[]): Promise<Map<string, number>> {
  if (names.length === 0) return new Map();
  const output = await repository.readGitOutput(['cat-file', '--batch-check'], toInput(names));
  const lines = output.toString().split('\n');
  return new Map(
    names.flatMap((name, index) => {
      const size = /^\w+ blob (\d+)$/.exec(lines[index] ?? '')?.[1];
      return size === undefined ? [] : [[name, Number(size)]];
    }),
  );
}

/** Reads the blobs in one process. Each of `names` must exist. */
export async function readBlobs(repository: Repository, names: string[]): Promise<Map<string, Buffer>> {
  const contents = new Map<string, Buffer>();
  if (names.length === 0) return contents;
  const output = await repository.readGitOutput(['cat-file', '--batch=%(objectsize)'], toInput(names));
  let offset = 0;
  for (const name of names) {
    const start = output.indexOf('\n', offset) + 1;
    const size = Number(output.toString('latin1', offset, start));
    if (Number.isNaN(size)) throw new IoError('git_failed', `the object ${name} is missing`);
    contents.set(name, output.subarray(start, start + size));
    offset = start + size + 1;
  }
  return contents;
}
