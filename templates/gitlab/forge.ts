import { cacheByRevision, type RepoClient } from '../forge/client.ts';
import type { Forge } from '../forge/forge.ts';
import { formatRepoFlag, GITLAB_API } from './api.ts';
import { createMergeRequest, toPullSummary, type MergeRequest } from './merge-requests.ts';
import { fetchLatestPipelines, fetchPipelineReport } from './pipelines.ts';

const isFromFork = (request: MergeRequest): boolean => request.source_project_id !== request.target_project_id;

/** Lists the merge requests from `branch` of `sourcePath`, which is a project's full path or its namespace. */
async function listRequestsByBranch(repo: RepoClient, branch: string, sourcePath: string): Promise<MergeRequest[]> {
  // Many forks can use one branch name, so GitLab must filter by the source for the first page to suffice.
  // The reply is filtered too, because a server ignores a parameter that it does not know.
  const listRequests = async (filter: string): Promise<MergeRequest[]> =>
    (await repo.fetchOptional<MergeRequest[]>(
      `/merge_requests?source_branch=${encodeURIComponent(branch)}${filter}&per_page=100`,
    )) ?? [];
  const path = sourcePath.toLowerCase();
  const isFork = !`${repo.name.toLowerCase()}/`.startsWith(`${path}/`);
  const projectPath = isFork ? path : repo.name;
  const options = { repo: projectPath, absentStatuses: [401, 403, 404], cache: cacheByRevision(projectPath) };
  const source = GITLAB_API.repoPattern.test(projectPath) && (await repo.fetchOptional<{ id: number }>('', options));
  if (source)
    return (await listRequests(`&source_project_id=${source.id}`)).filter(
      (request) => request.source_project_id === source.id,
    );
  // A fork that the token cannot read is identified by its personal namespace.
  const requests = await listRequests(isFork ? `&author_username=${encodeURIComponent(path.split('/')[0] ?? '')}` : '');
  return requests.filter((request) => isFromFork(request) === isFork);
}

export function createGitlabForge(repo: RepoClient): Forge {
  return {
    repo,
    pullNoun: 'merge request',
    pullSigil: '!',
    createPullCommand: `glab mr create ${formatRepoFlag(repo, repo.name)}`,
    resolveRef: async (ref, fork) =>
      (await repo.fetchOptional<{ id: string }>(`/repository/commits/${encodeURIComponent(ref)}`, { repo: fork }))?.id,
    fetchCiReport: async (sha, ref, ownPipelineId) =>
      fetchPipelineReport(repo, await fetchLatestPipelines(repo, sha), { ref }, ownPipelineId),
    async fetchPull(number) {
      const request = await repo.fetchOptional<MergeRequest>(`/merge_requests/${number}`);
      return request && createMergeRequest(repo, request);
    },
    async listPullsByCommit(sha) {
      const path = `/repository/commits/${sha}/merge_requests`;
      return (await repo.fetchList<MergeRequest>(path, { absentStatuses: [404] })).map(toPullSummary);
    },
    async listPullsByBranch(branch, sourcePath) {
      const requests = await listRequestsByBranch(repo, branch, sourcePath ?? repo.name);
      return requests.map((request) => ({
        ...toPullSummary(request),
        fork: isFromFork(request) ? sourcePath : undefined,
      }));
    },
  };
}
