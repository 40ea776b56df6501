import type { Forge, Pull, PullSummary } from './forge.ts';

/** The maximum delay before a forge reports a pushed commit as the head. */
export const PUSH_LAG_MS = 180_000;

export const describeClosure = ({ state }: Pull): string =>
  state === 'merged' ? 'was merged' : 'was closed without merging';
export const isCommitId = (ref: string): boolean => /^([0-9a-f]{40}|[0-9a-f]{64})$/.test(ref);
export const formatPullName = ({ repo, pullSigil }: Forge, number: number): string => repo.name + pullSigil + number;
export const stripOwnerPrefix = (branch: string): string => branch.slice(branch.indexOf(':') + 1);

const selectPullNumber = (pulls: PullSummary[]): number | undefined =>
  (pulls.find(({ state }) => state === 'open') ?? pulls[0])?.number;

const getOwnerPrefix = (branch: string): string | undefined => /^([^:]*):/.exec(branch)?.[1];

/**
 * With `qualifiedBranch`, ignores a pull request from another branch that has the same commit. A fork's branch is
 * looked up by name, because GitHub does not list a pull request by a commit that is only in a fork.
 */
export async function findPullByHead(forge: Forge, sha: string, qualifiedBranch = ''): Promise<number | undefined> {
  const branch = stripOwnerPrefix(qualifiedBranch) || undefined;
  const owner = getOwnerPrefix(qualifiedBranch);
  const pulls = await (branch && owner ? forge.listPullsByBranch(branch, owner) : forge.listPullsByCommit(sha));
  return selectPullNumber(pulls.filter((pull) => pull.sha === sha && (branch ?? pull.branch) === pull.branch));
}

/** `qualifiedBranch` is `BRANCH` or `OWNER:BRANCH`. `head` is the commit that the caller has pushed, or ''. */
export async function findPullByBranch(
  forge: Forge,
  qualifiedBranch: string,
  head: string,
): Promise<number | undefined> {
  const branch = stripOwnerPrefix(qualifiedBranch);
  const pulls = await forge.listPullsByBranch(branch, getOwnerPrefix(qualifiedBranch));
  if (pulls.length === 0 || pulls.some(({ state }) => state === 'open')) return selectPullNumber(pulls);
  // A branch name can be reused, so a closed pull request must match the branch's tip if the branch still exists.
  const fork = pulls.find((pull) => pull.fork)?.fork;
  const tip = pulls.some(({ sha }) => sha === head) ? head : await forge.resolveRef(branch, fork);
  // The branch may still exist in a fork that cannot be read.
  if (!tip && fork && !(await forge.repo.fetchOptional('', { repo: fork }))) return undefined;
  return selectPullNumber(pulls.filter(({ sha }) => sha === (tip ?? sha)));
}

/** Returns `head`, or '' if `pull` belongs to a branch other than `branch`, which is `BRANCH` or `OWNER:BRANCH`. */
export async function resolveExpectedHead(
  forge: Forge,
  { head, branch }: { head: string; branch: string },
  pull: Pull | null,
): Promise<string> {
  if (!head || !branch || pull?.branch === undefined) return head;
  if (pull.branch !== stripOwnerPrefix(branch)) return '';
  const owner = getOwnerPrefix(branch);
  if (!owner || pull.sha === head) return head;
  // A fork's branch can have the same name, such as main.
  const pulls = await forge.listPullsByBranch(pull.branch, owner);
  return pulls.some(({ number }) => number === pull.number) ? head : '';
}

/** Names `baseBranch` only if it is safe to paste into a shell. */
export const formatRebaseCommand = (baseBranch: string): string =>
  `rebase onto ${/^[\w./-]{1,80}$/.test(baseBranch) ? baseBranch : 'the base branch'}, resolve the conflict and push`;
