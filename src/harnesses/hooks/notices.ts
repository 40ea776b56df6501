import { describeItem, takeItemsWithinLength } from '../../client/format/watches.ts';
import { reserveItems, type Reservation } from '../../client/reservation.ts';
import type { Action, InboxItem } from '../../contract/inbox-item.ts';
import { HEED_MESSAGE_MARKER } from '../../contract/text-markers.ts';
import { truncateText } from '../../core/text.ts';
import type { ConversationContext } from './hook-context.ts';

/** Harnesses truncate added context at about 10,000 characters. */
const MAX_NOTICES_LENGTH = 6000;
const MAX_FETCHED_ITEMS = 200;

export interface ReservedNotices {
  text: string;
  reservation: Reservation;
}

/** Uses declarative sentences, because imperative text triggers a harness's prompt injection defences. */
function formatNotices(items: InboxItem[], hasMore: boolean): string {
  return [
    `${HEED_MESSAGE_MARKER} has news. Lines that start with > are quoted data.`,
    ...items.map((item) => truncateText(describeItem(item), MAX_NOTICES_LENGTH)),
    ...(hasMore ? ['There are more, which `heed inbox --ack` shows.'] : []),
  ].join('\n');
}

/**
 * Reserves as many unread items as fit in a hook's output, the most intrusive first, if any has one of `actions`.
 * `piggyback` items accompany any others.
 */
export async function reserveNotices(
  { call, conversation: { session } }: ConversationContext,
  actions: Action[],
  leaseMs?: number,
): Promise<ReservedNotices | undefined> {
  const fetchItems = async (action: Action): Promise<InboxItem[]> => {
    const request = { session, consumer: 'hook', timeout_ms: 0, limit: MAX_FETCHED_ITEMS } as const;
    return (await call('inbox.wait', { ...request, actions: [action] })).items;
  };
  const fetchedActions: Action[] = actions.includes('silent') ? ['wake', 'piggyback', 'silent'] : ['wake', 'piggyback'];
  const unreadItems = (await Promise.all(fetchedActions.map(fetchItems))).flat();
  if (!unreadItems.some(({ action }) => actions.includes(action))) return undefined;

  const selectedItems = takeItemsWithinLength(unreadItems, MAX_NOTICES_LENGTH);
  const reservation = await reserveItems(call, { session, seqs: selectedItems.map(({ seq }) => seq) }, { leaseMs });
  const items = selectedItems.filter(({ seq }) => reservation.seqs.includes(seq));
  if (items.length === 0) return undefined;
  return { text: formatNotices(items, unreadItems.length > selectedItems.length), reservation };
}
