import { cacheByRevision, type ReadOptions, type RepoClient } from '../forge/client.ts';
import type { CiReport, CiResult } from '../forge/forge.ts';
import { createUnreadableError } from '../shared/errors.ts';
import { truncateText } from '../shared/report.ts';
import { formatRepoFlag, GITLAB_API } from './api.ts';
import { getSourceRelevance, getState } from './statuses.ts';

/** A tree can have 1,000 pipelines, and each costs two or three requests. */
const MAX_PIPELINES = 100;

/** The second is deprecated, but is the only one before GitLab 19.2. */
const TRIGGER_JOB_ENDPOINTS = ['trigger_jobs', 'bridges'];

export interface Pipeline {
  id: number;
  project_id: number;
  sha: string;
  ref: string;
  status: string;
  source?: string;
  created_at?: string;
  updated_at?: string;
  web_url: string;
  yaml_errors?: string | null;
}

interface Job {
  id: number;
  name: string;
  status: string;
  allow_failure: boolean;
  failure_reason?: string;
  finished_at?: string | null;
  web_url?: string;
  /** Only a commit status has these two. */
  target_url?: string | null;
  pipeline_id?: number;
  downstream_pipeline?: Pipeline | null;
}

/** What a pipeline passes on to its jobs and downstream pipelines. */
interface Scope extends Pick<CiResult, 'groups' | 'relevance' | 'origin'> {
  /** The names of the trigger jobs above, starting at the nearest one with `allow_failure`. Empty if none has it. */
  optionalPath: string[];
}

function extendOptionalPath(optionalPath: string[], { name, allow_failure }: Job): string[] {
  if (allow_failure) return [name];
  return optionalPath.length > 0 ? [...optionalPath, name] : [];
}

/** A job that `required` names is not optional, and neither is the downstream pipeline of such a trigger job. */
function buildStateFields(status: string, optionalPath: string[]): Pick<CiResult, 'state' | 'ifRequired'> {
  const state = getState(status, optionalPath.length > 0);
  const requiredState = getState(status, false);
  return { state, ifRequired: state === requiredState ? undefined : { names: optionalPath, state: requiredState } };
}

/** A `created` job waits for an earlier stage. */
const isActiveJob = ({ status }: Job): boolean =>
  status !== 'created' && ['queued', 'running', 'delayed'].includes(getState(status, false));

const getStatusesPath = ({ id, sha }: Pipeline): string => `/repository/commits/${sha}/statuses?pipeline_id=${id}`;

const isFinished = ({ status }: Pipeline): boolean => ['success', 'failed', 'canceled', 'skipped'].includes(status);

/** With `strategy: depend`, a trigger job and its pipeline stay `running` while the downstream one waits for a person. */
function isGatedDownstream({ status }: Pipeline, jobs: Job[], gatedTriggerJobs: Job[]): boolean {
  const activeJobs = jobs.filter(isActiveJob);
  return status === 'running' && activeJobs.length > 0 && activeJobs.every((job) => gatedTriggerJobs.includes(job));
}

/** Reads one commit's pipelines and everything downstream of them. */
class PipelineReader {
  readonly results: CiResult[] = [];
  readonly caveats = new Set<string>();
  readonly #repo: RepoClient;
  readonly #projectId: number | undefined;
  readonly #ownPipelineId: string;
  #pipelineCount = 0;

  constructor(repo: RepoClient, projectId: number | undefined, ownPipelineId: string) {
    this.#repo = repo;
    this.#projectId = projectId;
    this.#ownPipelineId = ownPipelineId;
  }

