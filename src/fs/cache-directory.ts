import { mkdir, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { generateId, sha256 } from '../core/digest.ts';
import { DAY } from '../core/duration.ts';

const RETENTION_MS = 14 * DAY;
const CHECKSUM_BYTES = 4;

/**
 * Files of derived data, which outlast the process and take no memory between reads. They are not flushed, so
 * each starts with a CRC-32. An I/O error, as on a full disk, is ignored, because it only makes a later read slower.
 */
export class CacheDirectory {
  readonly #path: string;
  #prunedAt = 0;

  constructor(path: string) {
    this.#path = path;
  }

  /** Empty if the entry is missing or corrupt. */
  async readEntry(key: string): Promise<Buffer> {
    const file = await readFile(join(this.#path, sha256(key))).catch(() => Buffer.alloc(0));
    const content = file.subarray(CHECKSUM_BYTES);
    return content.length > 0 && file.readUInt32LE() === crc32(content) ? content : Buffer.alloc(0);
  }

  async writeEntry(key: string, ...parts: Buffer[]): Promise<void> {
    const checksum = Buffer.alloc(CHECKSUM_BYTES);
    checksum.writeUInt32LE(parts.reduce((value, part) => (part.length > 0 ? crc32(part, value) : value), 0));
    const temporaryPath = join(this.#path, generateId('temporary', 16));
    try {
      await mkdir(this.#path, { recursive: true, mode: 0o700 });
      await writeFile(temporaryPath, [checksum, ...parts], { mode: 0o600 });
      await rename(temporaryPath, join(this.#path, sha256(key)));
      if (this.#prunedAt < Date.now() - DAY) await this.#deleteOldEntries();
    } catch {
      await rm(temporaryPath, { force: true }).catch(() => undefined);
    }
  }

  async #deleteOldEntries(): Promise<void> {
    this.#prunedAt = Date.now();
    for (const name of await readdir(this.#path)) {
      const path = join(this.#path, name);
      if ((await stat(path)).mtimeMs < this.#prunedAt - RETENTION_MS) await rm(path);
    }
  }
}
