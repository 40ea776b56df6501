import type { ItemContent } from '../contract/inbox-item.ts';
import { deduplicateValues } from '../core/collections.ts';
import { toJson } from '../core/json.ts';
import { insertAll, insertWithClauses } from '../store/batches.ts';
import type { Schema } from '../store/schema.ts';
import type { Tx } from '../store/store.ts';
import { foldBacklog } from './fold-backlog.ts';
import { ANY_SESSION, hasOwnDeliveries, NO_SESSION, OWNER_SESSION } from './recipients.ts';
import { SessionRoster } from './session-roster.ts';
import { loadSubscribersByWatch } from './subscribers.ts';

export interface NewItem {
  agentId: string;
  /** Null for a notice that belongs to no watch. */
  watchId: string | null;
  incarnation: number | null;
  content: ItemContent;
  replaceKey?: string | undefined;
  /** `note` and `session` apply to a notice with no watch. Without `session`, any one reader takes the notice. */
  note?: string | undefined;
  session?: string | undefined;
  /** Where a `session` of `NO_SESSION` asked, if that is known. */
  worktree?: string | null | undefined;
}

/** Stores `newItems` in their agents' inboxes, with a delivery for each session subscribed to the item's watch. */
export async function storeItems(tx: Tx, newItems: NewItem[], now: number): Promise<NewItem[]> {
  const subscribersByWatch = await loadSubscribersByWatch(
    tx,
    deduplicateValues(newItems.flatMap(({ watchId }) => watchId ?? [])),
  );
  const items = omitReplacedItems(
    newItems.flatMap((item) => routeItem(item, subscribersByWatch.get(item.watchId ?? ''))),
  );
  const previousSeqs = await reserveSequenceNumbers(tx, items);
  const lastSeqs = new Map(previousSeqs);
  // After the counters are locked, so that this cannot deadlock with another daemon's `foldBacklog`.
  await deleteReplacedItems(tx, items);
  const rows: Schema['inbox_items'][] = [];
  const deliveries: Schema['inbox_deliveries'][] = [];

  for (const { agentId, watchId, incarnation, content, replaceKey, note, session: targetSession, worktree } of items) {
    const seq = (lastSeqs.get(agentId) ?? 0) + 1;
    lastSeqs.set(agentId, seq);
    const subscribers =
      targetSession === undefined
        ? (subscribersByWatch.get(watchId ?? '')?.filter((subscriber) => subscriber.agent_id === agentId) ?? [])
        : [{ session: targetSession, note: note ?? null, worktree }];
    const sessionSubscribers = subscribers.filter(({ session }) => hasOwnDeliveries(session));
    const visibility = chooseVisibility(subscribers.map(({ session }) => session));
    const rowSubscriber = subscribers.find(({ session }) => !hasOwnDeliveries(session)) ?? sessionSubscribers[0];
    for (const { session, note } of sessionSubscribers)
      deliveries.push({
        agent_id: agentId,
        session,
        seq,
        note,
        reserved_by: null,
        dismissed: 0,
        reserved_until: 0,
        attempt_count: 0,
      });
    rows.push({
      agent_id: agentId,
      seq,
      flow_id: watchId,
      incarnation,
      content: toJson(content),
      // An outcome is never replaced.
      replace_key: content.outcome ? null : (replaceKey ?? null),
      note: note ?? rowSubscriber?.note ?? null,
      action: content.action,
      visibility,
      worktree:
        visibility === 'own' ? (subscribers.find(({ session }) => session === NO_SESSION)?.worktree ?? null) : null,
      dismissed: 0,
      at: now,
      reserved_until: 0,
      attempt_count: 0,
    });
  }
  await insertAll(tx, 'inbox_items', rows);
  await insertAll(tx, 'inbox_deliveries', deliveries);
  for (const [agentId, previousSeq] of previousSeqs)
    await foldBacklog(tx, agentId, { previousSeq, lastSeq: lastSeqs.get(agentId) ?? previousSeq }, now);
  await signalRecipients(tx, rows, deliveries);
  return items;
}

