import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection } from '../../../client/connection.ts';
import { isOutage, retryRequest } from '../../../client/outage.ts';
import type { StopReason } from '../../../contract/command.ts';
import type { Call, Request } from '../../../contract/operations/index.ts';
import { isRefusal, Refusal } from '../../../contract/refusal.ts';
import { DAY, MINUTE } from '../../../core/duration.ts';
import { skipIfFileMissing } from '../../../core/errors.ts';
import type { SupervisorSpec } from './supervisor-state.ts';

const MIN_RETRY_DELAY_MS = 500;
const MAX_RETRY_DELAY_MS = 30_000;
/** The result exists only in this process until the daemon has stored it. */
const FINISH_RETRY_MS = 7 * DAY;
const NEW_TOKEN_TIMEOUT_MS = 10 * MINUTE;
const FLUSH_RETRY_MS = 10_000;
const FLUSH_TIMEOUT_MS = 30_000;
/** A failed poll is repeated well within this time. */
const DISCONNECTED_WINDOW_MS = 5000;

type HoldFields = Omit<Request<'command.hold'>, 'name' | 'run'>;
type FinishFields = Omit<Request<'command.finish'>, 'name' | 'run'>;

/** The delay grows with the outage, because each attempt may start a daemon that then fails. */
function retryWhile<T>(request: () => Promise<T>, isRetryable: (error: unknown, elapsedMs: number) => boolean) {
  const startedAt = performance.now();
  return retryRequest(request, (error) => {
    const elapsedMs = performance.now() - startedAt;
    if (!isRetryable(error, elapsedMs)) return undefined;
    return Math.min(Math.max(elapsedMs / 100, MIN_RETRY_DELAY_MS), MAX_RETRY_DELAY_MS);
  });
}

/** A supervisor's calls to the daemon. They outlast outages, and follow the project's token when it is replaced. */
export class DaemonLink implements Disposable {
  readonly #connection: Connection;
  readonly #spec: SupervisorSpec;
  readonly #onStop: (reason: StopReason) => void;
  #token: string | undefined;
  #isTokenRejected = false;
  #holdController = new AbortController();
  #lastFailureAt = -Infinity;

  constructor(connection: Connection, spec: SupervisorSpec, onStop: (reason: StopReason) => void) {
    this.#connection = connection;
    this.#spec = spec;
    this.#onStop = onStop;
    this.#token = this.#readToken();
  }

  get isDisconnected(): boolean {
    return performance.now() - this.#lastFailureAt < DISCONNECTED_WINDOW_MS;
  }

  /** Keeps a long poll open that carries `fields`, in place of the previous one. */
  hold(fields: HoldFields): void {
    this.#holdController.abort();
    this.#holdController = new AbortController();
    void this.#pollUntilAborted(fields, this.#holdController.signal);
  }

  async finish(fields: FinishFields): Promise<void> {
    const { name, run } = this.#spec;
    const canTokenChange = !process.env['HEED_TOKEN'];
    await retryWhile(
      () => this.#call('command.finish', { name, run, ...fields }),
      (error, elapsedMs) =>
        isRefusal(error, 'unauthenticated')
          ? canTokenChange && elapsedMs < NEW_TOKEN_TIMEOUT_MS && this.#readToken() !== undefined
          : isOutage(error) && elapsedMs < FINISH_RETRY_MS,
    );
  }

  /** The command blocks on output during a flush, so `FLUSH_TIMEOUT_MS` limits the delay from an unresponsive daemon. */
  flushWatches(): Promise<boolean> {
    const timeout = AbortSignal.timeout(FLUSH_TIMEOUT_MS);
    return retryWhile(
      () => this.#call('command.flush', { log: this.#spec.logPath }, timeout),
      (error, elapsedMs) => isOutage(error) && elapsedMs < FLUSH_RETRY_MS,
    ).then(
      (reply) => reply.watched,
      () => false,
    );
  }

  [Symbol.dispose](): void {
    this.#holdController.abort();
  }

  async #pollUntilAborted(fields: HoldFields, signal: AbortSignal): Promise<void> {
    const { name, run } = this.#spec;
    while (!signal.aborted) {
      try {
        const { current, stop_reason } = await this.#call('command.hold', { name, run, ...fields }, signal);
        if (stop_reason) return this.#onStop(stop_reason);
        // The store no longer has this execution, so it has no watch of it either.
        if (!current) return fields.progress?.will_retry ? this.#onStop('watch_ended') : undefined;
      } catch {
        if (signal.aborted) return;
        this.#lastFailureAt = performance.now();
        await sleep(MIN_RETRY_DELAY_MS);
      }
    }
  }

  /** Returns undefined once the worktree has been deleted. */
  #readToken(): string | undefined {
    return skipIfFileMissing(() => this.#connection.findAgentToken(this.#spec.directory));
  }

  readonly #call: Call = async (name, request, signal) => {
    if (this.#isTokenRejected) {
      const newToken = this.#readToken();
      if (newToken === undefined || newToken === this.#token)
        throw new Refusal('unauthenticated', 'The token that the command started with is no longer valid.');
      this.#token = newToken;
      this.#isTokenRejected = false;
    }
    const token = this.#token;
    try {
      return await this.#connection.createCall(token)(name, request, signal);
    } catch (error) {
      if (isRefusal(error, 'unauthenticated') && token === this.#token) this.#isTokenRejected = true;
      throw error;
    }
  };
}
