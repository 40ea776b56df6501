import { loadPrincipalAccess } from '../../access/principal-access.ts';
import { listVisibleAgents } from '../../access/principals.ts';
import type { Caller } from '../../contract/caller.ts';
import type { Input, Reply } from '../../contract/operations/index.ts';
import type { AgentActivity, Conversation } from '../../contract/operations/overview.ts';
import { SessionRoster, type SessionRow } from '../../inbox/session-roster.ts';
import { listAgentIdsWithSessions } from '../../inbox/sessions.ts';
import { listOpenRuns, loadRunPosition, type OpenRun } from '../../procedures/runs/open-runs.ts';
import { parseOffsetCursor, toPage } from '../../store/page.ts';
import type { Reader } from '../../store/store.ts';
import { hasOpenWatch, listLiveWatchIds } from '../../watches/instances/listing.ts';
import { loadFoundWatches } from '../../watches/instances/search.ts';
import { loadSessionStatus } from '../../watches/sessions/session-status.ts';

const MAX_CONVERSATIONS_PER_AGENT = 50;
const MAX_WATCHES_PER_CONVERSATION = 4;

interface OverviewContext {
  db: Reader;
  caller: Caller;
  now: number;
  openRuns: OpenRun[];
}

/** A conversation before its watches and run are loaded. `watchIds` is oldest first. */
type ConversationDraft = Omit<Conversation, 'watches' | 'watch_count' | 'run'> & {
  watchIds: string[];
  openRun: OpenRun | undefined;
};

const hasPendingWork = ({ watchIds, unread_count, request_count, openRun }: ConversationDraft): boolean =>
  watchIds.length + unread_count + request_count > 0 || openRun !== undefined;

async function loadDrafts({ db, caller, now, openRuns }: OverviewContext, agentId: string) {
  const roster = await SessionRoster.load(db, agentId);
  const visibleWatchIds = await listLiveWatchIds(db, caller, agentId, now);
  const unassignedWatchIds = new Set(visibleWatchIds);
  const agentRuns = openRuns.filter((run) => run.runner_id === agentId);
  const unassignedRuns = new Set(agentRuns);

  async function loadDraft(row: SessionRow): Promise<ConversationDraft> {
    const { session, worktree, state, stopped_at, watches, unread_count, request_count } = await loadSessionStatus(
      db,
      roster,
      row,
      now,
    );
    const runs = agentRuns.filter(
      (run) => run.session && (roster.findRecipient(run.session) ?? run.session) === session,
    );
    for (const run of runs) unassignedRuns.delete(run);
    for (const watchId of watches) unassignedWatchIds.delete(watchId);
    const subscribedIds = new Set(watches);
    return {
      session,
      harness: row.harness,
      worktree,
      // A sign-off's decision goes to the run's session, even if the request names none.
      state: state === 'idle' && runs[0]?.currentState?.waiting?.on === 'person' ? 'waiting' : state,
      since: stopped_at ?? Math.max(row.active_at, row.last_turn_at),
      unread_count,
      request_count,
      watchIds: visibleWatchIds.filter((watchId) => subscribedIds.has(watchId)),
      openRun: runs[0],
    };
  }

  const drafts: ConversationDraft[] = [];
  // What an ended session left to a successor is listed under that successor.
  for (const row of roster.listAll())
    if ((roster.findRecipient(row.session) ?? row.session) === row.session) drafts.push(await loadDraft(row));
  const sessionlessFields = { session: null, harness: null, since: null, unread_count: 0, request_count: 0 };
  for (const openRun of unassignedRuns) {
    const waiting = openRun.currentState?.waiting;
    const proofId = waiting && 'flow_id' in waiting ? waiting.flow_id : undefined;
    const watchIds = proofId && unassignedWatchIds.delete(proofId) ? [proofId] : [];
    const state = waiting ? 'waiting' : 'working';
    drafts.push({ ...sessionlessFields, worktree: openRun.worktree, state, watchIds, openRun });
  }
  const watchIds = [...unassignedWatchIds];
  drafts.push({ ...sessionlessFields, worktree: null, state: 'waiting', watchIds, openRun: undefined });
  return drafts.filter((draft) => (draft.session !== null && draft.state !== 'closed') || hasPendingWork(draft));
}

async function loadConversations(
  context: OverviewContext,
  agentId: string,
): Promise<Pick<AgentActivity, 'conversations' | 'conversation_count'>> {
  const { db, caller, now } = context;
  const drafts = await loadDrafts(context, agentId);
  const conversations: Conversation[] = [];
  for (const { watchIds, openRun, ...fields } of drafts.slice(0, MAX_CONVERSATIONS_PER_AGENT)) {
    conversations.push({
      ...fields,
      watches: await loadFoundWatches(db, caller, watchIds.slice(0, MAX_WATCHES_PER_CONVERSATION), now),
      watch_count: watchIds.length,
      run: openRun ? await loadRunPosition(db, openRun) : null,
    });
  }
  return { conversations, conversation_count: drafts.length };
}

/** Lists the agents of projects, and then the other agents that have a session, a watch or a run. */
export async function listAgentActivity(
  db: Reader,
  caller: Caller,
  { limit, cursor }: Input<'overview.conversations'>,
  now: number,
): Promise<Reply<'overview.conversations'>> {
  const openRuns = await listOpenRuns(db, await loadPrincipalAccess(db, caller));
  const activeIds = new Set([...(await listAgentIdsWithSessions(db)), ...openRuns.map((run) => run.runner_id)]);
  const visibleAgents = await listVisibleAgents(db, caller);
  const listedAgents = [];
  for (const [index, agent] of visibleAgents.entries().drop(parseOffsetCursor(cursor))) {
    if (listedAgents.length > limit) break;
    if (agent.project !== null || activeIds.has(agent.id) || (await hasOpenWatch(db, agent.id)))
      listedAgents.push({ ...agent, index });
  }
  const { rows, next_cursor } = toPage(listedAgents, limit, ({ index }) => index + 1);
  const agents: AgentActivity[] = [];
  for (const { id, name, project } of rows) {
    const activity = await loadConversations({ db, caller, now, openRuns }, id);
    agents.push({ agent_id: id, agent_name: name, project, ...activity });
  }
  return { agents, next_cursor };
}