function chooseVisibility(sessions: string[]): Schema['inbox_items']['visibility'] {
  // A session that asked for a watch is the one conversation to wake, even if a person set that watch too.
  if (sessions.some(hasOwnDeliveries)) return sessions.includes(NO_SESSION) ? 'own' : 'mirror';
  return sessions.includes(NO_SESSION) && !sessions.includes(ANY_SESSION) ? 'own' : 'shared';
}

async function signalRecipients(
  tx: Tx,
  rows: Schema['inbox_items'][],
  deliveries: Schema['inbox_deliveries'][],
): Promise<void> {
  const sharedRows = rows.filter(({ action, visibility }) => action !== 'silent' && visibility === 'shared');
  for (const agentId of new Set(sharedRows.map((row) => row.agent_id))) tx.signal('sessionChanged', agentId, null);
  for (const [agentId, agentDeliveries] of Map.groupBy(deliveries, (delivery) => delivery.agent_id)) {
    const roster = await SessionRoster.load(tx, agentId);
    for (const session of deduplicateValues(agentDeliveries.map((delivery) => delivery.session)))
      tx.signal('sessionChanged', agentId, roster.findRecipient(session) ?? null);
  }
}

/** Routes `item` to the agent's owner if the owner subscribed, and to the agent unless only the owner did. */
function routeItem(item: NewItem, subscribers: Schema['watch_subscribers'][] = []): NewItem[] {
  const owner = subscribers.find(({ session }) => session === OWNER_SESSION);
  if (!owner) return [item];
  return [{ ...item, agentId: owner.agent_id }, ...(subscribers.length > 1 ? [item] : [])];
}

/** Returns `items` with only the last one for each `replaceKey` of a watch. */
function omitReplacedItems(items: NewItem[]): NewItem[] {
  const itemsByKey = Map.groupBy(
    items.filter((item) => item.replaceKey !== undefined),
    (item) => toJson([item.agentId, item.watchId, item.replaceKey]),
  );
  const replacedItems = new Set(itemsByKey.values().flatMap((sameKeyItems) => sameKeyItems.slice(0, -1)));
  return items.filter((item) => !replacedItems.has(item));
}

/** Deletes the stored items whose `replace_key` matches one of `items`. */
async function deleteReplacedItems(tx: Tx, items: NewItem[]): Promise<void> {
  for (const { agentId, watchId, incarnation, replaceKey } of items) {
    if (replaceKey === undefined) continue;
    await tx
      .deleteFrom('inbox_items')
      .where('flow_id', '=', watchId)
      .where('replace_key', '=', replaceKey)
      .where('agent_id', '=', agentId)
      .where('incarnation', '=', incarnation)
      .execute();
  }
}

/** Returns each agent's last `seq` before `items`. The counters stay locked until commit, so readers see no gaps. */
async function reserveSequenceNumbers(tx: Tx, items: NewItem[]): Promise<Map<string, number>> {
  const itemsByAgent = Map.groupBy(items, (item) => item.agentId);
  const countItems = (agentId: string): number => itemsByAgent.get(agentId)?.length ?? 0;
  const increments = [...itemsByAgent.keys()]
    .toSorted()
    .map((agent_id) => ({ agent_id, last_seq: countItems(agent_id) }));
  const counters = await insertWithClauses(tx, 'inbox_counters', increments, 'add', (insert) =>
    insert
      .onConflict((conflict) =>
        conflict
          .column('agent_id')
          .doUpdateSet((eb) => ({ last_seq: eb('inbox_counters.last_seq', '+', eb.ref('excluded.last_seq')) })),
      )
      .returning(['agent_id', 'last_seq']),
  );
  return new Map(counters.map(({ agent_id, last_seq }) => [agent_id, last_seq - countItems(agent_id)]));
}
