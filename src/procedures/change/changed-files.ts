import { readlinkSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { createVerificationError } from '../../contract/verification-error.ts';
import { TimeSlice } from '../../core/time-slice.ts';
import { lstatIfExists } from '../../fs/file-stamp.ts';
import { getObjectFormat, hashBlob, type ObjectFormat } from '../../git/blobs.ts';
import { encodePath, splitInBatches, splitNulTerminated } from '../../git/path-encoding.ts';
import type { Repository } from '../../git/repository.ts';

export const SYMLINK_MODE = '120000';
export const SUBMODULE_MODE = '160000';
const ABSENT_MODE = '000000';

/** One side of a changed file. */
export interface FileVersion {
  mode: string;
  /** The git object id. */
  id: string;
  /** The content is in the working directory, and may not be in the repository. */
  isOnDisk?: boolean;
}

/** A path that differs from the base. `before` is missing for an added file, and `after` for a deleted one. */
export interface ChangedFile {
  path: string;
  before?: FileVersion | undefined;
  after?: FileVersion | undefined;
}

/** What `listWorktreeChanges` needs besides git. */
export interface WorktreeFiles {
  listUntracked(): AsyncIterable<string[]>;
  /** True for a path that must not be opened. */
  isExcluded(path: string): boolean;
  hashFile(format: ObjectFormat, path: string, stats: Stats): Promise<string>;
}

/** A repository's own values of these settings can hide an edit that keeps a file's size and mtime. */
const STRICT_STAT_ARGS = ['-c', 'core.trustctime=true', '-c', 'core.checkStat=default'];
const RAW_DIFF_FLAGS = ['--raw', '-z', '--no-abbrev', '--no-renames', '--ignore-submodules=dirty'];

function parseRawDiff(output: Buffer): ChangedFile[] {
  const fields = splitNulTerminated(output);
  const toVersion = (mode = ABSENT_MODE, id = ''): FileVersion | undefined =>
    mode === ABSENT_MODE ? undefined : { mode, id };
  return Array.from({ length: fields.length / 2 }, (_, index) => {
    const [beforeMode, afterMode, beforeId, afterId] = fields[2 * index]?.slice(1).split(' ') ?? [];
    const path = fields[2 * index + 1] ?? '';
    return { path, before: toVersion(beforeMode, beforeId), after: toVersion(afterMode, afterId) };
  });
}

const sortByPath = (files: ChangedFile[]): ChangedFile[] => files.toSorted((a, b) => (a.path < b.path ? -1 : 1));

export async function listCommittedChanges(repository: Repository, base: string, head: string): Promise<ChangedFile[]> {
  if (base === head) return [];
  return sortByPath(
    parseRawDiff(await repository.readGitOutput(['diff-tree', '-r', ...RAW_DIFF_FLAGS, base, head, '--'])),
  );
}

/** Git runs a file's clean filter to compare a recently written file, so each configured filter is turned off. */
async function buildFilterOverrides(repository: Repository): Promise<string[]> {
  const keys = (await repository.runGit('config', '--name-only', '--get-regexp', '^filter\\.'))?.split('\n') ?? [];
  if (keys.some((key) => key.includes('=')))
    throw createVerificationError(`Heed cannot read ${repository.directory}, because a filter's name contains "=".`);
  return keys.flatMap((key) => ['-c', `${key}=`]);
}

/** Lists the files marked assume-unchanged or skip-worktree, with their versions in the index. */
async function listUncheckedFiles(repository: Repository): Promise<Map<string, FileVersion & { isSparse: boolean }>> {
  const files = new Map<string, FileVersion & { isSparse: boolean }>();
  const slice = new TimeSlice();
  for (const entries of splitInBatches(await repository.readGitOutput(['ls-files', '-z', '-v', '--stage']))) {
    for (const entry of entries) {
      const match = /^([a-zS]) (\d+) (\w+) \d\t(.+)$/s.exec(entry);
      if (!match) continue;
      const [, tag = '', mode = '', id = '', path = ''] = match;
      files.set(path, { mode, id, isSparse: tag.toUpperCase() === 'S' });
    }
    if (slice.isExpired) await slice.renew();
  }
  return files;
}

async function readDiskVersion(
  worktreeFiles: WorktreeFiles,
  format: ObjectFormat,
  path: string,
  trackedMode: string | undefined,
): Promise<FileVersion | undefined> {
  const stats = lstatIfExists(encodePath(path));
  if (stats?.isSymbolicLink())
    return { mode: SYMLINK_MODE, id: hashBlob(format, readlinkSync(encodePath(path), 'buffer')) };
  if (!stats?.isFile()) return undefined;
  const mode = trackedMode?.startsWith('100') ? trackedMode : stats.mode & 0o100 ? '100755' : '100644';
  return { mode, id: await worktreeFiles.hashFile(format, path, stats), isOnDisk: true };
}

/** Lists the files of the working directory that differ from `base`, whether they are committed, staged or neither. */
export async function listWorktreeChanges(
  repository: Repository,
  base: string,
  worktreeFiles: WorktreeFiles,
): Promise<ChangedFile[]> {
  const [indexDiff, uncheckedFiles, untrackedBatches] = await Promise.all([
    buildFilterOverrides(repository).then((overrides) =>
      repository.readGitOutput([...overrides, ...STRICT_STAT_ARGS, 'diff-index', ...RAW_DIFF_FLAGS, base, '--']),
    ),
    listUncheckedFiles(repository),
    Array.fromAsync(worktreeFiles.listUntracked()),
  ]);
  const filesByPath = new Map(parseRawDiff(indexDiff).map((file) => [file.path, file]));
  // Git gives an id of zeros for a file that it has not hashed.
  const unhashedPaths = [...filesByPath.values()].flatMap(({ path, after }) =>
    after && after.mode !== SUBMODULE_MODE && /^0+$/.test(after.id) ? path : [],
  );
  const slice = new TimeSlice();
  for (const path of Iterator.concat(unhashedPaths, uncheckedFiles.keys(), ...untrackedBatches)) {
    if (slice.isExpired) await slice.renew();
    const absolutePath = join(repository.directory, path);
    const indexed = uncheckedFiles.get(path);
    if (worktreeFiles.isExcluded(absolutePath) || indexed?.mode === SUBMODULE_MODE) continue;
    const file = filesByPath.get(path);
    const before = file ? file.before : indexed && { mode: indexed.mode, id: indexed.id };
    const after = await readDiskVersion(worktreeFiles, getObjectFormat(base), absolutePath, file?.after?.mode);
    if (after || !indexed?.isSparse) filesByPath.set(path, { path, before, after });
  }
  return sortByPath(
    [...filesByPath.values()].filter(({ before, after }) => before?.id !== after?.id || before?.mode !== after?.mode),
  );
}
