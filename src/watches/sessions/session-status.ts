import { sql } from 'kysely';
import type { SessionStatus } from '../../contract/agent-state.ts';
import { isSessionEnded, SessionRoster, type SessionRow } from '../../inbox/session-roster.ts';
import { findSession } from '../../inbox/sessions.ts';
import { countUnreadWakeItems } from '../../inbox/unread-items.ts';
import type { Reader } from '../../store/store.ts';
import { countPendingRequests } from '../../tray/requesting-sessions.ts';

/** Lists the live watches to which one of `sessions` is subscribed. */
export async function listSubscribedWatchIds(
  db: Reader,
  agentId: string,
  sessions: string[],
  now: number,
): Promise<string[]> {
  const rows = await db
    .selectFrom('watches')
    .innerJoin('watch_subscribers', 'watch_subscribers.flow_id', 'watches.flow_id')
    .select('watches.flow_id')
    .distinct()
    .where('watches.agent_id', '=', agentId)
    .where('phase', '=', sql.lit('open'))
    // The addition prevents use of the expiry index, which would read every agent's live watches.
    .where(sql<number>`expires_at + 0`, '>', now)
    .where('revoked', '=', 0)
    .where('session', 'in', sessions)
    .orderBy('watches.flow_id')
    .execute();
  return rows.map(({ flow_id }) => flow_id);
}

/** `askingWatchId` is not counted as pending, since the session may have inherited a watch of itself. */
export async function loadSessionStatus(
  db: Reader,
  roster: SessionRoster,
  row: SessionRow,
  now: number,
  askingWatchId?: string,
): Promise<SessionStatus> {
  const { agent_id, session, worktree, last_turn_at } = row;
  const sessions = roster.listOwned(session);
  const watches = (await listSubscribedWatchIds(db, agent_id, sessions, now)).filter((id) => id !== askingWatchId);
  const unread_count = await countUnreadWakeItems(db, agent_id, sessions);
  const request_count = await countPendingRequests(db, agent_id, sessions);
  // Read last: taking a notice marks the session as working before the notice stops counting as unread.
  const { active_at, stopped_at: lastStopAt } = (await findSession(db, agent_id, session)) ?? row;
  const stopped_at = lastStopAt > active_at ? lastStopAt : null;
  const stoppedState = watches.length + unread_count + request_count > 0 ? 'waiting' : 'idle';
  const state = isSessionEnded(db, row) ? 'closed' : stopped_at === null ? 'working' : stoppedState;
  return { session, worktree, state, stopped_at, last_turn_at, watches, unread_count, request_count };
}

export async function listSessionStatuses(db: Reader, agentId: string, now: number): Promise<SessionStatus[]> {
  const roster = await SessionRoster.load(db, agentId);
  const statuses: SessionStatus[] = [];
  for (const row of roster.listAll()) statuses.push(await loadSessionStatus(db, roster, row, now));
  return statuses;
}
