import { parseCredentialSite } from '../contract/forges.ts';
import type { WebRequest } from '../contract/web.ts';
import { DAY, MINUTE, SECOND } from '../core/duration.ts';
import { parseRetryAfterMs } from '../core/retry-after.ts';
import { TokenBucketPolicy } from '../core/token-bucket.ts';
import { GITHUB_GRAPHQL_QUOTA, GITHUB_REST_QUOTA } from './github/quota.ts';
import { GITLAB_QUOTA } from './gitlab/quota.ts';
import type { QuotaPolicy, ReportedLimit } from './quota-policy.ts';

/** Reserves part of the quota for first checks and for the user's other tools. */
const INTERVAL_SAFETY_FACTOR = 1.25;
const MAX_PAUSE_MS = DAY;

/** A host that is not a forge gets GitHub's policy, whose headers many servers use. */
export function selectQuotaPolicy({ method, credential = '' }: WebRequest): QuotaPolicy {
  if (parseCredentialSite(credential)?.forge === 'gitlab') return GITLAB_QUOTA;
  return method === 'POST' ? GITHUB_GRAPHQL_QUOTA : GITHUB_REST_QUOTA;
}

/** The rate limit of one host and credential, as reported by response headers. */
export class RateLimitQuota {
  /** The number of URLs that are polled under this quota. */
  probedUrlCount = 0;
  pausedUntil = 0;
  readonly #policy: QuotaPolicy;
  #reportedLimit: ReportedLimit;
  #lowQuotaIntervalMs = 0;
  #throttledCount = 0;
  #hintBucketFullAt = 0;

  constructor(policy: QuotaPolicy, isAnonymous: boolean) {
    this.#policy = policy;
    this.#reportedLimit = { isAnonymous, maxResetMs: 0 };
  }

  /** The shortest period in which every probed URL can be fetched once. */
  get minProbePeriodMs(): number {
    const intervalMs = Math.max(this.#policy.getRequestIntervalMs(this.#reportedLimit), this.#lowQuotaIntervalMs);
    return Math.max(this.probedUrlCount, 1) * intervalMs;
  }

  /**
   * Whether a hint may trigger a request before the next probe. A busy repository sends more hints than the quota
   * allows.
   */
  tryConsumeHintToken(now: number): boolean {
    const { burst, refillMs } = this.#policy.getHintBudget(this.#reportedLimit);
    const bucket = new TokenBucketPolicy(burst * refillMs);
    if (bucket.getBalance(this.#hintBucketFullAt, now) < refillMs) return false;
    this.#hintBucketFullAt = bucket.spend(this.#hintBucketFullAt, now, refillMs);
    return true;
  }

  /** Updates the quota from a response, and returns whether the request was throttled. */
  recordResponse(status: number, headers: Record<string, string>, body: string, now: number): boolean {
    const [limit = NaN, remaining = NaN, reset = NaN] = ['limit', 'remaining', 'reset'].map((name) =>
      Number(headers[this.#policy.headerPrefix + name]),
    );
    // The reset time is relative to the server's clock.
    const serverNow = Date.parse(headers['date'] ?? '') || now;
    const untilResetMs = reset * SECOND - serverNow;
    const retryAfterMs = parseRetryAfterMs(headers, now);
    const isThrottled =
      status === 429 ||
      (status === 403 && (remaining === 0 || retryAfterMs >= 0 || /rate limit/i.test(body))) ||
      (status === 503 && retryAfterMs >= 0);

    if (limit > 0) {
      const previousResetMs = limit === this.#reportedLimit.limit ? this.#reportedLimit.maxResetMs : 0;
      this.#reportedLimit = {
        ...this.#reportedLimit,
        limit,
        maxResetMs: Math.max(previousResetMs, untilResetMs || 0),
      };
    }
    this.#lowQuotaIntervalMs =
      remaining < limit / 10 && untilResetMs > 0 ? (untilResetMs / (remaining + 1)) * INTERVAL_SAFETY_FACTOR : 0;
    this.#throttledCount = isThrottled ? this.#throttledCount + 1 : 0;
    const exhaustedPauseMs = remaining === 0 && untilResetMs > 0 ? untilResetMs : undefined;
    const backoffMs = isThrottled ? Math.min(MINUTE * 2 ** (this.#throttledCount - 1), 15 * MINUTE) : 0;
    const pauseMs = isThrottled && retryAfterMs >= 0 ? retryAfterMs : (exhaustedPauseMs ?? backoffMs);
    if (pauseMs > 0) this.pausedUntil = Math.max(this.pausedUntil, now + Math.min(pauseMs, MAX_PAUSE_MS));
    return isThrottled;
  }
}
