import type { CallContext, Handlers } from '../contract/operations/index.ts';
import { executeInBatches } from '../store/batches.ts';
import type { Runtime } from '../store/runtime.ts';
import type { Authenticator } from './tokens.ts';

type Handler = (input: never, context: CallContext) => Promise<unknown>;

/** Makes a request fail if its token is revoked while its body is uploaded or its long poll is open. */
export class RevocationGuard {
  readonly #runtime: Runtime;
  readonly #authenticator: Authenticator;
  readonly #tokenHashByRequest = new Map<AbortController, string>();

  constructor(runtime: Runtime, authenticator: Authenticator) {
    this.#runtime = runtime;
    this.#authenticator = authenticator;
  }

  /** Subscribes to the store signals that may follow a revocation. */
  start(): void {
    const { store, log } = this.#runtime;
    for (const signalName of ['tokenRevoked', 'resync'] as const) {
      store.on(signalName, () => {
        this.#abortRevokedRequests().catch((err: unknown) =>
          log.warn({ err }, 'tokens of open requests could not be read'),
        );
      });
    }
  }

  wrapHandlers(handlers: Handlers): Handlers {
    const entries = Object.entries<Handler>(handlers).map(([name, handler]) => [name, this.#wrapHandler(handler)]);
    return Object.fromEntries(entries) as Handlers;
  }

  async #abortRevokedRequests(): Promise<void> {
    const requests = [...this.#tokenHashByRequest];
    if (requests.length === 0) return;
    const rows = await this.#runtime.store.read((db) =>
      executeInBatches(
        requests.map(([, tokenHash]) => tokenHash),
        (batch) => db.selectFrom('tokens').select('hash').where('hash', 'in', batch),
      ),
    );
    const validHashes = new Set(rows.map(({ hash }) => hash));
    for (const [controller, tokenHash] of requests) if (!validHashes.has(tokenHash)) controller.abort();
  }

  #wrapHandler(handler: Handler): Handler {
    return async (input, context) => {
      const { tokenHash } = context.caller;
      if (tokenHash === undefined) return handler(input, context);
      await this.#authenticator.authenticateHash(tokenHash);

      // Registered before the handler's first query, so that no revocation precedes the registration.
      const controller = new AbortController();
      this.#tokenHashByRequest.set(controller, tokenHash);
      let isLongPoll = false;
      const getSignal = (): AbortSignal => {
        isLongPoll = true;
        return AbortSignal.any([context.signal(), controller.signal]);
      };
      try {
        const reply = await handler(input, { ...context, signal: getSignal });
        // Other operations have committed, and some revoke their own token, so their reply is always returned.
        if (isLongPoll) await this.#authenticator.authenticateHash(tokenHash);
        return reply;
      } finally {
        this.#tokenHashByRequest.delete(controller);
      }
    };
  }
}
