import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { Reply } from '../../contract/operations/index.ts';
import type { Reader } from '../../store/store.ts';

type UnendedWatches = Reply<'flow.instance.live'>['instances'];

/**
 * Reads in batches, so that other requests are served meanwhile. The result need not be one snapshot: its reader has
 * already subscribed to the lifecycle events, and compares each watch's own `seq` with theirs.
 */
export async function listUnendedWatches(db: Reader, batchSize = 1000): Promise<UnendedWatches> {
  const watches: UnendedWatches = [];
  for (;;) {
    const batch = await db
      .selectFrom('watches')
      .select(['agent_id', 'expires_at', 'flow_id', 'seq', 'package as template', 'version'])
      .where('kind', '=', 'watch')
      .where('phase', '!=', 'ended')
      .where('private_to', 'is', null)
      .where('flow_id', '>', watches.at(-1)?.flow_id ?? '')
      .orderBy('flow_id')
      .limit(batchSize)
      .execute();
    watches.push(...batch);
    if (batch.length < batchSize) return watches;
    await yieldToEventLoop();
  }
}
