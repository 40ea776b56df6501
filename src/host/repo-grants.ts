import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { PathObservation } from '../contract/journal.ts';
import type { PathGrant } from '../contract/plan.ts';
import { deduplicateValues } from '../core/collections.ts';
import { toAbsolutePath, isInside, resolvePath } from '../core/paths.ts';
import { CallError, createDeniedError } from './call-error.ts';
import { isWithinLimits, resolveGrantedPath, type PathLimits } from './path-grants.ts';
import { readPointerFile, detectRepoLayout, type RepoLayout } from '../git/layout.ts';

const MAX_OBJECT_STORES = 16;

/** Lists `objectsDirectory` and its transitive alternates. Returns undefined if they cannot be determined. */
function listObjectStores(objectsDirectory: string): string[] | undefined {
  const stores = new Set([resolvePath(objectsDirectory).path]);
  for (const store of stores) {
    const alternatesFile = join(store, 'info', 'alternates');
    const lines = (existsSync(alternatesFile) ? readPointerFile(alternatesFile) : '')
      ?.split('\n')
      .filter((line) => line && !line.startsWith('#'));
    if (!lines || lines.some((line) => line.startsWith('"')) || stores.size + lines.length > MAX_OBJECT_STORES)
      return undefined;
    for (const line of lines) stores.add(resolvePath(toAbsolutePath(store, line)).path);
  }
  return [...stores];
}

/** Lists the resolved paths of the repository's objects and refs. Returns undefined if they cannot be determined. */
function listRepoPaths({ gitDir, commonDir }: RepoLayout): string[] | undefined {
  // `extensions.refStorage` can place the refs in any directory.
  if (/refstorage\s*=.*:\/\//i.test(readPointerFile(join(commonDir, 'config')) ?? '')) return undefined;
  const stores = listObjectStores(join(commonDir, 'objects'))?.flatMap((store) => [store, join(store, 'pack')]);
  const refs = [join(gitDir, 'HEAD'), ...['refs', 'packed-refs', 'reftable'].map((name) => join(commonDir, name))];
  return stores && [...stores, ...refs].map((repoPath) => resolvePath(repoPath).path);
}

/** Checks the grant, observes the repository's refs, and returns its git directory. */
export function resolveGrantedRepo(
  scope: PathLimits & { observe(observation: PathObservation): void },
  grants: PathGrant[] | undefined,
  repo: string,
): string {
  const { path, root, bounds, confined, watchRoot } = resolveGrantedPath(grants, scope, repo);
  if (path !== root.path) throw createDeniedError(repo);
  const layout = detectRepoLayout(path);
  if (!layout) throw new CallError('git_failed', `${repo} is not a git repository`);

  // A `.git` file can point to any directory.
  const isInBounds = (repoPath: string) =>
    isWithinLimits(scope, repoPath, confined) &&
    (confined || !bounds || bounds.some((bound) => isInside(repoPath, bound)));
  if (!listRepoPaths(layout)?.every(isInBounds)) throw createDeniedError(`the repository that ${repo} points to`);

  const { gitDir, commonDir } = layout;
  const refsWatchRoot = isInside(commonDir, watchRoot) ? watchRoot : dirname(commonDir);
  const files = [
    join(gitDir, 'HEAD'),
    join(gitDir, 'reftable'),
    join(commonDir, 'reftable'),
    join(commonDir, 'packed-refs'),
  ];
  for (const file of files) scope.observe({ kind: 'path', path: file, top: refsWatchRoot });
  for (const directory of deduplicateValues([commonDir, gitDir]))
    scope.observe({ kind: 'refs', path: join(directory, 'refs'), top: refsWatchRoot });
  return gitDir;
}
