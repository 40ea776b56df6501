import { crc32 } from 'node:zlib';
import { TimeSlice } from '../../../core/time-slice.ts';
import type { CacheDirectory } from '../../../fs/cache-directory.ts';
import { STAMP_LENGTH } from './tree-scan.ts';

// A record is a CRC-32 of a file's name, its stamp, and a SHA-256 of its content.
const NAME_BYTES = 4;
const getFieldOffset = (index: number): number => NAME_BYTES + index * Float64Array.BYTES_PER_ELEMENT;
const HASH_OFFSET = getFieldOffset(STAMP_LENGTH);
const RECORD_BYTES = HASH_OFFSET + 32;

/** Maps a file's name and stamp to its content hash. Only the entries that are passed to `add` are saved. */
export class HashIndex {
  readonly #cacheDirectory: CacheDirectory;
  readonly #key: string;
  readonly #storedRecords: Buffer;
  readonly #storedOffsets = new Map<number, number>();
  readonly #newRecords: Buffer;
  #newByteCount = 0;

  private constructor(cacheDirectory: CacheDirectory, key: string, storedRecords: Buffer, maxFileCount: number) {
    this.#cacheDirectory = cacheDirectory;
    this.#key = key;
    this.#storedRecords = storedRecords;
    this.#newRecords = Buffer.alloc(maxFileCount * RECORD_BYTES);
  }

  static async load(cacheDirectory: CacheDirectory, worktree: string, maxFileCount: number): Promise<HashIndex> {
    const key = `hashes ${worktree}`;
    const records = await cacheDirectory.readEntry(key);
    const index = new HashIndex(cacheDirectory, key, records, maxFileCount);
    const slice = new TimeSlice();
    for (let offset = 0; offset < records.length; offset += RECORD_BYTES) {
      index.#storedOffsets.set(records.readInt32LE(offset), offset);
      if (slice.isExpired) await slice.renew();
    }
    return index;
  }

  find(name: string, stamp: Float64Array): string | undefined {
    const records = this.#storedRecords;
    const offset = this.#storedOffsets.get(crc32(name) | 0);
    if (offset === undefined) return undefined;
    const isCurrent = stamp.every((field, index) => field === records.readDoubleLE(offset + getFieldOffset(index)));
    return isCurrent ? records.toString('hex', offset + HASH_OFFSET, offset + RECORD_BYTES) : undefined;
  }

  add(name: string, stamp: Float64Array, hash: string): void {
    const [records, offset] = [this.#newRecords, this.#newByteCount];
    records.writeUInt32LE(crc32(name), offset);
    stamp.forEach((field, index) => records.writeDoubleLE(field, offset + getFieldOffset(index)));
    records.write(hash, offset + HASH_OFFSET, 'hex');
    this.#newByteCount += RECORD_BYTES;
  }

  async save(): Promise<void> {
    const records = this.#newRecords.subarray(0, this.#newByteCount);
    if (!records.equals(this.#storedRecords)) await this.#cacheDirectory.writeEntry(this.#key, records);
  }
}
