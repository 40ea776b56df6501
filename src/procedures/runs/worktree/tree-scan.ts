// Reads the stamp of every file in a worktree. Git's index cannot replace this: its flags and settings can hide an edit.
import { createHash } from 'node:crypto';
import { dirname, relative } from 'node:path';
import { isInside } from '../../../core/paths.ts';
import { TimeSlice } from '../../../core/time-slice.ts';
import { isRacy, lstatIfExists } from '../../../fs/file-stamp.ts';
import { encodePath } from '../../../git/path-encoding.ts';
import { isForbidden } from '../../../host/path-grants.ts';

/** A stamp's fields are the mode, ctime, mtime, size and inode. */
export const STAMP_LENGTH = 5;

/** A name's stamp starts at its index times `STAMP_LENGTH`. That of a missing file or a directory is all zeros. */
interface FileBatch {
  names: string[];
  stamps: Float64Array;
}

/** A listed directory: a repository inside the worktree, or else one whose content is not read. */
export type NestedTree = { scan: TreeScan; refsDigest: string | undefined } | 'opaque';

export interface TreeScan {
  root: string;
  startedAt: number;
  batches: FileBatch[];
  nestedTrees: Map<string, NestedTree>;
  /** Equal digests mean equal content. Undefined if a file was written too recently to guarantee that. */
  digest: string | undefined;
}

interface ScanOptions {
  nameBatches: AsyncIterable<string[]>;
  excludedPaths: string[];
  /** Returns undefined to omit the directory. */
  scanDirectory: (path: string) => Promise<NestedTree | undefined>;
}

export async function scanTree(
  root: string,
  { nameBatches, excludedPaths, scanDirectory }: ScanOptions,
): Promise<TreeScan> {
  const excludedNames = excludedPaths.filter((path) => isInside(path, root)).map((path) => relative(root, path));
  const scan: TreeScan = { root, startedAt: Date.now(), batches: [], nestedTrees: new Map(), digest: undefined };
  const digest = createHash('sha256').update(`${root}\0`);
  const slice = new TimeSlice();
  let isCacheable = true;
  for await (const listedNames of nameBatches) {
    const names =
      excludedNames.length > 0 ? listedNames.filter((name) => !isForbidden(name, excludedNames)) : listedNames;
    const { stamps, directoryNames, hasRacyFile } = readStamps(root, names);
    scan.batches.push({ names, stamps });
    digest.update(encodePath(`${names.length}\0${names.join('\0')}\0`)).update(stamps);
    if (hasRacyFile) isCacheable = false;
    for (const name of directoryNames) {
      const tree = await scanDirectory(`${root}/${name}`);
      if (!tree) continue;
      scan.nestedTrees.set(name, tree);
      const digests = tree === 'opaque' ? [] : [tree.scan.digest, tree.refsDigest];
      if (digests.includes(undefined)) isCacheable = false;
      digest.update(`${name}\0${digests.join()}\0`);
    }
    if (slice.isExpired) await slice.renew();
  }
  return { ...scan, digest: isCacheable ? digest.digest('hex') : undefined };
}

function readStamps(root: string, names: string[]) {
  const stamps = new Float64Array(names.length * STAMP_LENGTH);
  const directoryNames: string[] = [];
  const readAt = Date.now();
  let hasRacyFile = false;
  names.forEach((name, index) => {
    const stats = lstatIfExists(encodePath(`${root}/${name}`));
    if (stats?.isDirectory()) directoryNames.push(name);
    else if (stats) {
      const offset = index * STAMP_LENGTH;
      stamps[offset] = stats.mode;
      stamps[offset + 1] = stats.ctimeMs;
      stamps[offset + 2] = stats.mtimeMs;
      stamps[offset + 3] = stats.size;
      stamps[offset + 4] = stats.ino;
      hasRacyFile ||= isRacy(stats.ctimeMs, readAt);
    }
  });
  return { stamps, directoryNames, hasRacyFile };
}

/**
 * Whether no directory has gained or lost an entry since `scan` started. Otherwise what was read after the scan may be
 * about other files, such as those of a directory that was renamed and then restored, which changes no file's stamp.
 */
export async function hasStableDirectories({ root, startedAt, batches, nestedTrees }: TreeScan): Promise<boolean> {
  const checkedNames = new Set<string>();
  const slice = new TimeSlice();
  for (const { names } of batches) {
    for (const name of names)
      for (let parent = dirname(name); !checkedNames.has(parent); parent = dirname(parent)) {
        checkedNames.add(parent);
        const stats = lstatIfExists(encodePath(`${root}/${parent}`));
        if (stats && isRacy(stats.ctimeMs, startedAt)) return false;
      }
    if (slice.isExpired) await slice.renew();
  }
  for (const tree of nestedTrees.values())
    if (tree !== 'opaque' && !(await hasStableDirectories(tree.scan))) return false;
  return true;
}
