import type { Reply, Request } from '../../src/contract/operations/index.ts';
import { callOperation } from './api.ts';
import { useLoad, useOperation, type LoadState } from './load.ts';

/** Nothing can be approved unless `isRefreshed`, which means that the daemon has read the worktree for this page. */
export type Review = Reply<'run.review'> & { isRefreshed: boolean };

/** Reading a worktree can take seconds, so this first returns the run as it is stored. */
export function useReview(request: Request<'run.review'>): LoadState<Review> {
  const stored = useOperation('run.review', { ...request, refresh: false }, { isLive: false });
  const isShown = stored.data !== undefined;
  const refreshed = useLoad([request, isShown], async () =>
    isShown ? callOperation('run.review', request) : undefined,
  );
  if (refreshed.error) return { error: refreshed.error };
  const review = refreshed.data ?? stored.data;
  return { data: review && { ...review, isRefreshed: review === refreshed.data }, error: stored.error };
}
