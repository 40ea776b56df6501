import { sql } from 'kysely';
import type { Caller } from '../../contract/caller.ts';
import type { CheckState } from '../../contract/check.ts';
import type { Input } from '../../contract/operations/index.ts';
import type { ListedWatch, WatchHealth } from '../../contract/operations/watches.ts';
import { deduplicateValues } from '../../core/collections.ts';
import { fromJson } from '../../core/json.ts';
import { formatTimestamp } from '../../core/timestamp.ts';
import { HISTORY_LENGTH, formatCheckId } from '../../engine/checks/history.ts';
import { getWatchState } from '../../engine/watch-state.ts';
import { ANY_SESSION } from '../../inbox/recipients.ts';
import { listOwnedSessions } from '../../inbox/session-roster.ts';
import { loadSubscribersByWatch } from '../../inbox/subscribers.ts';
import { executeInBatches } from '../../store/batches.ts';
import { toPage, type Page } from '../../store/page.ts';
import type { Reader } from '../../store/store.ts';
import { getWatchIds, buildWatchVisibilityFilter } from './rows.ts';
import { loadSummaryFormatter } from './summaries.ts';
import { getWaitStatus } from './wait-status.ts';

type WatchFilter = Input<'flow.list'> & {
  /** Only the enabled watches to which one of these sessions is subscribed. */
  subscriberSessions?: string[];
  watchIds?: string[];
};

export async function listWatches(
  db: Reader,
  caller: Caller,
  filter: WatchFilter,
  now: number,
): Promise<Page<WatchHealth>> {
  const { flow_id, agent_id, live, limit, cursor = '', subscriberSessions, watchIds } = filter;
  let query = db
    .selectFrom('watches')
    .innerJoin('watch_schedules', 'watch_schedules.flow_id', 'watches.flow_id')
    .innerJoin('kv', 'kv.flow_id', 'watches.flow_id')
    .leftJoin('checks as last', (join) =>
      join
        .onRef('last.flow_id', '=', 'watches.flow_id')
        .on('last.slot', '=', sql<number>`watch_schedules.checks % ${sql.lit(HISTORY_LENGTH)}`),
    )
    .select([
      'watches.flow_id',
      'package',
      'watches.version',
      'agent_id',
      'watches.params',
      'expires_at',
      'watches.incarnation',
    ])
    .select(['phase', 'revoked', 'disabled_by', 'next_due_at', 'failures', 'status', 'epoch', 'reset_at'])
    .select(['opened_at', 'closed_at', 'outcome', 'first'])
    .select(['kind', 'queued', 'overflowed', 'last.number', 'last.state', 'last.ended_at', 'last.error'])
    .where('watches.flow_id', '>', cursor)
    .where(await buildWatchVisibilityFilter(db, caller));
  if (agent_id !== undefined) query = query.where('agent_id', '=', agent_id);
  if (flow_id !== undefined) query = query.where('watches.flow_id', '=', flow_id);
  if (watchIds) query = query.where('watches.flow_id', 'in', watchIds);
  if (subscriberSessions)
    query = query
      .where('revoked', '=', 0)
      .where('disabled_by', 'is', null)
      .where((eb) =>
        eb.exists(
          eb
            .selectFrom('watch_subscribers')
            .select('session')
            .whereRef('watch_subscribers.flow_id', '=', 'watches.flow_id')
            .where('session', 'in', subscriberSessions),
        ),
      );
  if (live && caller.role === 'agent') query = query.where('phase', '=', sql.lit('open'));
  // The CASE expression prevents use of the expiry index, which would read and sort every live watch.
  if (live) query = query.where(sql<number>`case when phase = 'open' then expires_at end`, '>', now);
  const fetchedRows = await query
    .orderBy('watches.flow_id')
    .limit(limit + 1)
    .execute();

  const { rows, next_cursor } = toPage(fetchedRows, limit, (row) => row.flow_id);
  const subscribersByWatch = await loadSubscribersByWatch(db, getWatchIds(rows));
  // Omit the notes of other subscribers, so that the calling session does not act on them.
  const ownSessions =
    subscriberSessions ?? (caller.session && (await listOwnedSessions(db, caller.id, caller.session)));
  const canReadNote = (session: string): boolean =>
    !ownSessions || session === ANY_SESSION || ownSessions.includes(session);
  const listNotes = (watchId: string): string[] =>
    deduplicateValues(
      subscribersByWatch.get(watchId)?.flatMap(({ session, note }) => (note && canReadNote(session) ? note : [])) ?? [],
    );
  const formatSummary = await loadSummaryFormatter(db, rows);
  const watches = rows.map((row): WatchHealth => {
    const state = getWatchState(row, now);
    const error = row.error && fromJson(row.error);
    return {
      flow_id: row.flow_id,
      kind: row.kind,
      package: row.package,
      template: row.kind === 'watch' ? row.package : null,
      version: row.version,
      agent_id: row.agent_id,
      params: row.kind === 'watch' ? fromJson(row.params) : null,
      summary: formatSummary(row),
      opened_at: row.opened_at,
      closed_at: row.closed_at,
      expires_at: row.kind === 'watch' ? row.expires_at : null,
      state,
      wait_status: getWaitStatus(row, now),
      state_epoch: row.epoch,
      incarnation: row.incarnation,
      next_fire_at_ms: state === 'enabled' ? row.next_due_at : null,
      last_run: row.state && {
        run_id: formatCheckId(row.flow_id, row.number ?? 0),
        state: row.state,
        ended_at: row.ended_at ?? 0,
        error_kind: error?.code ?? null,
        error: error?.message ?? null,
      },
      status: row.status && fromJson(row.status),
      notes: listNotes(row.flow_id),
      consecutive_failures: row.failures,
      queued_events: row.queued,
      overflowed_events: row.overflowed,
      last_state_reset_at: row.reset_at === null ? null : formatTimestamp(row.reset_at),
    };
  });
  return { rows: watches, next_cursor };
}

