import { retryRequest } from '../client/outage.ts';
import type { Call } from '../contract/operations/index.ts';
import { HOUR, MINUTE, SECOND } from '../core/duration.ts';

/** Calls `notify` whenever the list of procedures changes, until `signal` aborts. It costs one idle long poll. */
export class PromptChangeMonitor {
  readonly #getCall: () => Call;
  readonly #notify: () => Promise<void> | void;
  readonly #signal: AbortSignal | undefined;
  #started: Promise<void> | undefined;

  constructor(getCall: () => Call, notify: () => Promise<void> | void, signal?: AbortSignal) {
    this.#getCall = getCall;
    this.#notify = notify;
    this.#signal = signal;
  }

  /** Resolves once later changes are certain to be reported. Further calls start nothing. */
  start(): Promise<void> {
    // If the revision cannot be read now, the first one that can counts as a change.
    return (this.#started ??= this.#fetchRevision(undefined)
      .catch(() => undefined)
      .then((revision) => void this.#reportChanges(revision).catch(() => undefined)));
  }

  async #fetchRevision(after: string | undefined): Promise<string> {
    return (await this.#getCall()('procedure.wait', { after, timeout_ms: HOUR }, this.#signal)).revision;
  }

  async #reportChanges(initialRevision: string | undefined): Promise<void> {
    let revision = initialRevision;
    while (!this.#signal?.aborted) {
      let delayMs = SECOND / 2;
      const latestRevision = await retryRequest(
        () => this.#fetchRevision(revision),
        () => (delayMs = Math.min(delayMs * 2, MINUTE)),
        this.#signal,
      );
      if (latestRevision !== revision) await this.#notify();
      revision = latestRevision;
    }
  }
}
