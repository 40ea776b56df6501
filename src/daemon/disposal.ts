import { setTimeout as sleep } from 'node:timers/promises';
import { SHUTDOWN_TIMEOUT_MS } from '../client/daemon-control.ts';
import type { Log } from '../core/log.ts';

/** Begins the disposal of every resource, in order, before waiting for any. */
export async function disposeConcurrently(resources: (AsyncDisposable | undefined)[]): Promise<void> {
  await Promise.all(resources.map(async (resource) => resource?.[Symbol.asyncDispose]()));
}

/** Neither rejects nor hangs, so that the caller can report the original error even if a component cannot be stopped. */
export async function disposeAfterFailedStart(resources: AsyncDisposableStack, log: Log): Promise<void> {
  const timeout = sleep(SHUTDOWN_TIMEOUT_MS, undefined, { ref: false });
  await Promise.race([resources.disposeAsync(), timeout]).catch((err: unknown) =>
    log.warn({ err }, 'the clean-up after a failed start also failed'),
  );
}
