import type { Stats } from 'node:fs';
import { LRUCache } from 'lru-cache';
import { formatStamp, isRacy } from '../../../fs/file-stamp.ts';

/** Hashes file contents, rereading only the files whose stamp has changed. */
export class FileHashCache {
  readonly #hashContent: (path: string) => Promise<string>;
  readonly #cache = new LRUCache<string, { stamp: string; hash: string }>({
    maxSize: 250_000,
    sizeCalculation: () => 1,
  });

  constructor(hashContent: (path: string) => Promise<string>) {
    this.#hashContent = hashContent;
  }

  /** A file that cannot be opened gets a value that changes with every write. */
  async hashFile(path: string, stats: Stats): Promise<string> {
    const stamp = formatStamp(stats);
    const cached = this.#cache.get(path);
    if (cached?.stamp === stamp) return cached.hash;
    const isCacheable = !isRacy(stats.ctimeMs, Date.now());
    const hash = await this.#hashContent(path).catch(() => stamp);
    if (isCacheable) this.#cache.set(path, { stamp, hash });
    return hash;
  }
}
