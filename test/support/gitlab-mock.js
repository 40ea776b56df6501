// A mock of GitLab's APIs for one project in a nested group, and for its downstream projects.
// `close` rejects if a request or reply has violated gitlab-schema.js, which has only the endpoints, query parameters
// and fields that Heed uses. Headers, errors, log text and which records a request selects are not validated.
import { assertNoViolations } from './forge-validation.js';
import { COMMIT_A } from './github-mock.js';
import { listViolations } from './gitlab-validation.js';
import { startHttpsMock } from './https-mock.js';

export const PROJECT = 'acme/tools/widget';
export const FORK = 'me/widget-fork';

const PROJECT_IDS = { [PROJECT]: 7, [FORK]: 8, 'acme/deploy': 9 };
const HIDDEN_PROJECT_ID = 99;
const FINISHED_STATUSES = ['success', 'failed', 'canceled', 'skipped'];
const NOT_FOUND = { status: 404, body: { message: '404 Not Found' } };

export const REVIEWER = { id: 2, username: 'reviewer' };
export const AUTHOR = { id: 1, username: 'author' };

/** Only the reply for one pipeline, and a merge request's `head_pipeline`, have `yaml_errors`. */
const summarizePipeline = ({ yaml_errors, ...summary }) => summary;

/** A list has no `head_pipeline`. */
const summarizeRequest = ({ head_pipeline, ...summary }) => summary;

