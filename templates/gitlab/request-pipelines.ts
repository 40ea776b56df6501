// Selects the pipelines that a merge request's CI verdict depends on.
import { cacheByRevision, type RepoClient } from '../forge/client.ts';
import type { CiReport } from '../forge/forge.ts';
import { fetchHeadSince } from './diff-versions.ts';
import type { MergeRequest } from './merge-requests.ts';
import { fetchLatestPipelines, fetchPipelineReport, type Pipeline } from './pipelines.ts';

/** A merged-results pipeline runs on a temporary merge commit, which has the head that it tests as a parent. */
async function isPipelineForHead(repo: RepoClient, pipeline: Pipeline, number: number, sha: string): Promise<boolean> {
  if (pipeline.sha === sha) return true;
  if (!/^refs\/merge-requests\/\d+\/(merge|train)$/.test(pipeline.ref)) return false;
  const commit = await repo.fetchOptional<{ parent_ids: string[] }>(`/repository/commits/${pipeline.sha}`, {
    cache: cacheByRevision(pipeline.sha),
  });
  if (commit?.parent_ids.includes(sha)) return true;
  // A merge train may squash or rebase the head first. It uses the head of the time at which it creates the pipeline.
  const isTrain = pipeline.ref.endsWith('/train');
  return isTrain && Date.parse(pipeline.created_at ?? '') > (await fetchHeadSince(repo, number, sha));
}

/** A later pipeline replaces one with its ref or source, but external CI runs none of the jobs of GitLab's own. */
const isReplacedBy = (pipeline: Pipeline, other: Pipeline): boolean =>
  other.id > pipeline.id &&
  (other.source === pipeline.source ||
    (other.ref === pipeline.ref && other.source !== 'external' && pipeline.source !== 'external'));

/**
 * Lists the pipelines that run beside `headPipeline`. Where a push starts both a branch pipeline and a merge request
 * pipeline, they have different jobs, and GitLab shows only one. A cancelled one is taken to be a duplicate.
 */
function selectSiblings(pipelines: Pipeline[], headPipeline: Pipeline, request: MergeRequest): Pipeline[] {
  const isFromFork = request.source_project_id !== request.target_project_id;
  const refs = [`refs/merge-requests/${request.iid}/head`, ...(isFromFork ? [] : [request.source_branch])];
  return pipelines.filter(
    (pipeline) =>
      pipeline.id !== headPipeline.id &&
      refs.includes(pipeline.ref) &&
      !['canceling', 'canceled'].includes(pipeline.status) &&
      !isReplacedBy(pipeline, headPipeline),
  );
}

/** The head pipeline decides the merge, but after a push it is still that of the previous head. */
export async function fetchRequestCiReport(
  repo: RepoClient,
  request: MergeRequest,
  ownPipelineId: string,
): Promise<CiReport> {
  const { iid, sha, head_pipeline, source_branch, target_project_id } = request;
  if (sha && head_pipeline === undefined)
    return fetchPipelineReport(repo, await fetchLatestPipelines(repo, sha), { ref: source_branch }, ownPipelineId);
  if (!sha || !head_pipeline || !(await isPipelineForHead(repo, head_pipeline, iid, sha)))
    return fetchPipelineReport(repo, [], {}, ownPipelineId);
  const siblings = selectSiblings(await fetchLatestPipelines(repo, sha), head_pipeline, request);
  // GitLab updates `head_pipeline` some time after it has created the successor.
  const successor = siblings.find(
    ({ id, ref, source }) => id > head_pipeline.id && ref === head_pipeline.ref && source === head_pipeline.source,
  );
  const options = { headPipelineId: (successor ?? head_pipeline).id, projectId: target_project_id };
  return fetchPipelineReport(repo, successor ? siblings : [head_pipeline, ...siblings], options, ownPipelineId);
}
