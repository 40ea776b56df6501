import { Refusal } from '../../contract/refusal.ts';
import { fromJson } from '../../core/json.ts';
import { truncateText } from '../../core/text.ts';
import { SessionRoster } from '../../inbox/session-roster.ts';
import type { Reader } from '../../store/store.ts';
import { listSubscribedWatchIds } from './session-status.ts';

interface SessionWait {
  waiter: string | undefined;
  target: string;
}

/** Lists the sessions that `watchIds` wait for, directly or as sets. */
export async function listAwaitedSessions(db: Reader, agentId: string, watchIds: string[]): Promise<string[]> {
  if (watchIds.length === 0) return [];
  const watches = await db
    .selectFrom('watches')
    .select('plan')
    .where('flow_id', 'in', watchIds)
    .where('agent_id', '=', agentId)
    .where('phase', '=', 'open')
    .execute();
  const grants = watches.flatMap(({ plan }) => fromJson(plan).grants.agent ?? []);
  // Sets cannot form a cycle, because a set's id is a hash of its members' ids.
  const memberIds = grants.flatMap(({ set }) => set?.memberIds ?? []);
  return [...grants.flatMap(({ session }) => session ?? []), ...(await listAwaitedSessions(db, agentId, memberIds))];
}

/** Refuses a wait for an unknown session, and one in which `target` directly or indirectly waits for `waiter`. */
export async function assertCanWaitForSession(
  db: Reader,
  agentId: string,
  { waiter, target }: SessionWait,
  now: number,
): Promise<void> {
  const roster = await SessionRoster.load(db, agentId);
  if (!roster.listAll().some(({ session }) => session === target)) {
    const message = `This project has no conversation ${truncateText(target, 80)}. \`heed session list\` shows them.`;
    throw new Refusal('param_out_of_bounds', message);
  }
  await assertNoCycle(db, agentId, roster, { waiter, target }, now);
}

async function assertNoCycle(
  db: Reader,
  agentId: string,
  roster: SessionRoster,
  { waiter, target }: SessionWait,
  now: number,
): Promise<void> {
  if (target === waiter) throw new Refusal('param_out_of_bounds', 'A conversation cannot wait for itself.');

  // A Map iterates over the entries that are added during the loop.
  const chainsBySession = new Map([[target, [target]]]);
  for (const [session, chain] of chainsBySession) {
    if (session === waiter) {
      const message = `This wait would be circular: ${chain.join(' waits for ')}, which is this conversation.`;
      throw new Refusal('param_out_of_bounds', message);
    }
    if (roster.findRecipient(session) !== session) continue;
    const watchIds = await listSubscribedWatchIds(db, agentId, roster.listOwned(session), now);
    for (const awaited of await listAwaitedSessions(db, agentId, watchIds))
      if (!chainsBySession.has(awaited)) chainsBySession.set(awaited, [...chain, awaited]);
  }
}

/** Refuses to subscribe `waiter` to existing watches that directly or indirectly wait for it. */
export async function assertCanJoinWatches(
  db: Reader,
  agentId: string,
  waiter: string,
  watchIds: string[],
  now: number,
): Promise<void> {
  const roster = await SessionRoster.load(db, agentId);
  for (const target of await listAwaitedSessions(db, agentId, watchIds))
    await assertNoCycle(db, agentId, roster, { waiter, target }, now);
}
