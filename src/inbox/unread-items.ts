import { sql, type ExpressionBuilder } from 'kysely';
import { ACTIONS, type InboxItem } from '../contract/inbox-item.ts';
import type { Input } from '../contract/operations/index.ts';
import { appendRunId } from '../contract/text-markers.ts';
import { prepareQuery } from '../store/prepared.ts';
import type { Schema } from '../store/schema.ts';
import type { Reader } from '../store/store.ts';
import { ITEM_COLUMNS, toItem } from './items.ts';
import { toWorktreeSession } from './recipients.ts';
import { listOwnedSessions, SessionRoster } from './session-roster.ts';
import { isRowOfOtherWorktree } from './worktree-readers.ts';

type QueryArgs = {
  agentId: string;
  watchId: string | null;
  after: number;
  limit: number;
  now: number;
  /** Joined with commas, because a list parameter would cost more than the rest of the query. */
  actions: string;
  notePattern: string;
  /** 1 if `worktrees` applies. */
  filtersByWorktree: number;
  /** These lists are never empty, because a prepared query with an empty list returns no rows. */
  excludedWatchIds: string[];
  sessions: string[];
  worktrees: string[];
  worktreeSessions: string[];
};

/** Every filter is in the query, because one that is applied after `limit` would hide later items. */
function prepareUnreadQueries(filtersByWatch: boolean) {
  const selectItems = (db: Reader, args: QueryArgs) =>
    db
      .selectFrom('inbox_items')
      .where('inbox_items.agent_id', '=', args.agentId)
      .where(sql<string>`${args.actions}`, 'like', sql<string>`'%' || action || '%'`)
      .$if(filtersByWatch, (query) => query.where('flow_id', '=', args.watchId))
      .$if(!filtersByWatch, (query) =>
        query.where(sql<string>`coalesce(flow_id, '-')`, 'not in', args.excludedWatchIds),
      )
      .limit(args.limit);
  const selectVisible = (db: Reader, args: QueryArgs) =>
    selectItems(db, args)
      .select([...ITEM_COLUMNS, 'note', 'attempt_count', 'visibility'])
      .where('seq', '>', args.after)
      .where('visibility', 'is not', null)
      .where('reserved_until', '<=', args.now)
      .where(sql<string>`coalesce(note, '')`, 'like', args.notePattern)
      .where(
        (eb) =>
          sql<boolean>`(${args.filtersByWorktree} = 1 and ${eb('worktree', 'not in', args.worktrees)}) is not true`,
      )
      .where((eb) => eb.not(isRowOfOtherWorktree(eb, args.worktrees, args.worktreeSessions)))
      .orderBy('seq');
  const hasDeliveryOutside = (eb: ExpressionBuilder<Schema, 'inbox_items'>, sessions: string[]) =>
    eb.exists(
      eb
        .selectFrom('inbox_deliveries as delivery')
        .select('delivery.seq')
        .whereRef('delivery.agent_id', '=', 'inbox_items.agent_id')
        .whereRef('delivery.seq', '=', 'inbox_items.seq')
        .where('delivery.session', 'not in', sessions),
    );
  return {
    selectVisible: prepareQuery(selectVisible),
    selectShared: prepareQuery((db, args: QueryArgs) =>
      selectVisible(db, args).where('visibility', '=', sql.lit('shared')),
    ),
    /** Excludes the items that are only for sessions, unless all are in `args.sessions`. */
    selectSessionless: prepareQuery((db, args: QueryArgs) =>
      selectVisible(db, args).where((eb) =>
        eb.or([eb('visibility', '!=', sql.lit('mirror')), eb.not(hasDeliveryOutside(eb, args.sessions))]),
      ),
    ),
    selectDelivered: prepareQuery((db, args: QueryArgs & { session: string }) =>
      selectItems(db, args)
        .innerJoin('inbox_deliveries as delivery', (join) =>
          join.onRef('delivery.agent_id', '=', 'inbox_items.agent_id').onRef('delivery.seq', '=', 'inbox_items.seq'),
        )
        .select([...ITEM_COLUMNS, 'delivery.note', 'delivery.attempt_count'])
        .where('delivery.session', '=', args.session)
        .where('delivery.seq', '>', args.after)
        .where('delivery.reserved_until', '<=', args.now)
        .where(sql<string>`coalesce(delivery.note, '')`, 'like', args.notePattern)
        .orderBy('delivery.seq'),
    ),
  };
}

