import { isTransientOutage, WaitTimeoutError, type WaitRetrier } from '../client/outage.ts';
import type { Call } from '../contract/operations/index.ts';

/**
 * Runs a step that precedes a wait. With a `retrier`, it is retried during outages and ends at the wait's timeout, with
 * an error that ends in `timeoutHint`.
 */
export async function runSetupStep<T>(
  call: Call,
  retrier: WaitRetrier | undefined,
  step: (call: Call) => Promise<T>,
  timeoutHint: string,
): Promise<T> {
  if (!retrier) return step(call);
  try {
    return await retrier.retry(
      (timeout) =>
        step((name, request, signal) => call(name, request, signal ? AbortSignal.any([signal, timeout]) : timeout)),
      isTransientOutage,
    );
  } catch (error) {
    if (!(error instanceof WaitTimeoutError)) throw error;
    throw new WaitTimeoutError(error.code, `${error.message} ${timeoutHint}`, error.detail);
  }
}
