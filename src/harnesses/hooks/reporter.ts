import { validateHeaderValue } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection } from '../../client/connection.ts';
import type { ConversationRecord } from '../../client/conversations.ts';
import { ensureDaemon } from '../../client/daemon-control.ts';
import { isOutage, retryRequest } from '../../client/outage.ts';
import { shouldReplaceDaemon } from '../../client/replacement.ts';
import {
  getSessionKey,
  ReportQueue,
  sendReport,
  type QueueEntry,
  type Report,
  type ReportRequest,
} from '../../client/report-queue.ts';
import { listOverdueReports, waitForReport, type ReportWaitOptions } from '../../client/report-wait.ts';
import { hasStartFailedRecently, recordStartResult } from '../../client/start-failure.ts';
import type { Harness } from '../../contract/enums.ts';
import { isRefusal, Refusal } from '../../contract/refusal.ts';
import { MINUTE, SECOND } from '../../core/duration.ts';
import { isLockHeld, tryAcquireLock } from '../../core/file-lock.ts';
import { isProcessRunning } from '../../core/processes.ts';
import { canSkipDaemon, type SkippableRole } from '../skip-markers.ts';
import { spawnDetachedHook } from './detached.ts';
import { getAgentDirectory } from './hook-context.ts';

const LOCK_RETRY_DELAY_MS = 10;
const RETRY_DELAY_MS = SECOND;
const RETRY_TIMEOUT_MS = 10 * MINUTE;

/** How far a hook goes to reach the daemon. Each level also does what the lower ones do. */
const PRIORITY_LEVELS = {
  /** Restarts a crashed daemon, and does not undo `heed stop`. */
  default: 0,
  /** Starts a stopped daemon. */
  turnEnd: 1,
  /** Waits for the start even if the outage has already delayed another hook. */
  conversationStart: 2,
  /** Waits as long for a hung daemon as for a slow store, because nothing can reach the conversation afterwards. */
  lastAttempt: 3,
  /** Repeats a start that has just failed. */
  hold: 4,
};

export type ReportPriority = keyof typeof PRIORITY_LEVELS;

/** The lock of the one process that is sending a remote daemon's queue, so that the reports stay in order. */
const getLockPath = ({ directory }: ReportQueue): string => `${directory}.lock`;

/** A daemon at `HEED_URL` cannot read the home, so its reports are sent from here. */
async function sendRemoteReports(connection: Connection, queue: ReportQueue, signal?: AbortSignal): Promise<void> {
  const newestEntry = queue.list().at(-1);
  const token = newestEntry && queue.read(newestEntry)?.token;
  // A report's `elapsed_ms` would be too small if its own request waited for the daemon.
  await connection
    .createCall(token)('whoami', {}, signal)
    .catch((error: unknown) => {
      if (isRefusal(error, 'daemon_unavailable') || !(error instanceof Refusal)) throw error;
    });
  queue.markReceived();
  await queue.drain((token, session) => (name, body) => connection.createCall(token, session)(name, body, signal));
}

/** The work of the detached `report` process, which gets the queue applied after its hook has exited. */
export async function deliverReports(connection: Connection): Promise<void> {
  const { home, remoteUrl } = connection;
  if (!remoteUrl) {
    await ensureDaemon(home, { backsOff: true });
    return;
  }
  const queue = new ReportQueue(home, remoteUrl);
  const signal = AbortSignal.timeout(RETRY_TIMEOUT_MS);
  // A hook that adds a report while the lock is held leaves it to this process.
  while (queue.list().length > 0) {
    using lock = tryAcquireLock(getLockPath(queue));
    if (!lock) return;
    const getDelayMs = (error: unknown) => (isOutage(error) ? RETRY_DELAY_MS : undefined);
    await retryRequest(() => sendRemoteReports(connection, queue, signal), getDelayMs, signal);
  }
}

/** Queues the reports of one hook. Its disposal starts a daemon or a sender in the background, if they need one. */
export class Reporter implements Disposable {
  readonly #priority: ReportPriority;
  readonly #waitOptions: ReportWaitOptions;
  readonly #connection: Connection;
  readonly #harness: Harness;
  readonly #queue: ReportQueue;
  /** The reports that could not be written, as on a full disk. They are sent directly. */
  readonly #unqueuedReports: Report[] = [];
  #lastId: string | undefined;
  #flushResult: Promise<void> | undefined;
  #hasClosedSession = false;
  #isAwaitingStart = false;

  constructor(connection: Connection, harness: Harness, priority: ReportPriority = 'default', signal?: AbortSignal) {
    this.#priority = priority;
    this.#waitOptions = { isLastAttempt: this.#hasPriority('lastAttempt'), signal };
    this.#connection = connection;
    this.#harness = harness;
    this.#queue = new ReportQueue(connection.home, connection.remoteUrl);
  }

  /** Returns false if the report is only in memory, until `flush`. Without `request`, adds a probe. */
  add(record: ConversationRecord, request?: ReportRequest, occurredAt = Date.now()): boolean {
    const token = this.#connection.findAgentToken(getAgentDirectory(record));
    // Such a report could never be sent, and would block the queue.
    if (token !== undefined) validateHeaderValue('authorization', token);
    const report = { session: record.session, token, request, occurredAt };
    this.#flushResult = undefined;
    this.#hasClosedSession ||= request?.name === 'session.close';
    try {
      this.#lastId = this.#queue.add(report);
      return true;
    } catch {
      this.#unqueuedReports.push(report);
      return false;
    }
  }

