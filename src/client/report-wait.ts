// How long a caller that blocks a harness waits for the daemon. Timeouts count from the oldest report in the queue, so
// all such callers together wait at most once in an outage.
import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Refusal } from '../contract/refusal.ts';
import { SECOND } from '../core/duration.ts';
import { isProcessSuspended } from '../core/process-info.ts';
import { isProcessRunning } from '../core/processes.ts';
import type { Connection } from './connection.ts';
import { ReportQueue, type QueueEntry } from './report-queue.ts';

type DaemonAddress = Pick<Connection, 'home' | 'remoteUrl'>;

const POLL_INTERVAL_MS = 2;
/** A shorter timeout would mistake a busy daemon for a hung one. */
const RECEIVE_TIMEOUT_MS = SECOND;
const REMOTE_RECEIVE_TIMEOUT_MS = 2 * SECOND;
/** Leaves a stop hook time for its own requests. */
const APPLY_TIMEOUT_MS = 4 * SECOND;

export interface ReportWaitOptions {
  /** Nothing can reach the conversation after this wait, so a hung daemon gets as long as a slow store. */
  isLastAttempt?: boolean | undefined;
  signal?: AbortSignal | undefined;
}

/** Lists the reports that the daemon should have applied by now. */
export function listOverdueReports(
  { home, remoteUrl }: DaemonAddress,
  { isLastAttempt }: ReportWaitOptions = {},
): QueueEntry[] {
  const receiveTimeoutMs = remoteUrl ? REMOTE_RECEIVE_TIMEOUT_MS : RECEIVE_TIMEOUT_MS;
  // A daemon that has just started is not late with the reports that its predecessor left.
  const daemonStats = remoteUrl ? undefined : statSync(home.getPath('daemon.json'), { throwIfNoEntry: false });
  return new ReportQueue(home, remoteUrl).list().filter(({ addedAt, isReceived }) => {
    const ageMs = Math.min(...[addedAt, daemonStats?.mtimeMs ?? addedAt].map((time) => Math.abs(Date.now() - time)));
    return ageMs > (isReceived || isLastAttempt ? APPLY_TIMEOUT_MS : receiveTimeoutMs);
  });
}

/** Resolves once the daemon has applied the report `id`, and so all before it. Rejects if the daemon is unavailable. */
export async function waitForReport(daemon: DaemonAddress, id: string, options: ReportWaitOptions = {}): Promise<void> {
  const queue = new ReportQueue(daemon.home, daemon.remoteUrl);
  const pid = daemon.remoteUrl ? undefined : daemon.home.readDaemonInfo()?.pid;
  while (queue.has(id)) {
    const overdueReports = listOverdueReports(daemon, options);
    // Only the store is unavailable. The caller's own requests show for how long.
    if (options.isLastAttempt && overdueReports.length > 0 && overdueReports.every(({ isReceived }) => isReceived))
      return;
    if (overdueReports.length > 0 || (pid !== undefined && isProcessSuspended(pid)))
      throw new Refusal('daemon_unavailable', `The daemon is not applying the reports in ${queue.directory}.`);
    await sleep(POLL_INTERVAL_MS, undefined, { signal: options.signal });
  }
}

/** Resolves to the result of `request`, or to undefined after `timeoutMs` or once the home's daemon is found hung. */
export async function waitUnlessHung<T>(
  daemon: DaemonAddress,
  timeoutMs: number,
  request: Promise<T>,
): Promise<T | undefined> {
  const { promise: hang, resolve } = Promise.withResolvers<undefined>();
  const info = daemon.remoteUrl ? undefined : daemon.home.readDaemonInfo();
  try {
    if (info && isProcessRunning(info.pid))
      waitForReport(daemon, new ReportQueue(daemon.home).add({ occurredAt: Date.now() })).catch(() =>
        resolve(undefined),
      );
  } catch {
    // The home cannot be written. `timeoutMs` still applies.
  }
  return Promise.race([request, hang, sleep(timeoutMs, undefined, { ref: false })]);
}