const ALL_WATCHES_QUERIES = prepareUnreadQueries(false);
const SINGLE_WATCH_QUERIES = prepareUnreadQueries(true);

const toUnreadItem = (row: Parameters<typeof toItem>[0] & { attempt_count: number }): InboxItem =>
  row.attempt_count > 0 ? { ...toItem(row), repeat: true } : toItem(row);

/** The sort is stable, so an item that occurs twice keeps its first note. */
const mergeItems = (items: InboxItem[], limit: number): InboxItem[] =>
  items
    .toSorted((a, b) => a.seq - b.seq)
    .filter((item, index, sorted) => item.seq !== sorted[index - 1]?.seq)
    .slice(0, limit);

/** Lists the items that the reader in `filter` has not acknowledged and that nobody has reserved, oldest first. */
export async function listUnreadItems(
  db: Reader,
  agentId: string,
  filter: Input<'inbox.wait'>,
  now: number,
  excludedWatchIds: string[],
): Promise<InboxItem[]> {
  const { flow_id: watchId = null, session, after = 0, limit, actions = ACTIONS, run_id, consumer } = filter;
  const worktrees = (session === undefined && filter.worktrees) || [];
  const isForAnyWatch = watchId === null && run_id === undefined;
  const queries = watchId === null ? ALL_WATCHES_QUERIES : SINGLE_WATCH_QUERIES;
  const args: QueryArgs = {
    agentId,
    watchId,
    after,
    limit,
    now,
    actions: actions.join(),
    notePattern: run_id === undefined ? '%' : appendRunId('%', run_id),
    filtersByWorktree: Number(isForAnyWatch && worktrees.length > 0),
    worktrees: ['', ...worktrees],
    worktreeSessions: ['', ...worktrees].map(toWorktreeSession),
    excludedWatchIds: ['', ...excludedWatchIds],
    sessions: [''],
  };

  if (session !== undefined) {
    const items = (await queries.selectShared(db, args)).map(toUnreadItem);
    for (const ownedSession of await listOwnedSessions(db, agentId, session))
      for (const row of await queries.selectDelivered(db, { ...args, session: ownedSession }))
        items.push(ownedSession === session ? toUnreadItem(row) : { ...toUnreadItem(row), inherited: true });
    return mergeItems(items, limit);
  }
  const deliveredItems: InboxItem[] = [];
  for (const worktreeSession of worktrees.map(toWorktreeSession))
    deliveredItems.push(
      ...(await queries.selectDelivered(db, { ...args, session: worktreeSession })).map(toUnreadItem),
    );
  if (consumer === undefined)
    return mergeItems([...deliveredItems, ...(await queries.selectVisible(db, args)).map(toUnreadItem)], limit);

  // A consumer with no session may follow a conversation's watch or run by its id, but the note is not for it.
  const orphans = isForAnyWatch ? (await SessionRoster.load(db, agentId)).listOrphaned() : [];
  args.sessions.push(
    ...orphans.filter((row) => worktrees.length === 0 || worktrees.includes(row.worktree)).map((row) => row.session),
  );
  const select = isForAnyWatch ? queries.selectSessionless : queries.selectVisible;
  const items = (await select(db, args)).map((row) => {
    const item = toUnreadItem(row);
    if (row.visibility === 'mirror') delete item.note;
    return item;
  });
  return deliveredItems.length > 0 ? mergeItems([...deliveredItems, ...items], limit) : items;
}

/** Counts the `wake` items of `sessions` that are unread, including reserved ones. */
export async function countUnreadWakeItems(db: Reader, agentId: string, sessions: string[]): Promise<number> {
  const { count } = await db
    .selectFrom('inbox_deliveries as delivery')
    .innerJoin('inbox_items as item', (join) =>
      join.onRef('item.agent_id', '=', 'delivery.agent_id').onRef('item.seq', '=', 'delivery.seq'),
    )
    .select((eb) => eb.fn.countAll<number>().as('count'))
    .where('delivery.agent_id', '=', agentId)
    .where('delivery.session', 'in', sessions)
    .where('action', '=', 'wake')
    .executeTakeFirstOrThrow();
  return count;
}
