import { sql } from 'kysely';
import { fromJson } from '../../core/json.ts';
import type { Tx } from '../../store/store.ts';

/** Requests a check of each watch that waits for `session`, which has stopped or ended. */
export async function notifySessionWatches(tx: Tx, agentId: string, session: string): Promise<void> {
  const watches = await tx
    .selectFrom('watches')
    .select(['flow_id', 'plan'])
    .where('agent_id', '=', agentId)
    .where('phase', '=', sql.lit('open'))
    .where(sql<string>`plan`, 'like', '%"session":%')
    // The order selects the index by agent. The expiry index would read every agent's open watches.
    .orderBy('flow_id')
    .execute();
  for (const { flow_id, plan } of watches)
    if (fromJson(plan).grants.agent?.session === session)
      tx.signal('checkRequested', tx.daemonId, flow_id, 'change', false);
}
