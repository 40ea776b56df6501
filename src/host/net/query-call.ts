import * as z from 'zod';
import { QUERY_FORGES, QUERY_NAMES, type QueryName } from '../../contract/fetch-grant.ts';
import { FORGES } from '../../contract/forges.ts';
import type { WebReply, WebRequest } from '../../contract/web.ts';
import { toJson, type Json } from '../../core/json.ts';
import { truncateText } from '../../core/text.ts';
import { buildPullStateQuery, buildViewerQuery } from '../../forges/github/queries.ts';
import { buildApproversQuery } from '../../forges/gitlab/queries.ts';
import type { QueryBuilder } from '../../forges/graphql-request.ts';
import { CallError } from '../call-error.ts';
import { createOptionsSchema, defineDeferredCall } from '../host-call.ts';
import { cacheSchema, getCacheFields } from './cache-options.ts';
import { authorizeForgeAccess, repoShape } from './forge-grants.ts';
import { fetchAndObserve } from './observed-fetch.ts';

/** The only GraphQL documents that Heed sends. */
const QUERY_BUILDERS: Record<QueryName, QueryBuilder> = {
  pull_request_state: buildPullStateQuery,
  viewer_login: buildViewerQuery,
  merge_request_approvers: buildApproversQuery,
};

const replySchema = z.object({
  data: z.unknown().optional(),
  errors: z.array(z.object({ type: z.string().optional(), message: z.string() })).optional(),
});

/** GraphQL reports errors with the status 200, beside partial data that must not be mistaken for an answer. */
function parseQueryReply({ status, body }: WebReply, forgeLabel: string): Json {
  if (status !== 200) throw new CallError('net_failed', `${forgeLabel}'s GraphQL API returned HTTP status ${status}`);
  let document: unknown;
  try {
    document = JSON.parse(body);
  } catch {
    throw new CallError('net_failed', `${forgeLabel}'s GraphQL API returned a body that is not JSON`);
  }
  const { data, errors: [error] = [] } = replySchema.safeParse(document).data ?? {};
  if (data && !error) return data as Json;
  throw new CallError(
    error?.type?.startsWith('RATE_LIMIT') ? 'rate_limited' : 'net_failed',
    `${forgeLabel}'s GraphQL API returned ${error ? `an error: ${truncateText(error.message, 200)}` : 'no data'}`,
  );
}

export const queryCall = defineDeferredCall(
  'external',
  {
    name: z.enum(QUERY_NAMES),
    variables: z.strictObject({ ...repoShape, number: z.int32().min(1), after: z.string().max(256).optional() }),
    options: createOptionsSchema({ cache: cacheSchema }),
  },
  (scope, { name: queryName, variables, options }) => {
    const { forge, grant, credential, repoPath } = authorizeForgeAccess(
      scope,
      variables,
      `the query ${queryName}`,
      ({ queries = [] }, grantForge) => grantForge === QUERY_FORGES[queryName] && queries.includes(queryName),
    );
    const request: WebRequest = {
      url: `https://${grant.host}${FORGES[forge].getApi(variables.host).graphqlPath}`,
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: toJson(QUERY_BUILDERS[queryName](variables)),
      credential,
      grantedPath: repoPath,
      ...getCacheFields([grant], options.cache),
    };
    return async () => {
      const reply = await fetchAndObserve(scope, request);
      return reply.authenticated ? parseQueryReply(reply, FORGES[forge].label) : null;
    };
  },
);
