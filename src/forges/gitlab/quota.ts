import { HOUR, MINUTE } from '../../core/duration.ts';
import type { QuotaPolicy, ReportedLimit } from '../quota-policy.ts';

/** GitLab.com's limits per minute. They also apply to a server that reports none. */
const DEFAULT_LIMITS = { authenticated: 2000, anonymous: 500 };

/** A 304 may count against the limit, so polling gets a fixed share of it. */
const POLLING_SHARES = { authenticated: 0.04, anonymous: 0.5 };

function getRequestIntervalMs({ isAnonymous, limit, maxResetMs }: ReportedLimit): number {
  const caller = isAnonymous ? 'anonymous' : 'authenticated';
  // The headers do not name the window. One that has ended over two minutes after a response is an hour.
  const windowMs = maxResetMs > 2 * MINUTE ? HOUR : MINUTE;
  return windowMs / (limit ?? DEFAULT_LIMITS[caller]) / POLLING_SHARES[caller];
}

export const GITLAB_QUOTA: QuotaPolicy = {
  headerPrefix: 'ratelimit-',
  getRequestIntervalMs,
  getHintBudget: (reportedLimit) => ({ burst: 30, refillMs: getRequestIntervalMs(reportedLimit) }),
};
