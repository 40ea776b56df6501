import { expressionBuilder, type Expression, type SqlBool } from 'kysely';
import { loadPrincipalNames } from '../access/principal-names.ts';
import { assertAgentVisible, listOwnedPrincipalIds, listVisiblePrincipalIds } from '../access/principals.ts';
import type { Caller } from '../contract/caller.ts';
import type { InboxItem } from '../contract/inbox-item.ts';
import type { Input, Reply } from '../contract/operations/index.ts';
import { readNewestFirst, readOffsetPage } from '../store/page.ts';
import type { Schema } from '../store/schema.ts';
import type { Reader } from '../store/store.ts';
import { isNonPrivateWatchItem, ITEM_COLUMNS, toItem } from './items.ts';

/** Only an agent's owner sees its private items. */
async function selectVisibleItems(db: Reader, caller: Caller) {
  const eb = expressionBuilder<Schema, 'inbox_items'>();
  const isOwned: Expression<SqlBool> = eb('agent_id', 'in', await listOwnedPrincipalIds(db, caller.id));
  const seesEveryAgent = (await listVisiblePrincipalIds(db, caller)) === undefined;
  return db
    .selectFrom('inbox_items')
    .select([...ITEM_COLUMNS, 'agent_id', 'note', 'visibility'])
    .where(seesEveryAgent ? eb.or([isOwned, isNonPrivateWatchItem(eb)]) : isOwned);
}

export async function findVisibleItem(
  db: Reader,
  caller: Caller,
  agentId: string,
  seq: number,
): Promise<InboxItem | undefined> {
  const query = await selectVisibleItems(db, caller);
  const row = await query.where('agent_id', '=', agentId).where('seq', '=', seq).executeTakeFirst();
  return row && toItem(row);
}

/** Lists the items of one agent, or of every agent that the person `caller` may see. */
export async function listItems(db: Reader, caller: Caller, input: Input<'inbox.list'>): Promise<Reply<'inbox.list'>> {
  const { agent_id } = input;
  if (agent_id !== undefined) await assertAgentVisible(db, caller, agent_id);
  const query = await selectVisibleItems(db, caller);
  const { rows, next_cursor } = await (agent_id === undefined
    ? readOffsetPage(query.orderBy('at', 'desc').orderBy('agent_id', 'desc').orderBy('seq', 'desc'), input)
    : readNewestFirst(query.where('agent_id', '=', agent_id), 'seq', input, (row) => row.seq));
  const agentNames = await loadPrincipalNames(
    db,
    rows.map((row) => row.agent_id),
  );
  const items = rows.map((row) => ({
    ...toItem(row),
    agent_id: row.agent_id,
    agent_name: agentNames.get(row.agent_id) ?? row.agent_id,
    unread: row.visibility !== null,
  }));
  return { items, next_cursor };
}
