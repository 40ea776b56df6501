import { expressionBuilder, sql, type Expression, type SqlBool } from 'kysely';
import { findPrincipalIdsByName, loadPrincipalNames } from '../../access/principal-names.ts';
import type { Caller } from '../../contract/caller.ts';
import type { Input, Reply } from '../../contract/operations/index.ts';
import type { FoundWatch, WatchGroup } from '../../contract/operations/watches.ts';
import { findLatestItem } from '../../inbox/items.ts';
import { buildNoteFilter } from '../../inbox/note-filter.ts';
import { buildContainsFilter } from '../../store/like-pattern.ts';
import { createCursorError, toPage } from '../../store/page.ts';
import type { Schema } from '../../store/schema.ts';
import type { Reader } from '../../store/store.ts';
import { listWatches, stripHealthFields } from './listing.ts';
import { buildWatchVisibilityFilter, getWatchIds } from './rows.ts';
import { buildFailingFilter, buildRecentFailureFilter } from './wait-status.ts';

const MAX_SEARCH_TERMS = 8;

/** A part of the list with its own order, so that an index can serve each. */
interface Section {
  /** The values of the `status` filter that include this section. */
  groups: WatchGroup[];
  timeColumn: 'opened_at' | 'closed_at';
  filter: Expression<SqlBool>;
}

function listSections(now: number): Section[] {
  const [isFailing, isRecentFailure] = [buildFailingFilter(now), buildRecentFailureFilter(now)];
  return [
    { groups: ['problems', 'live'], timeColumn: 'opened_at', filter: isFailing },
    { groups: ['problems', 'failed'], timeColumn: 'closed_at', filter: isRecentFailure },
    { groups: ['live'], timeColumn: 'opened_at', filter: sql`closed_at is null and not (${isFailing})` },
    {
      groups: ['met', 'failed', 'unresolved'],
      timeColumn: 'closed_at',
      filter: sql`closed_at is not null and (${isRecentFailure}) is not true`,
    },
  ];
}

async function buildFilters(db: Reader, caller: Caller, input: Input<'flow.search'>): Promise<Expression<SqlBool>[]> {
  const { q = '', status, agent_id, template, version } = input;
  const eb = expressionBuilder<Schema, 'watches'>();
  const filters = [await buildWatchVisibilityFilter(db, caller)];
  if (agent_id !== undefined) filters.push(eb('agent_id', '=', agent_id));
  // The concatenation prevents use of the template index, which would read and sort all of its watches.
  if (template !== undefined) filters.push(eb(sql<string>`package || ''`, '=', template));
  if (version !== undefined) filters.push(eb('version', '=', version));
  if (status === 'met' || status === 'failed') filters.push(eb('outcome', '=', status));
  if (status === 'unresolved') filters.push(eb('outcome', 'is', null));
  for (const term of q.split(/\s+/).filter(Boolean).slice(0, MAX_SEARCH_TERMS)) {
    const agentIds = await findPrincipalIdsByName(db, term);
    filters.push(
      eb.or([
        buildContainsFilter('search_text', term.toLowerCase()),
        ...(agentIds.length > 0 ? [eb('agent_id', 'in', agentIds)] : []),
        await buildNoteFilter(db, term),
      ]),
    );
  }
  return filters;
}

function parseCursor(cursor: string | undefined) {
  if (cursor === undefined) return undefined;
  const [, sectionIndex, time, watchId] = /^(\d)\.(\d{1,15})\.(.+)$/.exec(cursor) ?? [];
  if (watchId === undefined) throw createCursorError();
  return { sectionIndex: Number(sectionIndex), time: Number(time), watchId };
}

/** Loads the visible watches among `watchIds`, in that order. */
export async function loadFoundWatches(
  db: Reader,
  caller: Caller,
  watchIds: string[],
  now: number,
): Promise<FoundWatch[]> {
  if (watchIds.length === 0) return [];
  const { rows } = await listWatches(db, caller, { watchIds, limit: watchIds.length }, now);
  const agentNames = await loadPrincipalNames(
    db,
    rows.map((watch) => watch.agent_id),
  );
  const watches: FoundWatch[] = [];
  for (const watch of rows) {
    const resultItem = watch.closed_at === null ? null : await findLatestItem(db, watch.flow_id, watch.incarnation);
    watches.push({
      ...stripHealthFields(watch),
      agent_name: agentNames.get(watch.agent_id) ?? watch.agent_id,
      result_title: resultItem?.outcome ? resultItem.title : null,
    });
  }
  const indexes = new Map(watchIds.map((watchId, index) => [watchId, index]));
  return watches.toSorted((a, b) => (indexes.get(a.flow_id) ?? 0) - (indexes.get(b.flow_id) ?? 0));
}

/** Lists failing watches, recent failed waits, live watches and finished ones, each newest first. */
export async function searchWatches(
  db: Reader,
  caller: Caller,
  input: Input<'flow.search'>,
  now: number,
): Promise<Reply<'flow.search'>> {
  const { status, limit } = input;
  const cursor = parseCursor(input.cursor);
  const filters = await buildFilters(db, caller, input);
  const matches: { flow_id: string; cursor: string }[] = [];
  for (const [sectionIndex, { groups, timeColumn, filter }] of listSections(now).entries()) {
    if (matches.length > limit) break;
    if (sectionIndex < (cursor?.sectionIndex ?? 0) || (status && !groups.includes(status))) continue;
    let query = db
      .selectFrom('watches')
      .select((eb) => ['flow_id', eb.ref(timeColumn).as('time')])
      .where((eb) => eb.and([filter, ...filters]));
    if (sectionIndex === cursor?.sectionIndex)
      query = query.where(sql<SqlBool>`(${sql.ref(timeColumn)}, flow_id) < (${cursor.time}, ${cursor.watchId})`);
    const rows = await query
      .orderBy(timeColumn, 'desc')
      .orderBy('flow_id', 'desc')
      .limit(limit + 1 - matches.length)
      .execute();
    matches.push(...rows.map(({ flow_id, time }) => ({ flow_id, cursor: `${sectionIndex}.${time}.${flow_id}` })));
  }
  const { rows, next_cursor } = toPage(matches, limit, (match) => match.cursor);
  return { flows: await loadFoundWatches(db, caller, getWatchIds(rows), now), next_cursor };
}

/** Counts the watches that `searchWatches` lists with the status `problems`. */
export async function countWatchProblems(db: Reader, caller: Caller, now: number): Promise<number> {
  const countQuery = db
    .selectFrom('watches')
    .select((eb) => eb.fn.countAll<number>().as('count'))
    .where(await buildWatchVisibilityFilter(db, caller));
  let total = 0;
  for (const { groups, filter } of listSections(now))
    if (groups.includes('problems')) total += (await countQuery.where(filter).executeTakeFirstOrThrow()).count;
  return total;
}