const selectOpenWatches = (db: Reader, agentId: string) =>
  db.selectFrom('watches').select('flow_id').where('agent_id', '=', agentId).where('phase', '=', sql.lit('open'));

export const hasOpenWatch = async (db: Reader, agentId: string): Promise<boolean> =>
  (await selectOpenWatches(db, agentId).limit(1).executeTakeFirst()) !== undefined;

/** Lists the agent's live watches that `caller` may see, oldest first. Jobs wait for nothing, and are omitted. */
export async function listLiveWatchIds(db: Reader, caller: Caller, agentId: string, now: number): Promise<string[]> {
  const rows = await selectOpenWatches(db, agentId)
    .select(['opened_at', 'expires_at'])
    .where('kind', '=', 'watch')
    .where(await buildWatchVisibilityFilter(db, caller))
    .orderBy('flow_id')
    .execute();
  return getWatchIds(rows.filter((row) => row.expires_at > now).toSorted((a, b) => a.opened_at - b.opened_at));
}

export function stripHealthFields(watch: WatchHealth): ListedWatch {
  const { consecutive_failures, last_state_reset_at, queued_events, overflowed_events, ...listedWatch } = watch;
  return listedWatch;
}

/** Returns the final states of each watch's retained checks, oldest first. */
export async function loadRecentCheckStates(
  db: Reader,
  caller: Caller,
  watchIds: string[],
): Promise<Record<string, CheckState[]>> {
  const visibilityFilter = await buildWatchVisibilityFilter(db, caller);
  const rows = await executeInBatches(watchIds, (batch) =>
    db
      .selectFrom('checks')
      .innerJoin('watches', 'watches.flow_id', 'checks.flow_id')
      .select(['checks.flow_id', 'state'])
      .where('checks.flow_id', 'in', batch)
      .where(visibilityFilter)
      .orderBy('number'),
  );
  return Object.fromEntries(
    [...Map.groupBy(rows, (row) => row.flow_id)].map(([id, checks]) => [id, checks.map(({ state }) => state)]),
  );
}
