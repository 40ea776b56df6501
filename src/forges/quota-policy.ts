/** What a server's responses have said about one rate limit. */
export interface ReportedLimit {
  /** The grant names a credential that is not set. */
  isAnonymous: boolean;
  limit?: number;
  /** The longest time until a reset that a response has reported with this `limit`. */
  maxResetMs: number;
}

/** How one API's rate limit is reported and shared out. */
export interface QuotaPolicy {
  /** Precedes `limit`, `remaining` and `reset` in the names of response headers. */
  headerPrefix: string;
  /** The average time between two polling requests, over all URLs. */
  getRequestIntervalMs(reportedLimit: ReportedLimit): number;
  /** The token bucket for the extra requests that webhooks cause. */
  getHintBudget(reportedLimit: ReportedLimit): { burst: number; refillMs: number };
}
