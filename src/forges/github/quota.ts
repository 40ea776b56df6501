import { HOUR, MINUTE, SECOND } from '../../core/duration.ts';
import type { QuotaPolicy } from '../quota-policy.ts';

/** GitHub's hourly limit for unauthenticated requests, which includes 304 responses. */
const ANONYMOUS_LIMIT = 60;

/** Reserves part of the quota for first checks and for the user's other tools. */
const ANONYMOUS_SHARE = 0.8;

/** With a token a 304 is free. The interval stays below the secondary limit of 900 requests per minute. */
export const GITHUB_REST_QUOTA: QuotaPolicy = {
  headerPrefix: 'x-ratelimit-',
  getRequestIntervalMs: ({ isAnonymous, limit = ANONYMOUS_LIMIT }) =>
    isAnonymous ? HOUR / limit / ANONYMOUS_SHARE : 100,
  getHintBudget: ({ isAnonymous }) =>
    isAnonymous ? { burst: 10, refillMs: 6 * MINUTE } : { burst: 200, refillMs: 400 },
};

/** GraphQL has no conditional requests. A query costs about one of 5,000 points an hour, so polling uses at most 4%. */
export const GITHUB_GRAPHQL_QUOTA: QuotaPolicy = {
  headerPrefix: 'x-ratelimit-',
  getRequestIntervalMs: () => 18 * SECOND,
  getHintBudget: () => ({ burst: 20, refillMs: 10 * SECOND }),
};