  /** Whether the home's files show that the daemon has nothing for the hook `role` of the conversation. */
  canSkipDaemon(record: ConversationRecord, role: SkippableRole): boolean {
    const { home, remoteUrl } = this.#connection;
    // The marker does not yet reflect an inheritance or a claim that is still queued.
    if (remoteUrl || this.#hasClosedSession || (role === 'hold' && this.#hasQueuedClaim(record))) return false;
    if (!canSkipDaemon(home, record.session, role)) return false;
    // A probe gets a crashed daemon restarted, and lets the launcher skip tool hooks meanwhile.
    if (this.#lastId === undefined && this.#listEntries(record).length === 0 && !this.#isDaemonRunning())
      this.add(record);
    return true;
  }

  /** Resolves once the daemon has applied this hook's reports and a probe, and rejects if the daemon is unavailable. */
  flush(record: ConversationRecord): Promise<void> {
    if (!this.#flushResult) this.add(record);
    return (this.#flushResult ??= this.#waitForDaemon());
  }

  /** Sends the reports that the daemon cannot read from the home. Never rejects. */
  async sendRemaining(): Promise<void> {
    const hasRemoteReports = this.#connection.remoteUrl !== undefined && this.#lastId !== undefined;
    if (hasRemoteReports || this.#unqueuedReports.length > 0)
      await (this.#flushResult ??= this.#waitForDaemon()).catch(() => undefined);
  }

  [Symbol.dispose](): void {
    // A start that outlasts one hook would delay each later hook as long. The daemon continues to start.
    if (this.#isAwaitingStart) recordStartResult(this.#connection.home, { hasFailed: true });
    if (this.#lastId === undefined || !this.#queue.has(this.#lastId)) return;
    const needsProcess = this.#connection.remoteUrl
      ? !isLockHeld(getLockPath(this.#queue))
      : !this.#isDaemonRunning() && this.#mayStartDaemon();
    if (needsProcess) spawnDetachedHook(this.#harness, 'report').stdin.end();
  }

  #hasPriority(minPriority: ReportPriority): boolean {
    return PRIORITY_LEVELS[this.#priority] >= PRIORITY_LEVELS[minPriority];
  }

  #listEntries({ session }: ConversationRecord): QueueEntry[] {
    const key = getSessionKey(session);
    return this.#queue.list().filter(({ sessionKey }) => sessionKey === key);
  }

  #hasQueuedClaim(record: ConversationRecord): boolean {
    return this.#listEntries(record).some((entry) => this.#queue.read(entry)?.request?.name === 'session.claim');
  }

  /** The lock rules out a pid that another process has reused. */
  #isDaemonRunning(): boolean {
    const { home } = this.#connection;
    const info = home.readDaemonInfo();
    return (
      !!info && isProcessRunning(info.pid) && !shouldReplaceDaemon(info) && isLockHeld(home.getPath('daemon.lock'))
    );
  }

  #mayStartDaemon(): boolean {
    const { home } = this.#connection;
    const wasStopped = home.readDaemonInfo() === undefined;
    return !hasStartFailedRecently(home) && (!wasStopped || this.#hasPriority('turnEnd'));
  }

  async #waitForDaemon(): Promise<void> {
    const connection = this.#connection;
    const { signal } = this.#waitOptions;
    const isOverdue = listOverdueReports(connection, this.#waitOptions).length > 0;
    if (connection.remoteUrl) {
      if (this.#lastId !== undefined) return this.#waitForRemoteDaemon(this.#lastId, isOverdue);
    } else if (!this.#isDaemonRunning()) {
      const repeatsFailedStart = this.#hasPriority('hold');
      const awaitsStart = this.#hasPriority('conversationStart') || !isOverdue;
      if (!repeatsFailedStart && !(awaitsStart && this.#mayStartDaemon()))
        throw new Refusal('daemon_unavailable', 'The daemon is not running.');
      this.#isAwaitingStart = true;
      await ensureDaemon(connection.home, { signal, backsOff: !repeatsFailedStart }).finally(() => {
        this.#isAwaitingStart = signal?.aborted === true;
      });
    }
    if (this.#lastId !== undefined) await waitForReport(connection, this.#lastId, this.#waitOptions);
    for (const report of this.#unqueuedReports.splice(0))
      await sendReport((token, session) => connection.createCall(token, session), report);
  }

  async #waitForRemoteDaemon(id: string, isOverdue: boolean): Promise<void> {
    const controller = new AbortController();
    const signal = AbortSignal.any([
      controller.signal,
      ...(this.#waitOptions.signal ? [this.#waitOptions.signal] : []),
    ]);
    const sendReports = async (): Promise<void> => {
      // The process that holds the lock may exit before it sends this hook's reports.
      for (; ; await sleep(LOCK_RETRY_DELAY_MS, undefined, { signal })) {
        using lock = tryAcquireLock(getLockPath(this.#queue), 0);
        if (lock) return await sendRemoteReports(this.#connection, this.#queue, signal);
      }
    };
    const application = waitForReport(this.#connection, id, { ...this.#waitOptions, signal });
    const tasks = isOverdue ? [application] : [application, sendReports()];
    try {
      await Promise.race(tasks);
    } finally {
      controller.abort();
      await Promise.allSettled(tasks);
    }
  }
}