export async function startGitlabMock(now = Date.now) {
  let lastId = 1000;
  const formatPastTime = () => new Date(now() - 60_000).toISOString();
  const gitlab = {
    request: {
      iid: 12,
      state: 'opened',
      sha: COMMIT_A,
      source_branch: 'topic',
      target_branch: 'main',
      source_project_id: 7,
      target_project_id: 7,
      draft: false,
      has_conflicts: false,
      detailed_merge_status: 'mergeable',
      head_pipeline: null,
      author: AUTHOR,
      updated_at: '2020-01-01T00:00:00.000Z',
      web_url: `https://gitlab.com/${PROJECT}/-/merge_requests/12`,
    },
    /** Merge requests that only lists have, before `request`. */
    newerRequests: [],
    /** The tip of the fork's branch, if it is not the merge request's head. */
    forkTip: undefined,
    pipelines: [],
    /** Each has `pipelineId` and `endpoint`, which responses omit. */
    jobs: [],
    /** By SHA. */
    commitParents: new Map(),
    /** By job id. */
    logs: new Map(),
    discussions: [],
    reviewers: [{ user: REVIEWER, state: 'unreviewed' }],
    approvals: { approved: false, approved_by: [] },
    /** The merge request's diff versions, oldest first. */
    versions: [{ id: 1, head_commit_sha: COMMIT_A, created_at: '2020-01-01T00:00:00.000Z' }],
    /** By user id. */
    accessLevels: { [AUTHOR.id]: 30, [REVIEWER.id]: 30 },
    /** By user id. Only the paid editions have them. */
    membershipStates: {},
    botUsernames: [],
    /** The account of the token. */
    currentUsername: 'operator',
    /** Before GitLab 19.2 it is `bridges`. */
    triggerEndpoint: 'trigger_jobs',
    /** The limit and the length of its window. */
    rateLimit: { limit: 2000, windowMs: 60_000 },
    /** Matches a violation of the schema that the test causes on purpose. */
    expectedViolation: undefined,
    /** Returns a response that overrides the default for a request, or undefined. */
    intercept: () => undefined,
    addPipeline(status, { project = PROJECT, ...overrides } = {}) {
      const id = ++lastId;
      const pipeline = {
        id,
        project_id: PROJECT_IDS[project] ?? HIDDEN_PROJECT_ID,
        sha: gitlab.request.sha,
        ref: 'topic',
        source: 'push',
        status,
        created_at: formatPastTime(),
        updated_at: formatPastTime(),
        yaml_errors: null,
        web_url: `https://gitlab.com/${project}/-/pipelines/${id}`,
        ...overrides,
      };
      gitlab.pipelines.push(pipeline);
      return pipeline;
    },
    addHeadPipeline: (status, overrides) => (gitlab.request.head_pipeline = gitlab.addPipeline(status, overrides)),
    /** A job with the name of an earlier one in `pipeline` is its retry. */
    addJob(pipeline, name, status, overrides) {
      const id = ++lastId;
      const job = {
        pipelineId: pipeline.id,
        endpoint: 'jobs',
        id,
        name,
        status,
        allow_failure: false,
        finished_at: FINISHED_STATUSES.includes(status) ? formatPastTime() : null,
        ...(status === 'failed' && { failure_reason: 'script_failure' }),
        web_url: pipeline.web_url.replace(/pipelines\/\d+$/, `jobs/${id}`),
        ...overrides,
      };
      gitlab.jobs.push(job);
      return job;
    },
    /** Adds a successful trigger job to `parent`, and returns the pipeline that it started. */
    addDownstream(parent, name, status, { project, ...jobOverrides } = {}) {
      const pipeline = gitlab.addPipeline(status, { project, source: project ? 'pipeline' : 'parent_pipeline' });
      gitlab.addJob(parent, name, 'success', { endpoint: 'trigger', downstream_pipeline: pipeline, ...jobOverrides });
      return pipeline;
    },
    /** Each argument overrides the fields of one note. */
    addDiscussion(...notes) {
      const addDefaults = (note) => ({
        id: ++lastId,
        body: '',
        author: REVIEWER,
        system: false,
        resolvable: false,
        ...note,
      });
      const discussion = { id: `discussion${++lastId}`, notes: notes.map(addDefaults) };
      gitlab.discussions.push(discussion);
      return discussion;
    },
  };

  /** The commit statuses include the jobs and trigger jobs, but not the reverse. */
  function listJobs(pipelineId, endpointName) {
    const attempts = gitlab.jobs.filter(
      (job) => job.pipelineId === Number(pipelineId) && (endpointName === 'statuses' || job.endpoint === endpointName),
    );
    const latestAttempts = new Map(attempts.map(({ pipelineId, endpoint, ...job }) => [job.name, job]));
    const jobs = [...latestAttempts.values()].toReversed();
    if (endpointName === 'statuses')
      return jobs.map(({ web_url, failure_reason, downstream_pipeline, ...status }) => ({
        ...status,
        target_url: null,
        pipeline_id: Number(pipelineId),
      }));
    if (endpointName === 'jobs') return jobs;
    return jobs.map(({ downstream_pipeline, ...job }) => ({
      ...job,
      downstream_pipeline: downstream_pipeline ? summarizePipeline(downstream_pipeline) : null,
    }));
  }

  function findPipelineResource(projectId, path, query) {
    const pipelines = gitlab.pipelines.filter(({ project_id }) => project_id === projectId);
    if (path === '/pipelines')
      return pipelines
        .filter(({ sha, source }) => sha === query.get('sha') && source !== 'parent_pipeline')
        .map(summarizePipeline)
        .toReversed();
    const [, id, endpoint] = /^\/pipelines\/(\d+)(?:\/(\w+))?$/.exec(path) ?? [];
    const pipeline = pipelines.find((candidate) => candidate.id === Number(id));
    if (!pipeline || !endpoint) return pipeline;
    if (endpoint === 'jobs') return listJobs(id, 'jobs');
    return endpoint === gitlab.triggerEndpoint ? listJobs(id, 'trigger') : undefined;
  }

  function findCommitResource(projectId, ref, subpath, query) {
    const { request, forkTip } = gitlab;
    const tips = { main: request.sha, topic: projectId === request.source_project_id && (forkTip ?? request.sha) };
    const sha = tips[ref] || ref;
    if (!/^[0-9a-f]{40}$/.test(sha)) return undefined;
    if (subpath === '/statuses') return listJobs(query.get('pipeline_id'), 'statuses');
    if (subpath === '/merge_requests') return [summarizeRequest(request)];
    return { id: sha, parent_ids: gitlab.commitParents.get(sha) ?? [] };
  }

  function listRequests(query) {
    const matchesQuery = ({ source_branch, source_project_id, author }) =>
      Object.entries({ source_branch, source_project_id, author_username: author?.username }).every(
        ([name, value]) => !query.has(name) || query.get(name) === String(value),
      );
    return [...gitlab.newerRequests, gitlab.request].filter(matchesQuery).map(summarizeRequest);
  }

  function findResource({ pathname, searchParams: query }) {
    const [, encodedProject = '', path] = /^\/api\/v4\/projects\/([^/]+)(.*)$/.exec(pathname) ?? [];
    const projectId = PROJECT_IDS[decodeURIComponent(encodedProject)];
    if (!projectId || !path) return projectId && { id: projectId };
    if (path.startsWith('/pipelines')) return findPipelineResource(projectId, path, query);
    const [, ref, subpath] = /^\/repository\/commits\/([^/]+)(.*)$/.exec(path) ?? [];
    if (ref) return findCommitResource(projectId, ref, subpath, query);
    const memberId = Number(/^\/members\/all\/(\d+)$/.exec(path)?.[1]);
    if (memberId in gitlab.accessLevels)
      return {
        id: memberId,
        state: 'active',
        access_level: gitlab.accessLevels[memberId],
        membership_state: gitlab.membershipStates[memberId],
      };
    const { request } = gitlab;
    const resourcesByPath = {
      '/merge_requests': listRequests(query),
      '/merge_requests/12': request,
      '/merge_requests/12/discussions': gitlab.discussions,
      '/merge_requests/12/reviewers': gitlab.reviewers,
      '/merge_requests/12/approvals': gitlab.approvals,
      '/merge_requests/12/versions': gitlab.versions.toReversed(),
    };
    return resourcesByPath[path] ?? gitlab.logs.get(Number(/^\/jobs\/(\d+)\/trace$/.exec(path)?.[1]));
  }

  function answerApproversQuery({ fullPath, iid }) {
    const nodes = gitlab.approvals.approved_by.map(({ user: { username } }) => ({
      username,
      bot: gitlab.botUsernames.includes(username),
    }));
    const project = fullPath === PROJECT ? { mergeRequest: iid === '12' ? { approvedBy: { nodes } } : null } : null;
    return { data: { currentUser: { username: gitlab.currentUsername }, project } };
  }

  function routeRequest({ url, body }) {
    if (url.pathname === '/api/graphql') return { body: answerApproversQuery(JSON.parse(body).variables) };
    const resource = findResource(url);
    if (!Array.isArray(resource)) return resource ? { body: resource } : NOT_FOUND;
    const pageSize = Math.min(Number(url.searchParams.get('per_page') ?? 20), 100);
    const page = Number(url.searchParams.get('page') ?? 1);
    return {
      headers: { 'x-next-page': page * pageSize < resource.length ? page + 1 : '' },
      body: resource.slice((page - 1) * pageSize, page * pageSize),
    };
  }

  // Tests clear the server's own list.
  const allRequests = [];
  const server = await startHttpsMock((request) => {
    allRequests.push(request);
    const { headers, ...response } = gitlab.intercept(request) ?? routeRequest(request);
    const { limit, windowMs } = gitlab.rateLimit;
    return {
      ...response,
      headers: {
        date: new Date(now()).toUTCString(),
        'ratelimit-limit': limit,
        'ratelimit-remaining': limit - 1,
        'ratelimit-reset': ((Math.floor(now() / windowMs) + 1) * windowMs) / 1000,
        ...headers,
      },
    };
  });
  return Object.assign(gitlab, server, {
    async close() {
      server.close();
      assertNoViolations('GitLab', await listViolations(allRequests), gitlab.expectedViolation);
    },
  });
}
