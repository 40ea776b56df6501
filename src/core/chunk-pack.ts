import { openSync, readSync } from 'node:fs';

export const CHUNK_PACK_FILE = 'chunks.cjs';
export const MAX_INDEX_BYTES = 32 * 1024;
/** The specifier by which a chunk imports from the entry file. */
export const ENTRY_SPECIFIER = 'heed:entry';

const COMMENT_PREFIX = '// ';

/** Offsets are relative to the end of the index. */
type ChunkIndex = Record<string, [offset: number, length: number, lineOffset: number]>;

/**
 * The file that holds all of the command's chunks, as scripts/chunk-pack.js wrote it. It stays open, so that a process
 * can load a chunk after its installation is removed or replaced.
 */
export class ChunkPack {
  readonly path: string;
  readonly #fd: number;
  readonly #index: ChunkIndex;
  readonly #indexLength: number;

  constructor(path: string) {
    this.path = path;
    this.#fd = openSync(path, 'r');
    const header = this.#readBytes(0, MAX_INDEX_BYTES);
    this.#indexLength = header.indexOf('\n') + 1;
    this.#index = JSON.parse(header.toString('utf8', COMMENT_PREFIX.length, this.#indexLength)) as ChunkIndex;
  }

  get mainChunkName(): string {
    return Object.keys(this.#index)[0] ?? '';
  }

  /** Returns the source of a function expression, and the number of lines that precede it in the file. */
  readChunk(name: string): { source: string; lineOffset: number } {
    const [offset = 0, length = 0, lineOffset = 0] = this.#index[name] ?? [];
    const bytes = this.#readBytes(this.#indexLength + offset, length);
    const source = bytes.toString();
    // The name includes a hash of the content, so this detects a file that was overwritten in place.
    if (bytes.length < length || !source.startsWith(COMMENT_PREFIX + name))
      throw new Error(`${this.path} changed after this process started.`);
    return { source, lineOffset };
  }

  #readBytes(position: number, length: number): Buffer {
    const bytes = Buffer.allocUnsafe(length);
    return bytes.subarray(0, readSync(this.#fd, bytes, 0, length, position));
  }
}
