import { LRUCache } from 'lru-cache';
import pLimit, { type LimitFunction } from 'p-limit';
import type { WebReply, WebRequest } from '../../contract/web.ts';
import type { Clock } from '../../core/clock.ts';
import { sha256 } from '../../core/digest.ts';
import { describeDuration, HOUR, MINUTE } from '../../core/duration.ts';
import { toCanonicalJson } from '../../core/json.ts';
import { CallError } from '../call-error.ts';
import { RateLimitQuota, selectQuotaPolicy } from '../../forges/quota.ts';
import type { NetSettings, HttpTransport } from './transport.ts';

const MAX_CONCURRENT_REQUESTS_PER_HOST = 8;
const MAX_CACHE_BYTES = 32 * 1024 * 1024;
const CACHE_ENTRY_OVERHEAD_BYTES = 2000;
const FAILURES_BEFORE_BACKOFF = 3;
const MAX_BACKOFF_MS = 5 * MINUTE;

/** GitHub answers no GraphQL query without a token. */
const UNSENT_QUERY_REPLY = {
  status: 401,
  headers: {},
  body: '',
  periodMs: 0,
  authenticated: false,
  fingerprint: 'unsent',
};

/** Returns the secret of the credential `name`, if it may be sent to `host` and `path`. */
export type SecretFinder = (name: string, host: string, path: string) => Promise<string | undefined>;

/** Excludes cached responses that were requested before `requestedAfter`, on the monotonic clock. */
export interface Freshness {
  requestedAfter: number;
  /** An event suggested a change. Hints are rate-limited, and one over the limit accepts an older response. */
  isHint?: boolean;
}

type ResponseContent = Pick<WebReply, 'status' | 'headers' | 'body' | 'fingerprint'>;

interface CachedResponse {
  outcome: ResponseContent | CallError;
  /** The last 200 response, whose ETag is sent on revalidation. The body and the ETag are always replaced together. */
  lastSuccess: ResponseContent | undefined;
  failureCount: number;
  readAt: number;
  /** When the request was sent, on the monotonic clock. */
  requestedAt: number;
}

/** A request with its secret, quota and cache key. Requests with the same `key` share a cached response. */
interface RequestTarget {
  request: WebRequest;
  key: string;
  host: string;
  secret: string | undefined;
  quota: RateLimitQuota;
}

