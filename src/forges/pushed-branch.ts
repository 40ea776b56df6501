import { parseRemoteUrl, selectBaseRemote, type Remote } from '../git/remotes.ts';
import type { GitQuery } from '../git/user-git.ts';

/** The current branch as its forge names it. */
export interface PushedBranch {
  name: string;
  /** The repository that it is pushed to. */
  repo: string;
  /** The remote ref that the branch is set to merge. */
  mergeRef: string;
  /** The repository that has `mergeRef`. */
  mergeRepo: string | undefined;
  /** Its remote is a URL, as after `gh pr checkout` of a fork's branch, so git keeps no record of pushes. */
  isUntracked: boolean;
  /** The commit of its remote-tracking branch. */
  remoteTip: string | undefined;
}

/** Returns the local branch name, or the upstream's name if the last push was like `git push -u origin local:other`. */
async function getRemoteBranchName(git: GitQuery, remote: string, ref: string): Promise<string> {
  const [name, trackingPrefix] = [ref.replace('refs/heads/', ''), `refs/remotes/${remote}/`];
  const resolveCommit = (refName: string) => git('rev-parse', '--verify', '--quiet', refName);
  const getLastReflogSubject = async (refName: string) => (await git('reflog', '-1', '--format=%gs', refName)) ?? '';
  if (await resolveCommit(trackingPrefix + name)) return name;
  const upstream = await git('for-each-ref', '--format=%(upstream)', ref);
  if (!upstream?.startsWith(trackingPrefix) || (await resolveCommit(upstream)) !== (await resolveCommit(ref)))
    return name;
  // The commits are also equal after a pull or a branch creation, so check the reflogs.
  const wasPushed =
    (await getLastReflogSubject(upstream)) === 'update by push' &&
    !/^(branch|pull|merge|reset)\b/.test(await getLastReflogSubject(ref));
  return wasPushed ? upstream.slice(trackingPrefix.length) : name;
}

/** Finds the remote as `git push` does. Returns undefined for a detached HEAD. */
export async function getPushedBranch(git: GitQuery, remotes: Map<string, Remote>): Promise<PushedBranch | undefined> {
  const ref = await git('symbolic-ref', '--quiet', 'HEAD');
  if (!ref) return undefined;
  const section = `branch.${ref.replace('refs/heads/', '')}`;
  const [pushRemote, defaultRemote, fetchRemote, mergeRef = '', pushMode = ''] = await Promise.all(
    [`${section}.pushRemote`, 'remote.pushDefault', `${section}.remote`, `${section}.merge`, 'push.default'].map(
      (key) => git('config', '--get', key),
    ),
  );
  const remote = pushRemote ?? defaultRemote ?? fetchRemote ?? 'origin';
  const urlRemote = remotes.has(remote) ? undefined : parseRemoteUrl(remote);
  const repo = (remotes.get(remote) ?? urlRemote ?? selectBaseRemote(remotes))?.repo;
  if (!repo) return undefined;
  const pushesToMergeRef = remote === fetchRemote && (urlRemote || ['upstream', 'tracking'].includes(pushMode));
  const name =
    pushesToMergeRef && mergeRef.startsWith('refs/heads/')
      ? mergeRef.replace('refs/heads/', '')
      : await getRemoteBranchName(git, remote, ref);
  const remoteTip = await git('rev-parse', '--verify', '--quiet', `refs/remotes/${remote}/${name}`);
  const mergeRepo = fetchRemote && (remotes.get(fetchRemote) ?? parseRemoteUrl(fetchRemote))?.repo;
  return { name, repo, mergeRef, mergeRepo, isUntracked: urlRemote !== undefined, remoteTip };
}
