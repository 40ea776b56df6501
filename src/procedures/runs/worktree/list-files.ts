import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Observation } from '../../../contract/journal.ts';
import { createVerificationError } from '../../../contract/verification-error.ts';
import type { RepoLayout } from '../../../git/layout.ts';
import { splitInBatches } from '../../../git/path-encoding.ts';
import type { Repository } from '../../../git/repository.ts';
import type { CacheDirectory } from '../../../fs/cache-directory.ts';
import { hashIndexStamps } from './git-stamps.ts';

const MAX_FILES_WITHOUT_GIT = 50_000;
const BATCH_LENGTH = 500;

/** A repository that is opened for one snapshot. */
export interface OpenRepository extends Repository {
  layout: RepoLayout;
  /** The paths to watch for ref changes. */
  observations: Observation[];
  /** The same repository, with the user's global config, which may name an ignore file. */
  withUserConfig: Repository;
}

/** A snapshot's tree hash and change both need this search of every directory. */
const untrackedListings = new WeakMap<Repository, Promise<Buffer>>();

const readUntrackedListing = (repository: OpenRepository): Promise<Buffer> =>
  untrackedListings.getOrInsertComputed(repository, () =>
    repository.withUserConfig.readGitOutput(['ls-files', '-z', '--others', '--exclude-standard']),
  );

/** The listing is cached after the digest of the index that it came from. */
async function readTrackedListing(repository: OpenRepository, cacheDirectory: CacheDirectory): Promise<Buffer> {
  const key = `tracked ${repository.directory}`;
  const digest = await hashIndexStamps(repository.layout);
  const entry = await cacheDirectory.readEntry(key);
  if (digest && entry.toString('latin1', 0, digest.length) === digest) return entry.subarray(digest.length);
  const listing = await repository.readGitOutput(['ls-files', '-z']);
  if (digest) await cacheDirectory.writeEntry(key, Buffer.from(digest), listing);
  return listing;
}

/** Lists, in batches, the untracked files that are not ignored. */
export async function* listUntrackedFiles(repository: OpenRepository): AsyncGenerator<string[]> {
  for (const names of splitInBatches(await readUntrackedListing(repository)))
    yield names.map((name) => name.replace(/\/$/, ''));
}

/** Lists, in batches, tracked files and untracked files that are not ignored. */
export async function* listGitFiles(
  repository: OpenRepository,
  cacheDirectory: CacheDirectory,
): AsyncGenerator<string[]> {
  // Git searches for untracked files while the caller reads the tracked ones. An error is thrown by the last line.
  readUntrackedListing(repository).catch(() => undefined);
  yield* splitInBatches(await readTrackedListing(repository, cacheDirectory));
  yield* listUntrackedFiles(repository);
}

/** Lists, in batches, the files of a directory that is not a repository. */
export async function* listFilesRecursively(root: string): AsyncGenerator<string[]> {
  const pendingDirectories = [''];
  let fileCount = 0;
  for (const directory of pendingDirectories) {
    const names: string[] = [];
    for (const entry of await readdir(join(root, directory), { withFileTypes: true })) {
      if (entry.name === 'node_modules' || entry.name === '.git') continue;
      (entry.isDirectory() ? pendingDirectories : names).push(join(directory, entry.name));
    }
    fileCount += names.length;
    if (fileCount > MAX_FILES_WITHOUT_GIT)
      throw createVerificationError(
        `${root} has more than 50,000 files. Make it a git repository, so that its ignore rules apply.`,
      );
    while (names.length > 0) yield names.splice(0, BATCH_LENGTH);
  }
}
