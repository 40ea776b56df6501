// A mock of GitHub's APIs for one repository. `close` rejects if a request or reply has violated GitHub's schemas.
import { createHmac, randomUUID } from 'node:crypto';
import { STATUS_CODES } from 'node:http';
import { assertNoViolations } from './forge-validation.js';
import { addRequiredFields, findOperation, findResponseSchema, loadDescription } from './github-openapi.js';
import { getResourcePath, isGraphqlPath, listViolations } from './github-validation.js';
import { hasGithubOpenapi } from './programs.ts';
import { startHttpsMock } from './https-mock.js';

export const REPO = 'acme/widget';
export const COMMIT_A = 'a'.repeat(40);
export const COMMIT_B = 'b'.repeat(40);

export const LOG_STORAGE_HOST = 'storage.example.test';

const REPO_URL = `https://github.com/${REPO}`;

export const buildWebhookHeaders = (secret, event, body) => ({
  'x-github-event': event,
  'x-github-delivery': randomUUID(),
  'x-hub-signature-256': `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`,
});

/** Gives an error its message, and adds the required fields that Heed does not read. */
function completeBody({ url }, { status = 200, body = status >= 300 ? { message: STATUS_CODES[status] } : undefined }) {
  const path = getResourcePath(url.pathname);
  if (path === undefined || !hasGithubOpenapi) return body;
  const schema = findResponseSchema(findOperation(path), status);
  return schema && addRequiredFields(schema, body);
}

