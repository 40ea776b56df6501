import * as z from 'zod';
import { createByteLimitSchema } from '../../contract/fields.ts';
import { isUnderPrefix, type WebRequest } from '../../contract/web.ts';
import { sha256 } from '../../core/digest.ts';
import { truncateText } from '../../core/text.ts';
import { isAnnotationsUrl, redactAnnotations } from '../../forges/github/annotations.ts';
import { CallError, createDeniedError } from '../call-error.ts';
import { defineDeferredCall, createOptionsSchema, type HostCalls } from '../host-call.ts';
import type { CheckScope } from '../scope.ts';
import { cacheSchema, getCacheFields, type CacheOptions } from './cache-options.ts';
import { jobFailureCall } from './job-failure-call.ts';
import { fetchAndObserve, getRedirectLocation, MAX_REDIRECTS } from './observed-fetch.ts';
import { queryCall } from './query-call.ts';

/** Only Heed sets the headers for credentials, framing and revalidation. */
const RESERVED_HEADER =
  /^(authorization|cookie2?|host|connection|keep-alive|upgrade|te|trailer|expect|via|transfer-encoding|accept-encoding|content-length|(proxy|sec|x-http-method|x-method|x-forwarded|x-original|x-rewrite)-.*|x-http-method|forwarded)$/i;

const url = createByteLimitSchema(1, 4096);
const headers = z
  .record(
    z
      .string()
      .regex(/^[\w!#$%&'*+.^`|~-]{1,64}$/, 'must be a header name')
      .refine((name) => !RESERVED_HEADER.test(name), 'is not a header that a script may set'),
    z.string().regex(/^[ -~]{0,1024}$/, 'must be printable ASCII'),
  )
  .refine((record) => Object.keys(record).length <= 32, 'must have at most 32 headers');

interface FetchOptions {
  method?: 'GET' | 'HEAD' | undefined;
  headers?: Record<string, string> | undefined;
  expectDown?: boolean | undefined;
  cache?: CacheOptions | undefined;
}

/** Checks one request against the grants. A credential follows a redirect only to the same host. */
function authorizeRequest(
  scope: CheckScope,
  address: string,
  options: FetchOptions,
  previous?: WebRequest,
): WebRequest {
  const { method = 'GET', expectDown } = options;
  if (!URL.canParse(address, previous?.url))
    throw new CallError(previous ? 'net_failed' : 'invalid_arguments', `${truncateText(address, 200)} is not a URL`);
  const target = new URL(address, previous?.url);
  const redirectPrefix = previous ? 'a redirect to ' : '';
  if (target.protocol !== 'https:' || target.port || target.username || target.password)
    throw createDeniedError(
      `${redirectPrefix}${target.protocol}//${target.host}, which is not plain https on port 443,`,
    );
  const grants =
    scope.plan.grants.fetch?.filter(({ host, methods }) => host === target.hostname && methods.includes(method)) ?? [];
  if (grants.length === 0)
    throw createDeniedError(`${redirectPrefix}${method === 'HEAD' ? 'HEAD on ' : ''}${target.hostname}`);

  const isSameHost = previous && new URL(previous.url).hostname === target.hostname;
  const grantedPath = (isSameHost && previous.grantedPath) || target.pathname;
  const { credential } =
    previous && !isSameHost
      ? {}
      : (grants.find((grant) => grant.credential && isUnderPrefix(grantedPath, grant.paths)) ?? {});
  const scriptHeaders = Object.entries(options.headers ?? {}).map(([name, value]): [string, string] => [
    name.toLowerCase(),
    value,
  ]);
  target.hash = '';
  return {
    url: target.href,
    method,
    headers: Object.fromEntries(scriptHeaders),
    ...(credential && { credential, grantedPath }),
    ...getCacheFields(grants, options.cache),
    ...(expectDown && { expectDown }),
  };
}

async function followRedirects(scope: CheckScope, firstRequest: WebRequest, options: FetchOptions) {
  for (let request = firstRequest, redirectCount = 0; ; redirectCount++) {
    const reply = await fetchAndObserve(scope, request);
    const { status, headers: responseHeaders, body, readAt, periodMs, authenticated } = reply;
    const location = getRedirectLocation(reply);
    if (location === undefined)
      return { status, headers: responseHeaders, body, read_at: readAt, period_ms: periodMs, authenticated };
    if (redirectCount === MAX_REDIRECTS)
      throw new CallError('net_failed', `there were more than ${MAX_REDIRECTS} redirects`);
    request = authorizeRequest(scope, location, options, request);
  }
}

export const webCalls: HostCalls = {
  'net.query': queryCall,
  'net.jobFailure': jobFailureCall,

  'net.fetch': defineDeferredCall(
    'external',
    {
      url,
      options: createOptionsSchema({
        method: z.enum(['GET', 'HEAD']),
        headers,
        expectDown: z.boolean(),
        cache: cacheSchema,
      }),
    },
    (scope, args) => {
      const request = authorizeRequest(scope, args.url, args.options);
      return async () => {
        const reply = await followRedirects(scope, request, args.options);
        return isAnnotationsUrl(request.url)
          ? { ...reply, body: scope.runStep(() => redactAnnotations(reply.body)) }
          : reply;
      };
    },
  ),

  'net.text': defineDeferredCall(
    'external',
    {
      url,
      options: createOptionsSchema({
        select: createByteLimitSchema(0, 1024),
        headers,
        expectDown: z.boolean(),
        cache: cacheSchema,
      }),
    },
    (scope, args) => {
      const request = authorizeRequest(scope, args.url, args.options);
      return async () => {
        const [{ status, headers: responseHeaders, body }, { extractReadableText }] = await Promise.all([
          followRedirects(scope, request, args.options),
          import('./readable-text.ts'),
        ]);
        const { text, caveat } =
          status >= 200 && status < 300
            ? await extractReadableText(scope, body, responseHeaders['content-type'] ?? '', args.options.select ?? '')
            : { text: null, caveat: null };
        return { status, text, hash: text === null ? null : sha256(text), caveat };
      };
    },
  ),
};
