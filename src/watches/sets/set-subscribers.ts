import { deduplicateValues } from '../../core/collections.ts';
import { isNamedSession, NO_SESSION, OWNER_SESSION, toWorktreeSession } from '../../inbox/recipients.ts';
import type { SessionRoster } from '../../inbox/session-roster.ts';
import { loadSubscribersByWatch } from '../../inbox/subscribers.ts';
import type { Tx } from '../../store/store.ts';
import type { Watch } from '../instances/rows.ts';

export interface WatchSet extends Pick<Watch, 'flow_id' | 'agent_id' | 'expires_at'> {
  /** The sessions of the set's agent. Loading them inspects processes, so it is done once for all members. */
  roster: SessionRoster;
}

/** Lists the sessions under which the subscribers of `set` get the notices of `memberId`, including inherited ones. */
export async function listAskingSessions(tx: Tx, set: WatchSet, memberId: string): Promise<string[]> {
  const subscribersByWatch = await loadSubscribersByWatch(tx, [set.flow_id, memberId]);
  const sessionlessWorktree = subscribersByWatch.get(memberId)?.find(({ session }) => session === NO_SESSION)?.worktree;
  return deduplicateValues(
    (subscribersByWatch.get(set.flow_id) ?? []).flatMap(({ session, worktree }) => {
      if (session === OWNER_SESSION) return [];
      if (isNamedSession(session)) return set.roster.listOwned(session);
      if (worktree === null) return [session];
      // The member's `NO_SESSION` subscription belongs to the worktree that set the member first.
      return [toWorktreeSession(worktree), ...((sessionlessWorktree ?? worktree) === worktree ? [NO_SESSION] : [])];
    }),
  );
}
