import type { PersonNotice } from '../contract/person-notice.ts';
import { fromJson } from '../core/json.ts';
import { formatCount } from '../core/text.ts';
import type { Reader, Tx } from '../store/store.ts';
import { isNonPrivateWatchItem } from './items.ts';

const MAX_TITLES_PER_ALERT = 5;
const MAX_ITEMS_PER_SCAN = 1000;

/** Lists an agent's watches whose results a set reports later, so that they need no alert. */
export type DeferredWatchLister = (db: Reader, agentId: string) => Promise<string[]>;

export async function skipUnreadAlerts(tx: Tx): Promise<void> {
  await tx
    .updateTable('inbox_counters')
    .set((eb) => ({ notified_seq: eb.ref('last_seq') }))
    .execute();
}

/** Returns one message per agent with unread wake-ups from before `cutoff`. Each wake-up is reported once. */
export async function collectUnreadAlerts(
  tx: Tx,
  cutoff: number,
  listDeferredWatchIds: DeferredWatchLister,
): Promise<{ messages: PersonNotice[]; oldestPendingAt: number }> {
  const counters = await tx
    .selectFrom('inbox_counters')
    .innerJoin('principals', 'id', 'agent_id')
    .select(['agent_id', 'name', 'last_seq', 'notified_seq'])
    .where('role', '=', 'agent')
    .whereRef('last_seq', '>', 'notified_seq')
    .execute();
  const messages: PersonNotice[] = [];
  let oldestPendingAt = Infinity;
  for (const { agent_id, name, last_seq, notified_seq } of counters) {
    const unreadQuery = tx
      .selectFrom('inbox_items')
      .where('agent_id', '=', agent_id)
      .where('seq', '>', notified_seq)
      .where('visibility', 'is not', null)
      .orderBy('seq');
    const firstRecentItem = await unreadQuery
      .select(['seq', 'at'])
      .where('at', '>', cutoff)
      .limit(1)
      .executeTakeFirst();
    const lastOverdueSeq = firstRecentItem ? firstRecentItem.seq - 1 : last_seq;
    const deferredIds = await listDeferredWatchIds(tx, agent_id);
    const overdueItems = await unreadQuery
      .select((eb) => ['content', isNonPrivateWatchItem(eb).as('canShowTitle')])
      .where('seq', '<=', lastOverdueSeq)
      .$if(deferredIds.length > 0, (query) =>
        query.where((eb) => eb('flow_id', 'is', null).or('flow_id', 'not in', deferredIds)),
      )
      .limit(MAX_ITEMS_PER_SCAN)
      .execute();
    const wakeUps = overdueItems
      .map(({ content, canShowTitle }) => ({ ...fromJson(content), canShowTitle }))
      .filter((item) => item.action === 'wake');
    const titles = wakeUps
      .slice(0, MAX_TITLES_PER_ALERT)
      .map((item) => (item.kind === 'digest' && item.canShowTitle ? item.title : `a notice of the kind ${item.kind}`));
    if (titles.length > 0)
      messages.push({
        kind: 'untaken',
        title: `${formatCount(wakeUps.length, 'wake-up')} for ${name} went unread for five minutes`,
        body: titles.join('\n'),
      });
    oldestPendingAt = Math.min(oldestPendingAt, firstRecentItem?.at ?? Infinity);
    await tx
      .updateTable('inbox_counters')
      .set({ notified_seq: lastOverdueSeq })
      .where('agent_id', '=', agent_id)
      .execute();
  }
  return { messages, oldestPendingAt };
}
