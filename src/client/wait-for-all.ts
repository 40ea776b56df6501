import type { Call } from '../contract/operations/index.ts';
import { waitForNotices, type NoticeWaitOptions, type WaitResult } from './wait-for-notices.ts';

/**
 * Waits for each of `watchIds`, and passes each result to `handleResult` as it arrives. It stops at the first watch
 * that is not met, whose status it returns. The watches that are unfinished then continue.
 */
export async function waitForAllWatches(
  call: Call,
  watchIds: string[],
  options: NoticeWaitOptions,
  handleResult: (watchId: string, result: WaitResult) => Promise<void>,
): Promise<{ status: WaitResult['status']; unfinishedIds: string[] }> {
  const controller = new AbortController();
  const unfinishedIds = new Set(watchIds);
  let status: WaitResult['status'] = 'done';

  async function waitForWatch(watchId: string): Promise<void> {
    try {
      const result = await waitForNotices(call, { ...options, watchId, signal: controller.signal });
      if (result.status === 'timeout') {
        if (status === 'done') status = 'timeout';
        return;
      }
      unfinishedIds.delete(watchId);
      if (result.status !== 'done') {
        if (status === 'done' || status === 'timeout' || result.status === 'failed') status = result.status;
        controller.abort();
      }
      await handleResult(watchId, result);
    } catch (error) {
      if (controller.signal.aborted && unfinishedIds.has(watchId)) return;
      controller.abort();
      throw error;
    }
  }

  const results = await Promise.allSettled([...unfinishedIds].map(waitForWatch));
  const rejection = results.find((result) => result.status === 'rejected');
  if (rejection) throw rejection.reason;
  return { status, unfinishedIds: [...unfinishedIds] };
}
