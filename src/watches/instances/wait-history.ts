import { loadPrincipalNames } from '../../access/principal-names.ts';
import type { Caller } from '../../contract/caller.ts';
import type { Reply } from '../../contract/operations/index.ts';
import { listOwnedSessions } from '../../inbox/session-roster.ts';
import { loadSubscribersByWatch, removeSubscriberUnlessLast } from '../../inbox/subscribers.ts';
import { insertMissing } from '../../store/batches.ts';
import { prepareQuery } from '../../store/prepared.ts';
import type { Reader, Tx } from '../../store/store.ts';
import { buildWatchVisibilityFilter, getWatchIds, type Watch } from './rows.ts';
import { loadSummaryFormatter } from './summaries.ts';
import { getFinishedStatus, getWaitStatus, RECENT_WAIT_MS, UNDISMISSED_FAILURE_FILTER } from './wait-status.ts';

/** Keeps a finished incarnation in the timeline, because setting the watch again overwrites its row. */
export async function recordEarlierWait(tx: Tx, watch: Watch): Promise<void> {
  const { flow_id, incarnation, opened_at, closed_at, kind } = watch;
  if (closed_at === null || kind !== 'watch') return;
  const outcome = getFinishedStatus(watch);
  await insertMissing(tx, 'earlier_waits', [{ flow_id, incarnation, outcome, opened_at, closed_at }]);
}

export async function pruneEarlierWaits(tx: Tx, now: number): Promise<void> {
  await tx
    .deleteFrom('earlier_waits')
    .where('closed_at', '<', now - RECENT_WAIT_MS)
    .execute();
}

export async function dismissFailedWait(tx: Tx, watchId: string): Promise<void> {
  await tx
    .updateTable('watches')
    .set({ dismissed: 1 })
    .where('flow_id', '=', watchId)
    .where('outcome', '=', 'failed')
    .execute();
}

const selectFailedWaits = prepareQuery((db, { agentId, template }: { agentId: string; template: string }) =>
  db
    .selectFrom('watches')
    .select('flow_id')
    .where(UNDISMISSED_FAILURE_FILTER)
    .where('agent_id', '=', agentId)
    .where('package', '=', template),
);

/**
 * A conversation that sets another watch of a template has dealt with its own earlier failures of that template. A
 * failure that it shared stays a problem of the other conversations.
 */
export async function dismissSupersededWaits(
  tx: Tx,
  agentId: string,
  session: string,
  template: string,
): Promise<void> {
  const watchIds = getWatchIds(await selectFailedWaits(tx, { agentId, template }));
  if (watchIds.length === 0) return;
  const sessions = await listOwnedSessions(tx, agentId, session);
  const subscribers = [...(await loadSubscribersByWatch(tx, watchIds)).values()].flat();
  for (const watchId of new Set(getWatchIds(subscribers.filter((subscriber) => sessions.includes(subscriber.session)))))
    if (!(await removeSubscriberUnlessLast(tx, agentId, watchId, session))) await dismissFailedWait(tx, watchId);
}

/** Lists up to `limit` live waits, and up to `limit` that finished within `RECENT_WAIT_MS`. */
export async function listRecentWaits(
  db: Reader,
  caller: Caller,
  limit: number,
  now: number,
): Promise<Reply<'overview.timeline'>> {
  const visibleQuery = db
    .selectFrom('watches')
    .select(['watches.flow_id', 'package', 'version', 'agent_id', 'params'])
    .where('kind', '=', 'watch')
    .where(await buildWatchVisibilityFilter(db, caller))
    .limit(limit + 1);
  const currentQuery = visibleQuery
    .innerJoin('watch_schedules', 'watch_schedules.flow_id', 'watches.flow_id')
    .select(['phase', 'revoked', 'disabled_by', 'expires_at', 'outcome', 'failures', 'first'])
    .select(['opened_at', 'closed_at']);
  const loadCurrentWaits = async (query: typeof currentQuery) =>
    (await query.execute()).map((row) => ({ ...row, wait_status: getWaitStatus(row, now) }));
  const liveWaits = await loadCurrentWaits(currentQuery.where('closed_at', 'is', null).orderBy('opened_at', 'desc'));
  const finishedWaits = [
    ...(await loadCurrentWaits(
      currentQuery.where('closed_at', '>', now - RECENT_WAIT_MS).orderBy('closed_at', 'desc'),
    )),
    ...(await visibleQuery
      .innerJoin('earlier_waits as earlier', 'earlier.flow_id', 'watches.flow_id')
      .select(['earlier.outcome as wait_status', 'earlier.opened_at', 'earlier.closed_at'])
      .where('earlier.closed_at', '>', now - RECENT_WAIT_MS)
      .orderBy('earlier.closed_at', 'desc')
      .execute()),
  ].toSorted((a, b) => (b.closed_at ?? 0) - (a.closed_at ?? 0));

  const rows = [...liveWaits.slice(0, limit), ...finishedWaits.slice(0, limit)];
  const formatSummary = await loadSummaryFormatter(db, rows);
  const agentNames = await loadPrincipalNames(
    db,
    rows.map((row) => row.agent_id),
  );
  const waits = rows.map((row) => {
    const { flow_id, agent_id, wait_status, opened_at, closed_at } = row;
    const agent_name = agentNames.get(agent_id) ?? agent_id;
    return { flow_id, agent_id, agent_name, summary: formatSummary(row), wait_status, opened_at, closed_at };
  });
  return { as_of: now, waits, is_truncated: liveWaits.length > limit || finishedWaits.length > limit };
}
