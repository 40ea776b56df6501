import { cacheByRevision, type RepoClient } from '../forge/client.ts';
import type { CiReport, Forge, PullSummary } from '../forge/forge.ts';
import { encodeRefPath, formatRepoFlag } from './api.ts';
import { fetchBranchRules, NO_RULES, type BranchRules } from './branch-rules.ts';
import { fetchCiReport, fetchWorkflowRuns } from './ci-report.ts';
import { createPull, toPullSummary, type PullRequest } from './pulls.ts';

const NO_BRANCH_CAVEAT = 'No branch or pull request is known for this commit, so no branch rules were applied.';

const getOwner = (fullName: string): string => fullName.toLowerCase().split('/')[0] ?? '';

export function createGithubForge(repo: RepoClient): Forge {
  const fetchPullsByCommit = async (sha: string): Promise<PullRequest[]> =>
    (await repo.fetchOptional<PullRequest[]>(`/commits/${sha}/pulls`, { absentStatuses: [404, 409, 422] })) ?? [];

  async function fetchRulesForPush(pulls: PullRequest[], ref: string | undefined): Promise<BranchRules> {
    // A merged pull request has already met the rules, whose checks may run only on pull requests.
    if (pulls.some(({ merged_at, base }) => merged_at && base.ref === (ref ?? base.ref))) return NO_RULES;
    return ref === undefined ? { ...NO_RULES, caveats: [NO_BRANCH_CAVEAT] } : fetchBranchRules(repo, ref, true);
  }

  /** A commit of an open pull request is not its head after a later push, or until GitHub has processed its own. */
  async function fetchCommitReport(sha: string, ref: string | undefined, ownRunId: string): Promise<CiReport | null> {
    const pulls = await fetchPullsByCommit(sha);
    const openPull = pulls.find(({ state, head }) => state === 'open' && head.ref === (ref ?? head.ref));
    const pendingRules = openPull ? fetchBranchRules(repo, openPull.base.ref) : fetchRulesForPush(pulls, ref);
    const report = await fetchCiReport(repo, { sha, ref, ownRunId }, pendingRules);
    return report && { ...report, isDraft: openPull?.draft };
  }

  /** GitHub redirects the former name of a transferred repository, but its `head` filter has only the present owner. */
  async function fetchPullsByBranch(branch: string, owner: string): Promise<PullRequest[]> {
    const path = `/pulls?state=all&head=${encodeURIComponent(`${owner}:${branch}`)}`;
    const pulls = (await repo.fetchOptional<PullRequest[]>(path)) ?? [];
    if (pulls.length > 0 || owner.toLowerCase() !== getOwner(repo.name)) return pulls;
    const repository = await repo.fetchOptional<{ full_name: string }>('', { cache: cacheByRevision(repo.name) });
    const presentOwner = getOwner(repository?.full_name ?? repo.name);
    return presentOwner === getOwner(repo.name) ? [] : fetchPullsByBranch(branch, presentOwner);
  }

  const listPullsByBranch = async (branch: string, owner = getOwner(repo.name)) =>
    (await fetchPullsByBranch(branch, owner)).map((pull) => {
      const headRepo = pull.head.repo?.full_name;
      return { ...toPullSummary(pull), fork: headRepo === pull.base.repo.full_name ? undefined : headRepo };
    });

  /** GitHub lists no pull request for a commit that is only in a fork, but a workflow run names the fork's branch. */
  async function listPullsByCommit(sha: string): Promise<PullSummary[]> {
    const pulls = await fetchPullsByCommit(sha);
    if (pulls.length > 0) return pulls.map(toPullSummary);
    const run = (await fetchWorkflowRuns(repo, sha))?.find(({ event }) => event.startsWith('pull_request'));
    if (!run?.head_branch || !run.head_repository) return [];
    return listPullsByBranch(run.head_branch, getOwner(run.head_repository.full_name));
  }

  return {
    repo,
    pullNoun: 'pull request',
    pullSigil: '#',
    createPullCommand: `gh pr create ${formatRepoFlag(repo)}`,
    async resolveRef(ref, fork) {
      const path = `/commits/${encodeRefPath(ref)}?per_page=1`;
      return (await repo.fetchOptional<{ sha: string }>(path, { repo: fork, absentStatuses: [404, 422] }))?.sha;
    },
    fetchCiReport: fetchCommitReport,
    async fetchPull(number) {
      const pull = await repo.fetchOptional<PullRequest>(`/pulls/${number}`);
      return pull && createPull(repo, pull);
    },
    listPullsByCommit,
    listPullsByBranch,
  };
}
