import type { Reply } from '../../contract/operations/index.ts';
import type { Freshness } from '../../host/net/web-client.ts';
import type { CheckReason } from '../checks/admission.ts';

/** The resolvers of a manual check's promise. */
export interface CheckResolvers {
  resolve: (reply: Reply<'flow.check'>) => void;
  reject: (error: unknown) => void;
}

export interface CheckRequest {
  reason: CheckReason;
  resolvers?: CheckResolvers | undefined;
  freshness?: Freshness;
}

/** Requests for unscheduled checks. The queue is not persisted, because a lost request only delays a check. */
export class CheckRequestQueue {
  readonly #requestsByWatchId = new Map<string, CheckRequest[]>();

  /** Whether a request was added since the last `take`. */
  hasNewRequests = false;

  has(watchId: string): boolean {
    return this.#requestsByWatchId.has(watchId);
  }

  /** Each manual request gets its own check. Other requests are merged with a pending request. */
  add(watchId: string, request: CheckRequest): void {
    this.hasNewRequests = true;
    const pending = this.#requestsByWatchId.get(watchId);
    if (!pending) this.#requestsByWatchId.set(watchId, [request]);
    else if (pending[0]?.reason === 'due') pending[0] = request;
    else if (request.reason === 'manual') pending.push(request);
    else if (pending[0] && request.freshness)
      pending[0].freshness = { ...request.freshness, isHint: !pending[0].resolvers };
  }

  /** Removes and returns the oldest request of each idle watch, up to `limit` requests. */
  take(limit: number, isWatchIdle: (watchId: string) => boolean): Map<string, CheckRequest> {
    this.hasNewRequests = false;
    const taken = new Map<string, CheckRequest>();
    for (const [watchId, pending] of this.#requestsByWatchId) {
      if (taken.size >= limit) break;
      const request = isWatchIdle(watchId) ? pending.shift() : undefined;
      if (request) taken.set(watchId, request);
      if (pending.length === 0) this.#requestsByWatchId.delete(watchId);
    }
    return taken;
  }
}
