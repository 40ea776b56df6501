import { sql } from 'kysely';
import { DAY, MINUTE } from '../core/duration.ts';
import type { Reader, Tx } from '../store/store.ts';
import { isNamedSession } from './recipients.ts';

/** How long a wake-up may stay unread before a person is told. */
export const UNTAKEN_AFTER_MS = 5 * MINUTE;
const MAX_AGE_MS = 7 * DAY;

/** The overdue wake-ups of one session, or with a null `session` those that are addressed to no conversation. */
export interface UntakenItems {
  agent_id: string;
  session: string | null;
  count: number;
  since: number;
  last_seq: number;
}

/** Omits reserved items, which a consumer is delivering or a set is withholding. Undefined `agentIds` selects all. */
export async function listUntakenItems(
  db: Reader,
  agentIds: string[] | undefined,
  now: number,
): Promise<UntakenItems[]> {
  const summaryColumns = [
    sql<number>`count(*)`.as('count'),
    sql<number>`min(at)`.as('since'),
    sql<number>`max(item.seq)`.as('last_seq'),
  ] as const;
  // The addition prevents use of the time index, which covers a week of items that were read.
  const isOverdue = sql<boolean>`action = 'wake' and item.dismissed = 0
    and at + 0 between ${now - MAX_AGE_MS} and ${now - UNTAKEN_AFTER_MS}`;
  const sessionRows = await db
    .selectFrom('inbox_deliveries as delivery')
    .innerJoin('inbox_items as item', (join) =>
      join.onRef('item.agent_id', '=', 'delivery.agent_id').onRef('item.seq', '=', 'delivery.seq'),
    )
    .select(['delivery.agent_id', 'session', ...summaryColumns])
    .where(isOverdue)
    .where('delivery.dismissed', '=', 0)
    .where('delivery.reserved_until', '<=', now)
    .$if(agentIds !== undefined, (query) => query.where('delivery.agent_id', 'in', agentIds ?? []))
    .groupBy(['delivery.agent_id', 'session'])
    .execute();
  const agentRows = await db
    .selectFrom('inbox_items as item')
    .select(['agent_id', ...summaryColumns])
    .where('visibility', 'is not', null)
    .where('visibility', '!=', 'mirror')
    // A request from a plain shell is usually a person's own, who needs no notice of the decision.
    .where('flow_id', 'is not', null)
    .where(isOverdue)
    .where('reserved_until', '<=', now)
    .$if(agentIds !== undefined, (query) => query.where('agent_id', 'in', agentIds ?? []))
    .groupBy('agent_id')
    .execute();
  return [
    ...sessionRows.filter(({ session }) => isNamedSession(session)),
    ...agentRows.map((row) => ({ ...row, session: null })),
  ];
}

export async function dismissUntakenItems(
  tx: Tx,
  { agent_id, session, last_seq }: { agent_id: string; session?: string | undefined; last_seq: number },
): Promise<void> {
  const update =
    session === undefined
      ? tx
          .updateTable('inbox_items')
          .set({ dismissed: 1 })
          .where('agent_id', '=', agent_id)
          .where('seq', '<=', last_seq)
          .where('visibility', 'in', ['shared', 'own'])
      : tx
          .updateTable('inbox_deliveries')
          .set({ dismissed: 1 })
          .where((eb) => eb.and({ agent_id, session }))
          .where('seq', '<=', last_seq);
  await update.execute();
}
