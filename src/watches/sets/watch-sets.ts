// A set replaces its members' notices with its own, for the sessions that asked for the set. Until the set has an
// outcome those notices are only withheld, so that they still arrive if it expires or is ended.
import type { AgentGrant } from '../../contract/agent-state.ts';
import type { Outcome } from '../../contract/inbox-item.ts';
import type { Inbox } from '../../inbox/inbox.ts';
import { listResultItems } from '../../inbox/items.ts';
import { SessionRoster } from '../../inbox/session-roster.ts';
import { deleteSubscribers, loadSubscribersByWatch } from '../../inbox/subscribers.ts';
import { discardItems, withholdItems } from '../../inbox/withheld-items.ts';
import { insertAll } from '../../store/batches.ts';
import { prepareQuery } from '../../store/prepared.ts';
import type { Schema } from '../../store/schema.ts';
import type { Tx } from '../../store/store.ts';
import type { WatchOutcome } from '../index.ts';
import type { WatchLifecycle } from '../instances/lifecycle.ts';
import { lockAndLoadWatches } from '../instances/rows.ts';
import { isMemberOpen, loadMemberRows, type MemberRow } from './members.ts';
import { listAskingSessions, type WatchSet } from './set-subscribers.ts';

interface SetDependencies {
  lifecycle: WatchLifecycle;
  inbox: Inbox;
}

type SetRow = Omit<WatchSet, 'roster'>;

async function loadWatchSet(tx: Tx, { flow_id, agent_id, expires_at }: SetRow): Promise<WatchSet> {
  return { flow_id, agent_id, expires_at, roster: await SessionRoster.load(tx, agent_id) };
}

const selectMemberships = prepareQuery((db, { watchIds }: { watchIds: string[] }) => {
  const query = db.selectFrom('set_members').select(['set_id', 'member_id', 'incarnation']);
  return query.where('member_id', 'in', watchIds).union(query.where('set_id', 'in', watchIds));
});

type Member = Pick<MemberRow, 'member_id' | 'incarnation'>;

/** Selects the results of a member, as addressed to the subscribers of `set`. */
async function selectResults(tx: Tx, set: WatchSet, { member_id, incarnation }: Member) {
  const items = await listResultItems(tx, member_id, incarnation);
  const seqs = items.filter(({ agentId }) => agentId === set.agent_id).map(({ seq }) => seq);
  return { agentId: set.agent_id, sessions: seqs.length > 0 ? await listAskingSessions(tx, set, member_id) : [], seqs };
}

/** An `untilMs` of 0 offers the results again. */
async function withholdResults(tx: Tx, set: WatchSet, members: Member[], untilMs: number): Promise<void> {
  for (const member of members) await withholdItems(tx, await selectResults(tx, set, member), untilMs);
}

/** Binds the set to the current incarnation of each member. Setting a live set again binds it anew. */
export async function bindSetMembers(
  tx: Tx,
  setRow: SetRow,
  { memberIds, failOnIds }: NonNullable<AgentGrant['set']>,
): Promise<void> {
  const set = await loadWatchSet(tx, setRow);
  await releaseSet(tx, set);
  const watchIds = [...memberIds, ...failOnIds];
  const subscribersByWatch = await loadSubscribersByWatch(tx, watchIds);
  const rows: Schema['set_members'][] = [];
  for (const { flow_id, incarnation } of await lockAndLoadWatches(tx, watchIds)) {
    const sessions = await listAskingSessions(tx, set, flow_id);
    const subscriber = subscribersByWatch.get(flow_id)?.find(({ session, note }) => note && sessions.includes(session));
    const fails_set = failOnIds.includes(flow_id) ? 1 : 0;
    rows.push({ set_id: set.flow_id, member_id: flow_id, incarnation, fails_set, note: subscriber?.note ?? null });
  }
  await insertAll(tx, 'set_members', rows);
  await withholdResults(tx, set, rows, set.expires_at);
}

async function unbindSetMembers(tx: Tx, set: SetRow): Promise<MemberRow[]> {
  const members = await loadMemberRows(tx, set.flow_id);
  await tx.deleteFrom('set_members').where('set_id', '=', set.flow_id).execute();
  return members;
}

/** Offers the withheld results of a set that will not report them. */
async function releaseSet(tx: Tx, set: WatchSet): Promise<void> {
  await withholdResults(tx, set, await unbindSetMembers(tx, set), 0);
}

/** Ends the subscriptions of `sessions` to `watchId`, and the watch itself if it has no other. */
async function unsubscribe(tx: Tx, dependencies: SetDependencies, watchId: string, sessions: string[]): Promise<void> {
  const subscribers = (await loadSubscribersByWatch(tx, [watchId])).get(watchId) ?? [];
  const ownCount = subscribers.filter(({ session }) => sessions.includes(session)).length;
  const isInAnotherSet = (await selectMemberships(tx, { watchIds: [watchId] })).some(
    (row) => row.member_id === watchId,
  );
  const [watch] = await lockAndLoadWatches(tx, [watchId]);
  // The shells of a worktree share one subscription, so only its open wait shows that another shell needs the watch.
  if (!watch || ownCount === 0 || isInAnotherSet || dependencies.inbox.isAwaited(watch.agent_id, watchId)) return;
  if (ownCount < subscribers.length) return deleteSubscribers(tx, watchId, sessions);
  // Ending a nested set would otherwise release its own members' notices.
  await finishSet(tx, dependencies, watch, 'met');
  await dependencies.lifecycle.end(tx, [watch], []);
}

/** Discards the results that the set stands for, and stops waiting for its unfinished members. */
async function finishSet(tx: Tx, dependencies: SetDependencies, setRow: SetRow, outcome: Outcome): Promise<void> {
  const members = await unbindSetMembers(tx, setRow);
  if (members.length === 0) return;
  const set = await loadWatchSet(tx, setRow);
  const awaitedMembers = members.filter((member) => member.fails_set === 0);
  for (const member of outcome === 'met' ? awaitedMembers : members)
    await discardItems(tx, await selectResults(tx, set, member));
  // A `fail_on` watch continues, because a server can exit after the set is met, even before this commit.
  await withholdResults(tx, set, members, 0);
  for (const { member_id } of awaitedMembers.filter(isMemberOpen))
    await unsubscribe(tx, dependencies, member_id, await listAskingSessions(tx, set, member_id));
}

/** Applies `outcomes` to the sets that they belong to, as members or as the sets themselves. */
export async function applyOutcomesToSets(
  tx: Tx,
  dependencies: SetDependencies,
  outcomes: WatchOutcome[],
): Promise<void> {
  const watchIds = outcomes.map(({ watchId }) => watchId);
  const memberships = await selectMemberships(tx, { watchIds });
  if (memberships.length === 0) return;
  const membersBySet = Map.groupBy(memberships, (row) => row.set_id);
  for (const set of await lockAndLoadWatches(tx, [...membersBySet.keys()])) {
    if (set.phase === 'open' && !watchIds.includes(set.flow_id)) {
      const members = membersBySet.get(set.flow_id) ?? [];
      await withholdResults(tx, await loadWatchSet(tx, set), members, set.expires_at);
      tx.signal('checkRequested', tx.daemonId, set.flow_id, 'change', false);
      continue;
    }
    const outcome = (await listResultItems(tx, set.flow_id, set.incarnation))[0]?.outcome;
    if (outcome) await finishSet(tx, dependencies, set, outcome);
    else await releaseSet(tx, await loadWatchSet(tx, set));
  }
}
