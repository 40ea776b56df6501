import { loadPrincipalAccess } from '../../access/principal-access.ts';
import { loadPrincipalNames } from '../../access/principal-names.ts';
import { listVisibleAgents, listVisiblePrincipalIds } from '../../access/principals.ts';
import type { Caller } from '../../contract/caller.ts';
import type { Reply } from '../../contract/operations/index.ts';
import type { Problem } from '../../contract/operations/overview.ts';
import type { FoundWatch } from '../../contract/operations/watches.ts';
import { findVisibleItem } from '../../inbox/list-items.ts';
import { isNamedSession } from '../../inbox/recipients.ts';
import { SessionRoster } from '../../inbox/session-roster.ts';
import { findSession } from '../../inbox/sessions.ts';
import { loadSubscribersByWatch } from '../../inbox/subscribers.ts';
import { listUntakenItems, type UntakenItems } from '../../inbox/untaken-items.ts';
import { listOpenRuns, loadRunPosition } from '../../procedures/runs/open-runs.ts';
import type { Reader } from '../../store/store.ts';
import { countWatchProblems, searchWatches } from '../../watches/instances/search.ts';
import { findRunProblem } from './run-problems.ts';

/** `load` is called only for the problems that are listed, because most calls only count them. */
interface PendingProblem {
  since: number;
  load(): Promise<Omit<Problem, 'since' | 'agent_name' | 'worktree' | 'sessions'> & Partial<ProblemLocation>>;
}

type ProblemLocation = Pick<Problem, 'worktree' | 'sessions'>;

/** Replaces each ended session by its successor, and lists those without one last. */
async function resolveSessions(db: Reader, agentId: string, sessions: string[]): Promise<string[]> {
  const roster = await SessionRoster.load(db, agentId);
  const recipients = sessions.flatMap((session) => roster.findRecipient(session) ?? []);
  return [...new Set([...recipients, ...sessions.filter((session) => !roster.findRecipient(session))])];
}

function toWatchProblem(db: Reader, watch: FoundWatch): PendingProblem {
  const { flow_id, agent_id, summary, closed_at, last_run, opened_at } = watch;
  return {
    since: closed_at ?? last_run?.ended_at ?? opened_at,
    async load() {
      const subscribers = (await loadSubscribersByWatch(db, [flow_id])).get(flow_id) ?? [];
      const sessions = subscribers.map((subscriber) => subscriber.session).filter(isNamedSession);
      const fields = { agent_id, session: sessions[0] ?? null, sessions, flow_id, title: summary };
      return closed_at === null
        ? { kind: 'failing_watch', ...fields, detail: last_run?.error ?? null }
        : { kind: 'failed_wait', ...fields, detail: watch.result_title };
    },
  };
}

function toNoticeProblem(db: Reader, caller: Caller, untakenItems: UntakenItems): PendingProblem {
  const { agent_id, session, count, since, last_seq } = untakenItems;
  return {
    since,
    async load() {
      const item = await findVisibleItem(db, caller, agent_id, last_seq);
      const isOrphaned = session !== null && !(await SessionRoster.load(db, agent_id)).findRecipient(session);
      const reason = isOrphaned ? 'Its conversation has ended.' : 'Its conversation has not been woken.';
      return {
        kind: 'untaken_notice',
        agent_id,
        session,
        title: item?.title ?? 'A private notice',
        detail: session === null ? 'No conversation or command has read it.' : reason,
        flow_id: item?.flow_id ?? undefined,
        unread_count: count,
        last_seq,
      };
    },
  };
}

async function listNoticeProblems(db: Reader, caller: Caller, now: number): Promise<PendingProblem[]> {
  const untakenItems = await listUntakenItems(db, await listVisiblePrincipalIds(db, caller), now);
  if (untakenItems.length === 0) return [];
  // A person's own inbox has no reader to wake.
  const agentIds = new Set((await listVisibleAgents(db, caller)).map(({ id }) => id));
  return untakenItems
    .filter(({ agent_id }) => agentIds.has(agent_id))
    .map((items) => toNoticeProblem(db, caller, items));
}

async function listRunProblems(db: Reader, caller: Caller, now: number): Promise<PendingProblem[]> {
  const problems: PendingProblem[] = [];
  for (const openRun of await listOpenRuns(db, await loadPrincipalAccess(db, caller))) {
    const problem = await findRunProblem(db, openRun, now);
    if (!problem) continue;
    const { runner_id: agent_id, session, worktree, updated_at } = openRun;
    problems.push({
      since: updated_at,
      async load() {
        const run = await loadRunPosition(db, openRun);
        return { ...problem, agent_id, session, worktree, title: run.title, run };
      },
    });
  }
  return problems;
}

export async function listProblems(
  db: Reader,
  caller: Caller,
  limit: number,
  now: number,
): Promise<Reply<'overview.problems'>> {
  const otherProblems = [...(await listNoticeProblems(db, caller, now)), ...(await listRunProblems(db, caller, now))];
  const total = otherProblems.length + (await countWatchProblems(db, caller, now));
  if (limit === 0) return { problems: [], total };

  const { flows } = await searchWatches(db, caller, { status: 'problems', limit }, now);
  const pendingProblems = [...flows.map((watch) => toWatchProblem(db, watch)), ...otherProblems];
  const problems: Problem[] = [];
  for (const pendingProblem of pendingProblems.toSorted((a, b) => b.since - a.since).slice(0, limit)) {
    const problem = await pendingProblem.load();
    const { agent_id, session } = problem;
    const sessions = await resolveSessions(db, agent_id, problem.sessions ?? (session === null ? [] : [session]));
    const sessionRow = sessions[0] === undefined ? undefined : await findSession(db, agent_id, sessions[0]);
    problems.push({
      ...problem,
      sessions,
      since: pendingProblem.since,
      agent_name: (await loadPrincipalNames(db, [agent_id])).get(agent_id) ?? agent_id,
      worktree: problem.worktree ?? sessionRow?.worktree ?? null,
    });
  }
  return { problems, total };
}
