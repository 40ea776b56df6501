import type { ProofTies } from '../../contract/run.ts';
import { formatPaths } from './run-change.ts';
import type { Run } from './run.ts';
import { findPatchDifference } from './signed-patch.ts';
import type { WorktreeSnapshot } from './worktree/snapshot.ts';

/** Whether the run's branch, which is not checked out, has the files that were last read. */
function isBranchUnchanged({ context }: Run, { head, base, change }: WorktreeSnapshot): boolean {
  if (head === context.followed?.head) return true;
  return (
    change !== undefined && change.committed.id === context.change?.working.id && base?.commit === context.base?.commit
  );
}

/** Returns the reason why `tied` no longer matches `snapshot`, if any. */
export function findBrokenTie(run: Run, tied: ProofTies, snapshot: WorktreeSnapshot): string | undefined {
  if (tied.head && tied.head !== snapshot.head)
    return `HEAD has moved from ${tied.head.slice(0, 10)} to ${snapshot.head?.slice(0, 10) ?? 'nothing'}`;
  if (tied.tree && !(snapshot.isOtherBranch ? isBranchUnchanged(run, snapshot) : tied.tree === snapshot.treeHash))
    return 'the files have changed since the tests ran';
  // The worktree of a pushed branch may be removed while the run waits for the merge.
  if (snapshot.isOtherBranch && !snapshot.change) return undefined;
  const currentHashes = new Map(snapshot.change?.working.files.map(({ path, hash }) => [path, hash]));
  const changedTests = Object.entries(tied.tests ?? {}).filter(([path, hash]) => currentHashes.get(path) !== hash);
  if (changedTests.length > 0)
    return `the test changed after it failed: ${formatPaths(changedTests.map(([path]) => path))}`;
  return tied.patch && findPatchDifference(run, tied.patch, snapshot);
}
