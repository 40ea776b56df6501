import type { RunContext } from '../../../contract/run.ts';
import { resolveRemoteHost } from '../../../forges/remote-sites.ts';
import { buildPushedCheckArgs, listRemotes, selectBaseRemote, type Remote } from '../../../git/remotes.ts';
import { isAncestor, resolveCommit, type Repository } from '../../../git/repository.ts';
import { isTargetBranch } from '../../change/base.ts';

export interface HeadSnapshot {
  /** The commit that `git.head` resolves to. */
  head?: string | undefined;
  branch?: string | undefined;
  isPushed?: boolean;
  remote?: Remote | undefined;
  /** True if the run's branch is not checked out, so the working files do not reflect that branch. */
  isOtherBranch?: boolean;
}

/** `includesRemote` adds `isPushed` and `remote`, which take three more git processes. */
export async function readHeadSnapshot(
  repository: Repository,
  followed: RunContext['followed'],
  includesRemote: boolean,
): Promise<HeadSnapshot> {
  const [branch, checkedOutHead, remotes] = await Promise.all([
    repository.runGit('symbolic-ref', '--quiet', 'HEAD'),
    resolveCommit(repository, 'HEAD'),
    includesRemote ? listRemotes((...args) => repository.runGit(...args)) : undefined,
  ]);
  const isOtherBranch = Boolean(followed?.branch) && branch !== followed?.branch;
  const head = isOtherBranch
    ? ((await resolveCommit(repository, followed?.branch ?? '')) ?? followed?.head)
    : checkedOutHead;
  const snapshot = { head, branch: isOtherBranch ? (followed?.branch ?? undefined) : branch, isOtherBranch };
  if (!remotes) return snapshot;
  // A merged branch may have been deleted locally and remotely, but its last commit was pushed.
  const isPushed =
    (isOtherBranch && head === followed?.head) ||
    Boolean(head && (await repository.runGit(...buildPushedCheckArgs(head))));
  const remote = selectBaseRemote(remotes);
  return { ...snapshot, isPushed, remote: remote && { ...remote, host: await resolveRemoteHost(remote.host) } };
}

/** A visit to the target branch, before the run's own branch is merged into it, says nothing about the run's files. */
export async function readRunHead(
  repository: Repository,
  context: RunContext | undefined,
  includesRemote: boolean,
): Promise<HeadSnapshot> {
  const { followed, base } = context ?? {};
  const snapshot = await readHeadSnapshot(repository, followed, includesRemote);
  if (followed || !base?.ownBranch || !snapshot.head || !isTargetBranch(base, snapshot.branch)) return snapshot;
  const head = await resolveCommit(repository, base.ownBranch);
  if (!head || (await isAncestor(repository, head, snapshot.head))) return snapshot;
  return readHeadSnapshot(repository, { branch: base.ownBranch, head }, includesRemote);
}
