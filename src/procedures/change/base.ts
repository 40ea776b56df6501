// A change is measured from the commit at which it left the branch that it will be merged into.
import { matchesGlob } from 'node:path';
import { Refusal } from '../../contract/refusal.ts';
import type { RunBase } from '../../contract/run.ts';
import { deduplicateValues } from '../../core/collections.ts';
import { SECOND } from '../../core/duration.ts';
import { toJson } from '../../core/json.ts';
import type { Repository } from '../../git/repository.ts';

const REMOTE_TARGET_PATTERNS = ['HEAD', 'main', 'master'].map((name) => `refs/remotes/*/${name}`);
const LOCAL_TARGETS = ['main', 'master', 'trunk', 'develop'].map((name) => `refs/heads/${name}`);

/** Matches the reflog entry of an action that created a commit, and captures the commit and the time. */
const CREATION_ENTRY_PATTERN =
  /^(\w+) HEAD@\{(\d+)\} (?:commit|cherry-pick|revert|am|[^:\n]*\((?:pick|continue|squash|fixup|reword|edit)\))/gm;
const MAX_REFLOG_ENTRIES = 5000;

/** Lists the refs of the branch `name`, or of the default branch. Local refs count only if no remote has the branch. */
async function listTargetRefs(repository: Repository, name: string | undefined): Promise<string[]> {
  const patterns = name === undefined ? [...REMOTE_TARGET_PATTERNS, ...LOCAL_TARGETS] : ['refs/remotes', 'refs/heads'];
  const refs = ((await repository.runGit('for-each-ref', '--format=%(refname)', ...patterns)) ?? '').split('\n');
  const remoteRefs = refs.filter((ref) =>
    name === undefined
      ? REMOTE_TARGET_PATTERNS.some((pattern) => matchesGlob(ref, pattern))
      : ref === `refs/remotes/${name}` || /^refs\/remotes\/[^/]+\/(.+)/.exec(ref)?.[1] === name,
  );
  if (remoteRefs.length > 0) return remoteRefs;
  const localRef = (name === undefined ? LOCAL_TARGETS : [`refs/heads/${name}`]).find((ref) => refs.includes(ref));
  return localRef ? [localRef] : [];
}

/** With several `refs`, as in a fork, returns the newest of their merge bases with `head`. */
async function findMergeBase(repository: Repository, head: string, refs: string[]): Promise<string | undefined> {
  return refs.length === 0 ? undefined : repository.runGit('merge-base', head, ...refs);
}

async function listBranchNames(repository: Repository, refs: string[]): Promise<string[]> {
  const format = '--format=%(if)%(symref)%(then)%(symref)%(else)%(refname)%(end)';
  const targets = refs.length === 0 ? undefined : await repository.runGit('for-each-ref', format, ...refs);
  return deduplicateValues(targets?.split('\n').map((ref) => ref.replace(/^refs\/(heads|remotes\/[^/]+)\//, '')) ?? []);
}

/** Returns the base of a run that starts at `head`. `requestedBranch` replaces the default branch. */
export async function selectBase(
  repository: Repository,
  { head, branch }: { head: string; branch: string | undefined },
  requestedBranch: string | undefined,
): Promise<RunBase> {
  const refs = await listTargetRefs(repository, requestedBranch);
  const commit = await findMergeBase(repository, head, refs);
  if (requestedBranch !== undefined) {
    const isOwnBranch = refs.some((ref) => ref.replace(/^refs\/remotes\/[^/]+\//, 'refs/heads/') === branch);
    if (!commit || isOwnBranch)
      throw new Refusal(
        'invalid_params',
        `base must name another branch that shares history with HEAD, and ${toJson(requestedBranch)} does not.`,
        { field: 'base' },
      );
  }
  const defaultCommit =
    commit && requestedBranch !== undefined
      ? await findMergeBase(repository, commit, await listTargetRefs(repository, undefined))
      : undefined;
  return {
    refs,
    branchNames: await listBranchNames(repository, refs),
    commit: commit ?? head,
    ...(commit && commit !== head && { ownHead: head }),
    ...(requestedBranch !== undefined && { isRequested: true, trustedCommit: defaultCommit }),
  };
}

export const isTargetBranch = ({ branchNames }: RunBase, branch: string | undefined): boolean =>
  branchNames.some((name) => branch === `refs/heads/${name}`);

async function listCreatedCommits(repository: Repository, sinceMs: number): Promise<string[]> {
  const args = ['--date=unix', '--format=%H %gd %gs', '--no-show-signature', `--max-count=${MAX_REFLOG_ENTRIES}`];
  const reflog = (await repository.runGit('log', '--walk-reflogs', ...args, 'HEAD', '--')) ?? '';
  return [...reflog.matchAll(CREATION_ENTRY_PATTERN)].flatMap(([, commit = '', seconds]) =>
    (Number(seconds) + 1) * SECOND > sinceMs ? commit : [],
  );
}

/**
 * Follows a rebase or a merge from the target branch. The base never moves past the run's own work, so merging or
 * pushing that to the target branch does not remove it from the change.
 */
export async function updateBase(
  repository: Repository,
  storedBase: RunBase,
  { head, branch }: { head: string; branch: string | undefined },
  startedAt: number,
): Promise<RunBase> {
  const base = { ...storedBase };
  const commit = branch && base.refs.includes(branch) ? undefined : await findMergeBase(repository, head, base.refs);
  if (!commit) return base;
  if (commit !== base.commit) {
    const passedCommits = new Set(
      (await repository.runGit('rev-list', `${base.commit}..${commit}`, '--'))?.split('\n'),
    );
    if (passedCommits.has(base.ownHead ?? '')) return base;
    const passesCreatedCommit = (await listCreatedCommits(repository, startedAt)).some((created) =>
      passedCommits.has(created),
    );
    if (passesCreatedCommit && (commit === head || isTargetBranch(base, branch))) return base;
    // This worktree has committed other work to the target branch, beside the run's own branch.
    if (passesCreatedCommit) base.trustedCommit ??= base.commit;
  }
  return { ...base, commit, ...(commit !== head && { ownHead: head }) };
}

export const describeTarget = ({ refs }: RunBase): string | undefined =>
  (refs.find((ref) => !ref.endsWith('/HEAD')) ?? refs[0])?.replace(/^refs\/\w+\//, '');