/** The HTTP client of all checks. Its shared cache makes many watches cost a server no more than one watch. */
export class WebClient implements AsyncDisposable {
  readonly #clock: Clock;
  readonly #settings: NetSettings;
  readonly #findSecret: SecretFinder;
  readonly #cache = new LRUCache<string, CachedResponse>({
    maxSize: MAX_CACHE_BYTES,
    sizeCalculation: ({ outcome, lastSuccess }) =>
      CACHE_ENTRY_OVERHEAD_BYTES +
      (lastSuccess?.body.length ?? 0) +
      (outcome !== lastSuccess && 'body' in outcome ? outcome.body.length : 0),
  });
  readonly #inFlightRequests = new Map<string, { requestedAt: number; response: Promise<CachedResponse> }>();
  readonly #quotas = new Map<string, RateLimitQuota>();
  readonly #hostLimits = new Map<string, LimitFunction>();
  #transport: Promise<HttpTransport> | undefined;

  constructor(clock: Clock, settings: NetSettings, findSecret: SecretFinder) {
    this.#clock = clock;
    this.#settings = settings;
    this.#findSecret = findSecret;
  }

  /** Loaded on first use, since many daemons never fetch. */
  loadTransport(): Promise<HttpTransport> {
    return (this.#transport ??= import('./transport.ts').then(
      ({ HttpTransport }) => new HttpTransport(this.#settings),
    ));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await (await this.#transport)?.close();
  }

  /** Reuses a cached response that is younger than its refresh period and satisfies `freshness`. */
  async read(request: WebRequest, freshness?: Freshness): Promise<WebReply> {
    const target = await this.#resolveTarget(request);
    if (request.method === 'POST' && target.secret === undefined)
      return { ...UNSENT_QUERY_REPLY, readAt: this.#clock.now() };
    const { requestedAfter = 0, isHint = false } = (request.download ? undefined : freshness) ?? {};
    let response = this.#cache.get(target.key);
    const ageMs = this.#clock.now() - (response?.readAt ?? 0);
    // Sharing an in-flight request costs a hint no token.
    const tryAcquireRefresh = (): boolean =>
      !isHint ||
      (this.#inFlightRequests.get(target.key)?.requestedAt ?? -1) >= requestedAfter ||
      target.quota.tryConsumeHintToken(this.#clock.now());
    if (
      !response ||
      ageMs < 0 ||
      ageMs >= this.#getRefreshPeriodMs(target, response) ||
      (response.requestedAt < requestedAfter && tryAcquireRefresh())
    )
      response = await this.#refreshResponse(target, requestedAfter);
    if (response.outcome instanceof CallError) throw response.outcome;
    return {
      ...response.outcome,
      readAt: response.readAt,
      periodMs: this.#getRefreshPeriodMs(target, response),
      authenticated: target.secret !== undefined,
    };
  }

  /** Returns the time of the next probe of `request`, and the quota that the probe counts toward. */
  async getProbeSchedule(request: WebRequest): Promise<{ dueAt: number; quota: RateLimitQuota }> {
    const target = await this.#resolveTarget(request);
    const response = this.#cache.get(target.key);
    const now = this.#clock.now();
    const dueAt =
      response && response.readAt <= now
        ? response.readAt + this.#getRefreshPeriodMs(target, response)
        : now + this.#getRefreshPeriodMs(target, undefined);
    return { dueAt: Math.max(dueAt, target.quota.pausedUntil), quota: target.quota };
  }

  async #resolveTarget(request: WebRequest): Promise<RequestTarget> {
    const { url, method, headers, credential, grantedPath = '', body = '', revision = '', download } = request;
    const host = new URL(url).hostname;
    const secret = credential === undefined ? undefined : await this.#findSecret(credential, host, grantedPath);
    const identity = secret === undefined ? '' : sha256(secret);
    const isAnonymous = secret === undefined && credential !== undefined;
    const quota = this.#quotas.getOrInsertComputed(
      `${host} ${identity} ${isAnonymous} ${method === 'POST'}`,
      () => new RateLimitQuota(selectQuotaPolicy(request), isAnonymous),
    );
    const key = `${identity} ${method} ${url} ${toCanonicalJson([headers, body, revision, download !== undefined])}`;
    return { request, host, secret, quota, key };
  }

  #getRefreshPeriodMs(
    { request: { probeMs, expectDown, download }, quota }: RequestTarget,
    response: CachedResponse | undefined,
  ): number {
    if (download) return probeMs ?? 0;
    const isPermanentRedirect =
      response && 'status' in response.outcome && [301, 308].includes(response.outcome.status);
    // Only a 304 is exempt from the quota, so a permanent redirect is revalidated at most hourly.
    const basePeriodMs =
      probeMs === undefined ? 0 : Math.max(probeMs, quota.minProbePeriodMs, isPermanentRedirect ? HOUR : 0);
    const excessFailures = (response?.failureCount ?? 0) - FAILURES_BEFORE_BACKOFF;
    return excessFailures < 0 || expectDown
      ? basePeriodMs
      : Math.max(basePeriodMs, Math.min((probeMs ?? MINUTE) * 2 ** (excessFailures + 1), MAX_BACKOFF_MS));
  }

  /** Shares an in-flight request that satisfies `requestedAfter`, or queues a new one and caches its response. */
  #refreshResponse(target: RequestTarget, requestedAfter: number): Promise<CachedResponse> {
    const { key, host } = target;
    const existing = this.#inFlightRequests.get(key);
    if (existing && existing.requestedAt >= requestedAfter) return existing.response;
    const limit = this.#hostLimits.getOrInsertComputed(host, () => pLimit(MAX_CONCURRENT_REQUESTS_PER_HOST));
    // A queued request has not been sent yet, so it satisfies any `requestedAfter`.
    const inFlightRequest = {
      requestedAt: Infinity,
      response: limit(async () => {
        try {
          inFlightRequest.requestedAt = performance.now();
          const response = await this.#fetchResponse(target, inFlightRequest.requestedAt);
          if (response.requestedAt > (this.#cache.get(key)?.requestedAt ?? 0)) this.#cache.set(key, response);
          return response;
        } finally {
          if (this.#inFlightRequests.get(key) === inFlightRequest) this.#inFlightRequests.delete(key);
        }
      }),
    };
    this.#inFlightRequests.set(key, inFlightRequest);
    return inFlightRequest.response;
  }

  /** Updates the quota and failure count. Returns a `CallError` as the outcome, but throws if the quota is paused. */
  async #fetchResponse(target: RequestTarget, requestedAt: number): Promise<CachedResponse> {
    const { lastSuccess, failureCount = 0 } = this.#cache.get(target.key) ?? {};
    const readAt = this.#clock.now();
    const createRateLimitError = () =>
      new CallError(
        'rate_limited',
        `${target.host} has rate-limited requests for the next ${describeDuration(target.quota.pausedUntil - readAt)}`,
      );
    if (target.quota.pausedUntil > readAt) throw createRateLimitError();
    try {
      const outcome = await this.#sendConditionalRequest(target, lastSuccess);
      if (target.quota.recordResponse(outcome.status, outcome.headers, outcome.body, readAt))
        return { outcome: createRateLimitError(), lastSuccess, failureCount: 0, readAt, requestedAt };
      return {
        outcome,
        lastSuccess: outcome.status === 200 ? outcome : lastSuccess,
        failureCount: outcome.status >= 500 || outcome.status === 401 || outcome.status === 403 ? failureCount + 1 : 0,
        readAt,
        requestedAt,
      };
    } catch (error) {
      if (!(error instanceof CallError)) throw error;
      return { outcome: error, lastSuccess, failureCount: failureCount + 1, readAt, requestedAt };
    }
  }

  /** On a 304, returns `lastSuccess` with updated headers. Redacts the secret and omits cookies. */
  async #sendConditionalRequest(
    { request, secret }: RequestTarget,
    lastSuccess: ResponseContent | undefined,
  ): Promise<ResponseContent> {
    const etag = request.method === 'POST' ? undefined : lastSuccess?.headers['etag'];
    const requestHeaders = {
      ...request.headers,
      ...(etag && { 'if-none-match': etag }),
      ...(secret && { authorization: `Bearer ${secret}` }),
    };
    const [transport, { decodeBody }] = await Promise.all([this.loadTransport(), import('./charset.ts')]);
    const {
      status,
      headers: responseHeaders,
      bytes,
    } = await transport.sendToPublicHost({ ...request, headers: requestHeaders });
    // Some servers echo the request's headers.
    const redactSecret = (text: string): string => (secret ? text.replaceAll(secret, '[credential]') : text);
    const headers = Object.fromEntries(
      Object.entries(responseHeaders).flatMap(([name, value]) =>
        name === 'set-cookie' ? [] : [[name, redactSecret(value)]],
      ),
    );
    if (status === 304 && lastSuccess)
      return {
        ...lastSuccess,
        headers: { ...lastSuccess.headers, ...headers, 'content-type': lastSuccess.headers['content-type'] ?? '' },
      };
    return {
      status,
      headers,
      body: redactSecret(decodeBody(bytes, headers['content-type'])),
      fingerprint: `${status} ${sha256(bytes).slice(0, 24)}`,
    };
  }
}
