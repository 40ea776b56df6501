import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import * as z from 'zod';
import type { ForgeName } from '../../contract/forges.ts';
import { isHostName } from '../../contract/host-name.ts';
import type { WebReply, WebRequest } from '../../contract/web.ts';
import { SECOND } from '../../core/duration.ts';
import { extractFailureExcerpt } from '../../forges/failure-excerpt.ts';
import { CallError, createDeniedError } from '../call-error.ts';
import { defineDeferredCall } from '../host-call.ts';
import type { CheckScope } from '../scope.ts';
import { authorizeForgeAccess, repoShape } from './forge-grants.ts';
import { getRedirectLocation, MAX_REDIRECTS } from './observed-fetch.ts';

/** A verdict waits this long for its log. It is within the 5 s for which `heed watch` waits for a first check. */
const LOG_TIMEOUT_MS = 4 * SECOND;

/** GitHub's link to a log lasts a minute. */
const LOG_REQUEST = {
  method: 'GET',
  headers: {},
  probeMs: 30 * SECOND,
  download: { timeoutMs: LOG_TIMEOUT_MS },
} as const;

const LOG_PATHS: Record<ForgeName, (job: number) => string> = {
  github: (job) => `/actions/jobs/${job}/logs`,
  gitlab: (job) => `/jobs/${job}/trace`,
};

/** The extractor bounds the excerpt's size and redacts its secrets. */
function buildExcerpt(log: string): { command: string | null; lines: string[] } {
  const { command = null, lines } = extractFailureExcerpt(log);
  return { command, lines };
}

/** By the log's fingerprint, so that many watches of one job cost one extraction. */
const excerptCache = new LRUCache<string, ReturnType<typeof buildExcerpt>>({ max: 32 });

/** Only the permanent redirect of a moved repository keeps the credential. A storage host would refuse it. */
function buildRedirectRequest(previous: WebRequest, status: number, location: string): WebRequest {
  const target = URL.parse(location, previous.url);
  // An IP address needs no lookup, and the lookup is where private addresses are refused.
  if (
    target?.protocol !== 'https:' ||
    target.port ||
    target.username ||
    target.password ||
    !isHostName(target.hostname)
  )
    throw createDeniedError('a redirect that is not to a host name by plain https on port 443');
  const isMove = status === 301 && target.hostname === new URL(previous.url).hostname;
  return { ...(isMove ? previous : LOG_REQUEST), url: target.href };
}

async function downloadLog(scope: CheckScope, firstRequest: WebRequest): Promise<WebReply> {
  let request = firstRequest;
  for (let redirectCount = 0; redirectCount <= MAX_REDIRECTS; redirectCount++) {
    const reply = await scope.io.fetch(request);
    if (reply.status === 200) return reply;
    const location = getRedirectLocation(reply);
    if (location === undefined) {
      const hint = request === firstRequest && !reply.authenticated ? ' to a request without a token' : '';
      throw new CallError('net_failed', `${new URL(request.url).hostname} returned HTTP status ${reply.status}${hint}`);
    }
    request = buildRedirectRequest(request, reply.status, location);
  }
  throw new CallError('net_failed', `there were more than ${MAX_REDIRECTS} redirects`);
}

/** The limit covers every redirect, and the time in the host's request queue. */
async function downloadLogInTime(scope: CheckScope, request: WebRequest): Promise<WebReply> {
  const controller = new AbortController();
  const timeout = sleep(LOG_TIMEOUT_MS, undefined, { signal: controller.signal }).then(() => {
    throw new CallError('timeout', `it did not arrive within ${LOG_TIMEOUT_MS / SECOND} s`);
  });
  try {
    return await Promise.race([downloadLog(scope, request), timeout]);
  } finally {
    controller.abort();
  }
}

export const jobFailureCall = defineDeferredCall(
  'external',
  { job: z.strictObject({ ...repoShape, job: z.int().min(1) }) },
  (scope, { job }) => {
    const { forge, grant, credential, repoPath } = authorizeForgeAccess(
      scope,
      job,
      'a job log',
      ({ jobLogs }) => jobLogs === true,
    );
    const url = `https://${grant.host}${repoPath}${LOG_PATHS[forge](job.job)}`;
    return async () => {
      const { body, fingerprint } = await downloadLogInTime(scope, {
        ...LOG_REQUEST,
        url,
        credential,
        grantedPath: repoPath,
      });
      const excerpt = excerptCache.get(fingerprint) ?? scope.runStep(() => buildExcerpt(body));
      excerptCache.set(fingerprint, excerpt);
      return excerpt;
    };
  },
);
