// Detects a change to a repository's own files without starting git.
import { createHash } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { deduplicateValues } from '../../../core/collections.ts';
import { skipIfFileMissing } from '../../../core/errors.ts';
import { TimeSlice } from '../../../core/time-slice.ts';
import { formatStamp, isRacy, lstatIfExists } from '../../../fs/file-stamp.ts';
import { readPointerFile, type RepoLayout } from '../../../git/layout.ts';

const CONFIG_NAMES = ['config', 'config.worktree'];

/** Includes the content of directories. Undefined if a later write might not change the digest. */
async function hashStamps({ gitDir, commonDir }: RepoLayout, names: string[]): Promise<string | undefined> {
  const digest = createHash('sha256');
  const readAt = Date.now();
  const slice = new TimeSlice();
  const paths = deduplicateValues([gitDir, commonDir]).flatMap((root) => names.map((name) => join(root, name)));
  for (const path of paths) {
    const stats = lstatIfExists(path);
    if (!stats) continue;
    if (stats.isSymbolicLink() || isRacy(stats.ctimeMs, readAt)) return undefined;
    digest.update(`${path}\0${formatStamp(stats)}\0`);
    const entryNames = stats.isDirectory() ? skipIfFileMissing(() => readdirSync(path)) : undefined;
    for (const name of entryNames ?? []) paths.push(`${path}/${name}`);
    if (slice.isExpired) await slice.renew();
  }
  return digest.digest('hex');
}

const includesOtherConfig = ({ gitDir, commonDir }: RepoLayout): boolean =>
  [join(commonDir, 'config'), join(gitDir, 'config.worktree')].some((path) =>
    /\[include/i.test(readPointerFile(path) ?? ''),
  );

/** Changes when HEAD, a ref or a remote does. Undefined if that cannot be guaranteed. */
export async function hashRefStamps(layout: RepoLayout): Promise<string | undefined> {
  if (includesOtherConfig(layout)) return undefined;
  return hashStamps(layout, [...CONFIG_NAMES, 'HEAD', 'refs', 'packed-refs', 'reftable', 'shallow']);
}

/** Changes when the index does, or the settings by which git compares it with the files. */
export const hashIndexStamps = (layout: RepoLayout): Promise<string | undefined> =>
  hashStamps(layout, [...CONFIG_NAMES, 'index', 'info/attributes']);
