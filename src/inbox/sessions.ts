import { sql } from 'kysely';
import type { Caller } from '../contract/caller.ts';
import type { Input, Reply } from '../contract/operations/index.ts';
import { fromJson } from '../core/json.ts';
import { deleteAll } from '../store/batches.ts';
import type { Schema } from '../store/schema.ts';
import type { Reader, Tx } from '../store/store.ts';
import { isSessionEnded, SessionRoster, type SessionRow } from './session-roster.ts';

export async function openSession(
  tx: Tx,
  { id: agentId, remote }: Caller,
  { session, worktree, harness, pid, resumed, working, report_orphans, elapsed_ms }: Input<'session.open'>,
  now: number,
): Promise<Reply<'session.open'>> {
  const state = {
    worktree,
    pid: remote ? null : (pid ?? null),
    daemon: tx.daemonId,
    closed: 0,
    last_turn_at: now,
    ...(harness && { harness }),
  } as const;
  const active_at = working ? now - elapsed_ms : 0;
  const row = await tx
    .insertInto('sessions')
    .values({
      agent_id: agentId,
      session,
      started_at: resumed ? 0 : now,
      reported_seq: 0,
      active_at,
      stopped_at: 0,
      ...state,
    })
    .onConflict((conflict) =>
      conflict.columns(['agent_id', 'session']).doUpdateSet({
        ...state,
        // A notice may have started a later turn before this report arrived.
        active_at: sql<number>`case when sessions.active_at > excluded.active_at then sessions.active_at else excluded.active_at end`,
      }),
    )
    .returningAll()
    .executeTakeFirstOrThrow();
  const roster = await SessionRoster.load(tx, agentId);
  return {
    inherited_from: roster.listInherited(session),
    orphans: report_orphans ? await takeUnreportedOrphans(tx, row, roster.listOrphaned()) : [],
  };
}

/** Lists the unread items of `orphanedSessions` that arrived during the reader's session and are unreported to it. */
export async function listUnreportedOrphanItems(
  db: Reader,
  { agent_id, started_at, reported_seq }: SessionRow,
  orphanedSessions: SessionRow[],
): Promise<{ session: string; seq: number; content: Schema['inbox_items']['content'] }[]> {
  if (orphanedSessions.length === 0) return [];
  return db
    .selectFrom('inbox_deliveries as delivery')
    .innerJoin('inbox_items as item', (join) =>
      join.onRef('item.agent_id', '=', 'delivery.agent_id').onRef('item.seq', '=', 'delivery.seq'),
    )
    .select(['delivery.session', 'item.seq', 'content'])
    .where('delivery.agent_id', '=', agent_id)
    .where(
      'delivery.session',
      'in',
      orphanedSessions.map(({ session }) => session),
    )
    .where('item.seq', '>', reported_seq)
    .where('at', '>=', started_at)
    .where('action', '=', 'wake')
    .where('visibility', '=', 'mirror')
    .orderBy('item.seq', 'desc')
    .execute();
}

/** Summarizes the unreported items of `orphanedSessions`, and marks them as reported to `reader`. */
async function takeUnreportedOrphans(
  tx: Tx,
  reader: SessionRow,
  orphanedSessions: SessionRow[],
): Promise<Reply<'session.open'>['orphans']> {
  const { agent_id, session } = reader;
  const worktreeBySession = new Map(orphanedSessions.map((row) => [row.session, row.worktree]));
  const rows = await listUnreportedOrphanItems(tx, reader, orphanedSessions);
  if (rows[0])
    await tx
      .updateTable('sessions')
      .set({ reported_seq: rows[0].seq })
      .where((eb) => eb.and({ agent_id, session }))
      .execute();
  return [...Map.groupBy(rows, (row) => row.session)].map(([orphanedSession, items]) => ({
    worktree: worktreeBySession.get(orphanedSession) ?? '',
    title: items[0] ? fromJson(items[0].content).title : '',
    count: items.length,
  }));
}

export const findSession = (db: Reader, agent_id: string, session: string): Promise<SessionRow | undefined> =>
  db
    .selectFrom('sessions')
    .selectAll()
    .where((eb) => eb.and({ agent_id, session }))
    .executeTakeFirst();

/** Lists the live sessions of harnesses on this daemon's host. */
export async function listLiveHarnessSessions(db: Reader): Promise<SessionRow[]> {
  const query = db.selectFrom('sessions').selectAll().where('daemon', '=', db.daemonId).where('closed', '=', 0);
  return (await query.where('harness', 'is not', null).execute()).filter((row) => !isSessionEnded(db, row));
}

export async function listAgentIdsWithSessions(db: Reader): Promise<string[]> {
  const rows = await db.selectFrom('sessions').select('agent_id').distinct().execute();
  return rows.map(({ agent_id }) => agent_id);
}

/** A session has stopped if `stopped_at` is later than `active_at`, so hooks may report the two in either order. */
export async function recordSessionTime(
  tx: Tx,
  { agent_id, session }: Pick<SessionRow, 'agent_id' | 'session'>,
  times: { active_at: number } | { stopped_at: number },
): Promise<void> {
  await tx
    .updateTable('sessions')
    .set(times)
    .where((eb) => eb.and({ agent_id, session }))
    .execute();
}

export async function closeSession(tx: Tx, agentId: string, session: string): Promise<void> {
  await tx
    .updateTable('sessions')
    .set({ closed: 1 })
    .where('agent_id', '=', agentId)
    .where('session', '=', session)
    .execute();
  // Any other session may now inherit.
  tx.signal('sessionChanged', agentId, null);
}

/** Deletes ended sessions with nothing to inherit. Otherwise those of a deleted worktree would never be deleted. */
export async function pruneSessions(tx: Tx): Promise<void> {
  const sessionsWithItems = tx.selectFrom('inbox_deliveries').select('session');
  const sessionsWithWatches = tx
    .selectFrom('watches')
    .innerJoin('watch_subscribers', 'watch_subscribers.flow_id', 'watches.flow_id')
    .select('session')
    .where('phase', '=', 'open');
  const hasSession = sql<boolean>`session is not null`;
  const sessionsWithRequests = tx
    .selectFrom('tray_items')
    .innerJoin('tray_sessions', 'item_id', 'id')
    .select('session')
    .where('status', '=', 'pending');
  const sessionsWithRuns = tx.selectFrom('runs').select('session').where('is_open', '=', sql.lit(1)).where(hasSession);
  const idleSessions = await tx
    .selectFrom('sessions')
    .selectAll()
    .where('session', 'not in', sessionsWithItems)
    .where('session', 'not in', sessionsWithWatches)
    .where('session', 'not in', sessionsWithRequests)
    .where('session', 'not in', sessionsWithRuns)
    .where('session', 'not in', tx.selectFrom('tasks').select('session').where(hasSession))
    .execute();
  const endedSessions = idleSessions.filter((row) => isSessionEnded(tx, row));
  await deleteAll(
    tx,
    'sessions',
    endedSessions.map(({ agent_id, session }) => ({ agent_id, session })),
  );
}