  /** Call before reading `count` more pipelines, so that a tree past the limit costs few requests. */
  countPipelines(count: number): void {
    this.#pipelineCount += count;
    if (this.#pipelineCount > MAX_PIPELINES)
      throw createUnreadableError(`The commit has more than ${MAX_PIPELINES} pipelines, counting downstream ones`);
  }

  /** Returns whether the pipeline waits at a manual gate, its own or a downstream one. */
  async readPipeline(pipeline: Pipeline, name: string, parentScope: Scope): Promise<boolean> {
    const { id, web_url } = pipeline;
    if (String(id) === this.#ownPipelineId) return false;
    const project = this.#getProjectPath(pipeline);
    const { optionalPath, ...inherited } = parentScope;
    const scope = { ...parentScope, groups: [...parentScope.groups, { id, name }] };
    // A downstream project or a fork may be beyond the token's reach.
    const options = { repo: project, absentStatuses: project === this.#repo.name ? [] : [401, 403, 404] };
    const jobs = await this.#fetchJobs(pipeline, options);
    const triggerJobs = jobs && pipeline.source !== 'external' ? await this.#fetchTriggerJobs(pipeline, options) : [];
    if (!jobs)
      this.caveats.add(`Heed could not read the jobs in ${truncateText(project, 80)}, only their pipeline's status.`);

    this.countPipelines(triggerJobs.filter((job) => job.downstream_pipeline).length);
    const gatedTriggerJobs: Job[] = [];
    for (const job of triggerJobs) {
      // By default a trigger job succeeds as soon as its pipeline exists, so the pipeline replaces it.
      const downstreamScope = { ...scope, optionalPath: extendOptionalPath(optionalPath, job) };
      if (job.downstream_pipeline && (await this.readPipeline(job.downstream_pipeline, job.name, downstreamScope)))
        gatedTriggerJobs.push(job);
    }
    const listedJobs = [...(jobs ?? []), ...triggerJobs];
    const externalJobs = jobs ? await this.#fetchExternalJobs(pipeline, listedJobs, project) : [];
    const isGated = isGatedDownstream(pipeline, [...listedJobs, ...externalJobs], gatedTriggerJobs);
    const status = isGated ? 'manual' : pipeline.status;
    for (const job of jobs ?? [])
      this.results.push(this.#buildJobResult(job, { ...pipeline, status }, scope, pipeline.source !== 'external'));
    for (const job of externalJobs) this.results.push(this.#buildJobResult(job, { ...pipeline, status }, scope, false));
    for (const job of triggerJobs)
      if (!job.downstream_pipeline) this.results.push(this.#buildTriggerResult(job, { ...pipeline, status }, scope));
    this.results.push({
      ...inherited,
      // The status of an unreadable pipeline is all that is known of it.
      kind: jobs ? 'group' : 'job',
      id,
      name,
      ...buildStateFields(status, optionalPath),
      status: pipeline.yaml_errors ? 'invalid configuration' : status,
      completedAt: isFinished(pipeline) ? Date.parse(pipeline.updated_at ?? '') : NaN,
      url: web_url,
      fetchAnnotations: () => this.#fetchConfigErrors(pipeline, project),
    });
    return status === 'manual';
  }

  /**
   * A path, unlike `project_id`, can be checked against the credential's projects. After a project has moved, `web_url`
   * has a path that they may not include.
   */
  #getProjectPath({ project_id, web_url }: Pipeline): string {
    if (project_id === this.#projectId) return this.#repo.name;
    const path = /^https?:\/\/[^/]+\/(.+?)\/-\/pipelines\//.exec(web_url)?.[1] ?? '';
    return GITLAB_API.repoPattern.test(path) ? path : this.#repo.name;
  }

  /** Both lists omit the attempts that a retry has replaced. */
  #fetchJobs(pipeline: Pipeline, options: ReadOptions): Promise<Job[] | null> {
    const { id, status, source, updated_at } = pipeline;
    const path = source === 'external' ? getStatusesPath(pipeline) : `/pipelines/${id}/jobs`;
    const cache = isFinished(pipeline) ? cacheByRevision(`${status} ${updated_at}`) : undefined;
    return this.#repo.fetchOptionalList<Job>(path, { ...options, cache });
  }

  /**
   * External CI adds its statuses to the commit's newest pipeline, whose list of jobs omits them. They are read only
   * when none of `listedJobs` is active, to save quota, and never for a child pipeline, which gets none.
   */
  async #fetchExternalJobs(pipeline: Pipeline, listedJobs: Job[], project: string): Promise<Job[]> {
    const { id, source } = pipeline;
    const isRunningJobs = listedJobs.some((job) => isActiveJob(job) && !job.downstream_pipeline);
    if (source === 'external' || source === 'parent_pipeline' || isRunningJobs) return [];
    // Even a public project needs a token for this list. Without it, the pipeline's own status reflects them.
    const options = { repo: project, absentStatuses: [401, 403, 404] };
    const statuses = await this.#repo.fetchList<Job>(getStatusesPath(pipeline), options);
    const listedNames = new Set(listedJobs.map(({ name }) => name));
    // An older server ignores the parameter `pipeline_id`.
    return statuses.filter(({ name, pipeline_id }) => pipeline_id === id && !listedNames.has(name));
  }

  /** Stores the endpoint that answered, because a 404 costs quota. */
  async #fetchTriggerJobs({ id }: Pipeline, options: ReadOptions): Promise<Job[]> {
    const storedEndpoint = await kv.get<string>('trigger_endpoint');
    for (const endpoint of new Set([storedEndpoint ?? [], TRIGGER_JOB_ENDPOINTS].flat())) {
      const path = `/pipelines/${id}/${endpoint}`;
      const jobs = await this.#repo.fetchOptionalList<Job>(path, { ...options, absentStatuses: [404] });
      if (!jobs) continue;
      await kv.set('trigger_endpoint', endpoint);
      return jobs;
    }
    throw createUnreadableError(`GitLab returned no list of trigger jobs for pipeline ${id}`);
  }

  async #fetchConfigErrors({ id }: Pipeline, project: string): Promise<string[]> {
    const errors = (await this.#repo.fetchOptional<Pipeline>(`/pipelines/${id}`, { repo: project }))?.yaml_errors;
    return errors ? [truncateText(errors, 400)] : [];
  }

  #buildJobResult(job: Job, pipeline: Pipeline, { optionalPath, ...inherited }: Scope, hasLog: boolean): CiResult {
    const { id, name, status, failure_reason } = job;
    const project = this.#getProjectPath(pipeline);
    const target = `${id} ${formatRepoFlag(this.#repo, project)}`;
    // A job behind a manual gate stays `created`, and starts when the gate opens.
    const isGated = status === 'created' && pipeline.status === 'manual';
    return {
      ...inherited,
      kind: 'job',
      id,
      name,
      ...buildStateFields(isGated ? 'skipped' : status, extendOptionalPath(optionalPath, job)),
      status: failure_reason && failure_reason !== 'script_failure' ? `${status} (${failure_reason})` : status,
      completedAt: Date.parse(job.finished_at ?? (isFinished(pipeline) ? (pipeline.updated_at ?? '') : '')),
      url: job.web_url ?? job.target_url ?? null,
      unblockCommand: status === 'manual' ? `glab ci trigger ${target}` : undefined,
      ...(hasLog && { logCommand: `glab ci trace ${target}`, log: { repo: project, job: id } }),
    };
  }

  /** For a trigger job without a pipeline. Its success says nothing about what it triggered. */
  #buildTriggerResult(job: Job, pipeline: Pipeline, scope: Scope): CiResult {
    const result = this.#buildJobResult(job, pipeline, scope, false);
    if (result.state !== 'succeeded') return result;
    const isOptional = extendOptionalPath(scope.optionalPath, job).length > 0;
    return { ...result, state: isOptional ? 'neutral' : 'blocked', status: 'its downstream pipeline is not visible' };
  }
}

interface ReportOptions {
  /** The branch or tag under evaluation, if known. */
  ref?: string | undefined;
  /** For a merge request. The success of its other pipelines is not evidence. */
  headPipelineId?: number;
  /** The id of `repo`. Give it if one of `pipelines` may be in a fork. */
  projectId?: number | undefined;
}

function getRelevance(pipelineId: number, source: string, headPipelineId: number | undefined): CiResult['relevance'] {
  const relevance = getSourceRelevance(source);
  // A merge request's head pipeline decides its merge, even if a schedule started it.
  if (pipelineId === headPipelineId) return relevance === 'incidental' ? 'direct' : relevance;
  return headPipelineId !== undefined && relevance === 'direct' ? 'indirect' : relevance;
}

/** The pipeline `ownPipelineId` is left out. */
export async function fetchPipelineReport(
  repo: RepoClient,
  pipelines: Pipeline[],
  { ref, headPipelineId, projectId = pipelines[0]?.project_id }: ReportOptions,
  ownPipelineId: string,
): Promise<CiReport> {
  const reader = new PipelineReader(repo, projectId, ownPipelineId);
  reader.countPipelines(pipelines.length);
  for (const pipeline of pipelines) {
    const { source = 'unknown' } = pipeline;
    const relevance = getRelevance(pipeline.id, source, headPipelineId);
    const isOtherRef = relevance === 'direct' && ref !== undefined && pipeline.ref !== ref;
    await reader.readPipeline(pipeline, `${source} pipeline`, {
      groups: [],
      relevance: isOtherRef ? 'other_ref' : relevance,
      origin: `${source} on ${pipeline.ref}`,
      optionalPath: [],
    });
  }
  return { results: reader.results, requirements: [], caveats: [...reader.caveats] };
}

/** Lists the newest pipeline of `sha` for each ref and source. Child pipelines are not in the list. */
export async function fetchLatestPipelines(repo: RepoClient, sha: string): Promise<Pipeline[]> {
  const pipelines = await repo.fetchList<Pipeline>(`/pipelines?sha=${sha}`);
  const oldestFirst = pipelines.toSorted((a, b) => a.id - b.id);
  return [...new Map(oldestFirst.map((pipeline) => [`${pipeline.ref} ${pipeline.source}`, pipeline])).values()];
}
