import { createHash } from 'node:crypto';
import { constants, readlinkSync } from 'node:fs';
import { skipIfFileMissing } from '../../../core/errors.ts';
import { TimeSlice } from '../../../core/time-slice.ts';
import { hashOpenFile } from '../../../fs/file-chunks.ts';
import { isRacy } from '../../../fs/file-stamp.ts';
import { openRegularFile } from '../../../fs/safe-open.ts';
import { encodePath } from '../../../git/path-encoding.ts';
import type { CacheDirectory } from '../../../fs/cache-directory.ts';
import { HashIndex } from './hash-index.ts';
import { STAMP_LENGTH, type TreeScan } from './tree-scan.ts';

interface TreeEntry {
  name: string;
  /** The stamps of the entry's batch. */
  stamps: Float64Array;
  offset: number;
}

/** Sorted by name. Git lists a conflicted file once for each side, so a name can repeat. */
async function listEntries({ batches }: TreeScan, slice: TimeSlice): Promise<TreeEntry[]> {
  const entries: TreeEntry[] = [];
  for (const { names, stamps } of batches) {
    names.forEach((name, index) => entries.push({ name, stamps, offset: index * STAMP_LENGTH }));
    if (slice.isExpired) await slice.renew();
  }
  return entries.toSorted((a, b) => (a.name < b.name ? -1 : 1));
}

/** `isCacheable` is false unless the hash is of the file that has `stamp`. */
async function hashContent(path: string, stamp: Float64Array): Promise<{ hash: string; isCacheable: boolean }> {
  const [, ctimeMs = 0, , size = 0, inode] = stamp;
  const readAt = Date.now();
  try {
    using file = openRegularFile(path);
    const { stats } = file;
    const hash = await hashOpenFile(file.fd, stats.size);
    return { hash, isCacheable: stats.ino === inode && stats.ctimeMs === ctimeMs && !isRacy(ctimeMs, readAt) };
  } catch {
    // A file that cannot be opened gets a value that changes with every write.
    return { hash: `${inode} ${size} ${ctimeMs}`, isCacheable: false };
  }
}

/** Hashes the names, content and executable bits of the scanned files. Reads only those that the index lacks. */
export async function hashTree(scan: TreeScan, cacheDirectory: CacheDirectory): Promise<string> {
  const slice = new TimeSlice();
  const entries = await listEntries(scan, slice);
  const index = await HashIndex.load(cacheDirectory, scan.root, entries.length);

  async function hashEntry({ name, stamps, offset }: TreeEntry): Promise<string | undefined> {
    const stamp = stamps.subarray(offset, offset + STAMP_LENGTH);
    const mode = stamp[0] ?? 0;
    const path = `${scan.root}/${name}`;
    switch (mode & constants.S_IFMT) {
      case constants.S_IFREG: {
        const indexedHash = index.find(name, stamp);
        const { hash, isCacheable } = indexedHash
          ? { hash: indexedHash, isCacheable: true }
          : await hashContent(path, stamp);
        if (isCacheable) index.add(name, stamp, hash);
        return `${hash} ${mode & constants.S_IXUSR}`;
      }
      case constants.S_IFLNK:
        return skipIfFileMissing(() => `link ${readlinkSync(encodePath(path), 'utf8')}`);
      case 0: {
        const tree = scan.nestedTrees.get(name);
        return tree === 'opaque' ? '' : tree && hashTree(tree.scan, cacheDirectory);
      }
      default:
        return 'other';
    }
  }

  const treeHash = createHash('sha256');
  let previousName: string | undefined;
  for (const entry of entries) {
    const hash = entry.name === previousName ? undefined : await hashEntry(entry);
    if (hash !== undefined) treeHash.update(`${entry.name}\0${hash}\0`);
    previousName = entry.name;
    if (slice.isExpired) await slice.renew();
  }
  await index.save();
  return treeHash.digest('hex');
}
