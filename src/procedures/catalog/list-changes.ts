import type { Handlers } from '../../contract/operations/index.ts';
import { sha256 } from '../../core/digest.ts';
import { toJson } from '../../core/json.ts';
import { Waiters } from '../../core/waiters.ts';
import type { Store } from '../../store/store.ts';
import { selectVisibleProcedures } from './queries.ts';
import { createVaultHandlerWrappers } from './vault-access.ts';

/** Serves the long poll for a change in the list of procedures. */
export function createListChangeHandlers(store: Store): Pick<Handlers, 'procedure.wait'> {
  const waiters = new Waiters();
  for (const signalName of ['proceduresChanged', 'resync'] as const) store.on(signalName, () => waiters.wakeAll());

  // A hash of the caller's own list is the same after a restart, and reveals no change that the caller may not see.
  const computeRevision = createVaultHandlerWrappers(store).withReadAccess(async (db, principal) => {
    const query = selectVisibleProcedures(db, principal, undefined).where('deleted', '=', 0);
    return sha256(toJson(await query.select(['id', 'version']).orderBy('id').execute())).slice(0, 32);
  });

  return {
    async 'procedure.wait'(input, context) {
      const signal = context.signal();
      const deadline = performance.now() + input.timeout_ms;
      for (;;) {
        const remainingMs = deadline - performance.now();
        using waiter = waiters.start('', Math.max(remainingMs, 0), signal);
        const revision = await computeRevision(input, context);
        if (revision !== input.after || remainingMs <= 0) return { revision };
        await waiter.done;
        if (signal.aborted) return { revision };
      }
    },
  };
}