export async function startGithubMock(now = Date.now) {
  // Parsing it during the first request would delay a reply that a command is waiting for.
  if (hasGithubOpenapi) loadDescription();
  let lastId = 1000;
  const formatTimestamp = (agoMs = 0) => new Date(now() - agoMs).toISOString().replace(/\.\d+/, '');
  const github = {
    pull: {
      number: 12,
      state: 'open',
      merged: false,
      draft: false,
      mergeable: true,
      mergeable_state: 'clean',
      auto_merge: null,
      requested_reviewers: [{ login: 'reviewer' }],
      base: { ref: 'main' },
      head: { sha: COMMIT_A, ref: 'topic' },
      user: { login: 'author' },
      updated_at: '2020-01-01T00:00:00Z',
      html_url: `${REPO_URL}/pull/12`,
    },
    /** The owner of the pull request's branch. Any other than acme has a fork. */
    headOwner: 'acme',
    /** The tip of the fork's branch, if it is not the pull request's head. */
    forkTip: undefined,
    issue: { state: 'open', labels: [], html_url: `${REPO_URL}/issues/12` },
    checks: [],
    statuses: [],
    runs: [],
    reviews: [],
    inlineComments: [],
    comments: [],
    releases: [],
    annotations: [],
    /** The rules and the classic protection of the branch main. */
    rules: [],
    protection: { enabled: false },
    pendingDeployments: [],
    /** By login. The repository is public, so any other account has `read`. */
    permissions: { author: 'write', reviewer: 'write' },
    /** The account of the token. */
    viewerLogin: 'operator',
    /** By job id. */
    logs: new Map(),
    /** The pull request's fields that only GraphQL has. */
    reviewDecision: null,
    isInMergeQueue: false,
    requiresConversationResolution: false,
    timeline: [],
    threads: [],
    requireChecks: (...contexts) =>
      addRecord('rules', {
        type: 'required_status_checks',
        parameters: {
          strict_required_status_checks_policy: false,
          required_status_checks: contexts.map((context) => (typeof context === 'string' ? { context } : context)),
        },
      }),
    addTimelineItem: (__typename, reason) =>
      addRecord('timeline', { __typename, ...(reason !== undefined && { id: `event${++lastId}`, reason }) }),
    addThread: (body, overrides) =>
      addRecord('threads', {
        id: `thread${++lastId}`,
        isResolved: false,
        isOutdated: false,
        path: 'src/a.ts',
        line: 7,
        originalLine: 5,
        comments: { nodes: [{ author: { login: 'reviewer' }, body, url: `${REPO_URL}/pull/12#r${lastId}` }] },
        ...overrides,
      }),
    /** Matches a violation of GitHub's schemas that the test causes on purpose. */
    expectedViolation: undefined,
    /** Returns a response that overrides the default for a request, or undefined. */
    intercept: () => undefined,
    /** Adds a check run, which is queued if `conclusion` is null and otherwise completed `agoMs` ago. */
    addCheckRun(name, conclusion, { agoMs = 60_000, suite = 1, ...overrides } = {}) {
      const id = ++lastId;
      const status = conclusion
        ? { status: 'completed', completed_at: formatTimestamp(agoMs) }
        : { status: 'queued', completed_at: null };
      return addRecord('checks', {
        id,
        name,
        head_sha: github.pull.head.sha,
        conclusion,
        ...status,
        html_url: `${REPO_URL}/actions/runs/${suite}/job/${id}`,
        app: { id: 15_368, slug: 'github-actions' },
        check_suite: { id: suite },
        ...overrides,
      });
    },
    addWorkflowRun: (id, conclusion, overrides) =>
      addRecord('runs', {
        id,
        check_suite_id: id,
        workflow_id: 1,
        name: 'CI',
        path: '.github/workflows/ci.yml',
        display_title: 'A title',
        head_repository: { full_name: `${github.headOwner}/widget` },
        event: 'pull_request',
        head_branch: 'topic',
        head_sha: github.pull.head.sha,
        status: conclusion ? 'completed' : 'queued',
        conclusion,
        run_attempt: 1,
        updated_at: formatTimestamp(60_000),
        html_url: `${REPO_URL}/actions/runs/${id}`,
        ...overrides,
      }),
    addCommitStatus: (context, state) =>
      addRecord('statuses', {
        id: ++lastId,
        head_sha: github.pull.head.sha,
        context,
        state,
        target_url: null,
        updated_at: formatTimestamp(60_000),
      }),
    /** `listName` is 'reviews', 'inlineComments' or 'comments'. */
    addComment: (listName, overrides) =>
      addRecord(listName, {
        id: ++lastId,
        user: { login: 'reviewer', type: 'User' },
        author_association: 'MEMBER',
        body: '',
        html_url: `${REPO_URL}/pull/12#c${lastId}`,
        ...overrides,
      }),
    addRelease: (tag_name, overrides) =>
      addRecord('releases', {
        id: ++lastId,
        tag_name,
        draft: false,
        prerelease: false,
        published_at: formatTimestamp(),
        html_url: `${REPO_URL}/releases/tag/${tag_name}`,
        ...overrides,
      }),
  };

  function addRecord(listName, record) {
    github[listName].push(record);
    return record;
  }

  function buildPull() {
    const { pull, headOwner } = github;
    const head = { ...pull.head, repo: { full_name: `${headOwner}/widget` } };
    const base = { ...pull.base, repo: { full_name: REPO } };
    return { ...pull, head, base, merged_at: pull.merged ? '2027-01-01T00:00:00Z' : null };
  }

  /** A list omits the fields that GitHub computes. */
  function summarizePull() {
    const { merged, mergeable, mergeable_state, ...summary } = buildPull();
    return summary;
  }

  function answerQuery({ query, variables: { owner, name, number, after = '0' } }) {
    if (/\bviewer\b/.test(query)) return { data: { viewer: { login: github.viewerLogin } } };
    if (`${owner}/${name}` !== REPO || number !== 12)
      return {
        data: { repository: null },
        errors: [{ type: 'NOT_FOUND', message: 'Could not resolve to a Repository' }],
      };
    const { pull, threads, reviewDecision, isInMergeQueue, requiresConversationResolution } = github;
    const endIndex = Number(after) + 100;
    const pullRequest = {
      state: pull.merged ? 'MERGED' : pull.state.toUpperCase(),
      headRefOid: pull.head.sha,
      reviewDecision,
      isInMergeQueue,
      baseRef: { refUpdateRule: { requiresConversationResolution } },
      timelineItems: { nodes: github.timeline.slice(-5) },
      reviewThreads: {
        pageInfo: { hasNextPage: endIndex < threads.length, endCursor: String(endIndex) },
        nodes: threads.slice(Number(after), endIndex),
      },
    };
    return { data: { repository: { pullRequest } } };
  }

  function routeRequest({ method, body, headers, url: { hostname, pathname, searchParams: query } }) {
    if (hostname === LOG_STORAGE_HOST)
      return headers.authorization ? { status: 403 } : { body: github.logs.get(Number(pathname.slice(1))) };
    if (method === 'POST' && isGraphqlPath(pathname))
      return headers.authorization ? { body: answerQuery(JSON.parse(body)) } : { status: 401 };
    const isFork = github.headOwner !== 'acme';
    const forkName = `${github.headOwner}/widget`;
    if (isFork && pathname === `/repos/${forkName}`) return { body: { full_name: forkName } };
    if (isFork && pathname === `/repos/${forkName}/commits/topic`)
      return { body: { sha: github.forkTip ?? github.pull.head.sha } };
    const path = new RegExp(`^(?:/api/v3)?/(?:repos/${REPO}|repositories/7)(/.*|)$`, 'i').exec(pathname)?.[1];
    const [pageSize, page] = [Number(query.get('per_page') ?? 30), Number(query.get('page') ?? 1)];
    const paginate = (records, field, extraFields) => {
      const items = records.slice((page - 1) * pageSize, page * pageSize);
      const link =
        page * pageSize < records.length &&
        `<https://api.github.com/repositories/7${path}?page=${page + 1}>; rel="next"`;
      return {
        headers: link ? { link } : {},
        body: field ? { total_count: records.length, [field]: items, ...extraFields } : items,
      };
    };
    const [, sha, subpath] = /^\/commits\/([^/]+)(\/.*)?$/.exec(path) ?? [];
    const filterByCommit = (records, commit = sha) => records.filter((record) => record.head_sha === commit);
    const toResponse = (record) => record && { body: record };
    if (subpath === '/check-runs') return paginate(filterByCommit(github.checks), 'check_runs');
    if (subpath === '/status')
      return paginate(
        filterByCommit(github.statuses).map(({ head_sha, ...status }) => status),
        'statuses',
        { state: 'pending', sha },
      );
    if (subpath === '/pulls') return paginate(isFork ? [] : [summarizePull()]);
    if ((sha === 'topic' && !isFork) || sha === 'main') return { body: { sha: github.pull.head.sha } };
    if (sha) return /^[0-9a-f]{40}$/.test(sha) ? { body: { sha } } : { status: 422 };
    if (path === '/actions/runs') return paginate(filterByCommit(github.runs, query.get('head_sha')), 'workflow_runs');
    if (path?.startsWith('/releases/tags/'))
      return toResponse(github.releases.find(({ tag_name, draft }) => !draft && path.endsWith('/' + tag_name)));
    if (path?.endsWith('/annotations')) return paginate(github.annotations);
    if (path?.endsWith('/pending_deployments')) return { body: github.pendingDeployments };
    const login = /^\/collaborators\/([^/]+)\/permission$/.exec(path)?.[1];
    if (login) return { body: { permission: github.permissions[login] ?? 'read' } };
    const jobId = Number(/^\/actions\/jobs\/(\d+)\/logs$/.exec(path)?.[1]);
    if (github.logs.has(jobId)) return { status: 302, headers: { location: `https://${LOG_STORAGE_HOST}/${jobId}` } };
    if (path?.startsWith('/rules/branches/')) return paginate(path.endsWith('/main') ? github.rules : []);
    if (path?.startsWith('/branches/')) {
      const protection = path.endsWith('/main') ? github.protection : { enabled: false };
      return { body: { protected: protection.enabled, protection } };
    }
    const listsByPath = {
      '/pulls': query.get('head') === `${github.headOwner}:topic` ? [summarizePull()] : [],
      '/pulls/12/reviews': github.reviews,
      '/pulls/12/comments': github.inlineComments,
      '/issues/12/comments': github.comments,
      '/releases': github.releases.toReversed(),
    };
    return path in listsByPath
      ? paginate(listsByPath[path])
      : toResponse({ '': { full_name: REPO }, '/pulls/12': buildPull(), '/issues/12': github.issue }[path]);
  }

  // Tests clear the server's own list.
  const allRequests = [];
  const server = await startHttpsMock(async (request) => {
    allRequests.push(request);
    const { headers, ...response } = (await Promise.resolve(github.intercept(request))) ??
      routeRequest(request) ?? { status: 404, body: { message: 'Not Found' } };
    const rateLimit = request.headers.authorization ? 5000 : 60;
    return {
      ...response,
      body: completeBody(request, response),
      headers: {
        date: new Date(now()).toUTCString(),
        'x-ratelimit-limit': rateLimit,
        'x-ratelimit-remaining': rateLimit - 1,
        ...headers,
      },
    };
  });
  return Object.assign(github, server, {
    async close() {
      server.close();
      assertNoViolations('GitHub', await listViolations(allRequests), github.expectedViolation);
    },
  });
}
