import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { RunBase } from '../../../contract/run.ts';
import type { CacheDirectory } from '../../../fs/cache-directory.ts';
import { updateBase } from '../../change/base.ts';
import { getTestRules } from '../../change/patch.ts';
import type { Run } from '../run.ts';
import type { Change, ChangeReader } from './change-reader.ts';
import { hashIndexStamps, hashRefStamps } from './git-stamps.ts';
import { readHeadSnapshot, readRunHead, type HeadSnapshot } from './head-snapshot.ts';
import type { OpenRepository } from './list-files.ts';
import type { SnapshotCache } from './snapshot-cache.ts';
import { hashTree } from './tree-hash.ts';
import { hasStableDirectories, type TreeScan } from './tree-scan.ts';

/** A larger change exceeds the size of a cache entry, and serializing it would block other requests. */
const MAX_STORED_FILES = 5000;
const LOCK_TIMEOUT_MS = 2000;
const LOCK_POLL_INTERVAL_MS = 20;

/** The state that the daemon read from a run's worktree. */
export interface WorktreeSnapshot extends HeadSnapshot {
  /** A hash of the content of every file that git does not ignore. */
  treeHash?: string;
  base?: RunBase;
  change?: Change;
  /** The worktree's directory does not exist. */
  isRemoved?: boolean;
}

/** The parts of a snapshot to read. `head` includes the remote, and `change` applies only to a run with a base. */
export interface SnapshotFields {
  head?: boolean | undefined;
  files?: boolean | undefined;
  change?: boolean | undefined;
}

/** One worktree, as far as a principal may read it, and the caches for reading it. */
export interface SnapshotSource {
  directory: string;
  cache: SnapshotCache;
  cacheDirectory: CacheDirectory;
  changeReader: ChangeReader;
  openRepository: () => Promise<OpenRepository | undefined>;
  scanTree: (repository: OpenRepository | undefined) => Promise<TreeScan>;
  createExclusionFilter: (root: string) => (path: string) => boolean;
}

async function readChange(
  { cache, changeReader, createExclusionFilter }: SnapshotSource,
  repository: OpenRepository,
  run: Run,
  storedBase: RunBase,
  { head, branch, isOtherBranch }: HeadSnapshot,
  { refsDigest, scan }: { refsDigest: string | undefined; scan: TreeScan | undefined },
) {
  if (!head) return undefined;
  const base = await cache.getOrCompute('base', { digests: [refsDigest], args: [storedBase, head, branch] }, () =>
    updateBase(repository, storedBase, { head, branch }, run.row.started_at),
  );
  const rules = getTestRules(run.steps);
  const key = {
    digests: isOtherBranch ? [] : [scan?.digest, await hashIndexStamps(repository.layout)],
    args: [base.commit, base.trustedCommit, head, rules],
    canStore: async ({ working }: Change) =>
      working.files.length <= MAX_STORED_FILES && (!scan || hasStableDirectories(scan)),
  };
  const change = await cache.getOrCompute('change', key, () =>
    changeReader.readChange(
      repository,
      { base, head, rules },
      isOtherBranch ? undefined : createExclusionFilter(repository.directory),
    ),
  );
  return { base, change };
}

/** Reads the stamps of the worktree's files, and recomputes only the cached parts that depend on a changed one. */
export async function readSnapshot(
  source: SnapshotSource,
  run: Run | undefined,
  fields: SnapshotFields,
): Promise<WorktreeSnapshot> {
  const { directory, cache } = source;
  const { followed, base: storedBase } = run?.context ?? {};
  if (!existsSync(directory))
    return { head: followed?.head, isOtherBranch: followed !== undefined, isPushed: true, isRemoved: true };
  const repository = await source.openRepository();
  const refsDigest = repository && (await hashRefStamps(repository.layout));
  const readsChange = fields.change === true && storedBase !== undefined;
  const headSnapshot: HeadSnapshot =
    repository && (fields.head || readsChange)
      ? await cache.getOrCompute(
          fields.head ? 'headWithRemote' : 'head',
          { digests: [refsDigest], args: [followed, storedBase?.ownBranch, storedBase?.branchNames] },
          () => readRunHead(repository, run?.context, fields.head === true),
        )
      : {};
  const scanning =
    (fields.files || readsChange) && !headSnapshot.isOtherBranch ? source.scanTree(repository) : undefined;
  // The change needs the scan only as a cache key, so a nested repository that Heed cannot read does not prevent it.
  const scan = await (fields.files ? scanning : scanning?.catch(() => undefined));
  const [treeHash, changeSnapshot] = await Promise.all([
    fields.files &&
      scan &&
      cache.getOrCompute('treeHash', { digests: [scan.digest], canStore: () => hasStableDirectories(scan) }, () =>
        hashTree(scan, source.cacheDirectory),
      ),
    repository &&
      run &&
      readsChange &&
      readChange(source, repository, run, storedBase, headSnapshot, { refsDigest, scan }),
  ]);
  const snapshot = { ...headSnapshot, ...(treeHash && { treeHash }), ...changeSnapshot };
  if (!repository || !headSnapshot.head || headSnapshot.isOtherBranch || !(treeHash || changeSnapshot)) return snapshot;
  // `git checkout` updates the files before HEAD, and `git rebase` removes the change for a moment, so the files that
  // were read may belong to another commit.
  await waitForGitOperation(repository.layout.gitDir);
  if (refsDigest && refsDigest === (await hashRefStamps(repository.layout))) return snapshot;
  const { branch, head } = await readHeadSnapshot(repository, undefined, false);
  const isSameHead = branch === snapshot.branch && head === snapshot.head;
  return isSameHead ? snapshot : readSnapshot(source, run, fields);
}

/** The timeout is short, because a crashed git process leaves a stale `index.lock`, and a conflict stops a rebase. */
async function waitForGitOperation(gitDir: string): Promise<void> {
  const isBusy = (): boolean =>
    ['index.lock', 'rebase-merge', 'rebase-apply'].some((name) => existsSync(join(gitDir, name)));
  for (let elapsedMs = 0; elapsedMs < LOCK_TIMEOUT_MS && isBusy(); elapsedMs += LOCK_POLL_INTERVAL_MS)
    await sleep(LOCK_POLL_INTERVAL_MS);
}
