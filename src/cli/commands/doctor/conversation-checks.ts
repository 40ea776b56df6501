// Reports each conversation's record, which is the evidence on which a reply says that an agent can end its turn.
import { existsSync } from 'node:fs';
import type { Connection } from '../../../client/connection.ts';
import { canWakeConversation, type ConversationRecord } from '../../../client/conversations.ts';
import { resolveMainCheckout } from '../../../client/project.ts';
import { hasProcessExited } from '../../../core/process-info.ts';
import { ADAPTERS } from '../../../harnesses/adapters/index.ts';
import { hasHooks } from '../../../harnesses/hook-files.ts';
import { createFaultFinding, type Finding, type Verdict } from '../../../harnesses/health/finding.ts';
import { checkHarness } from '../../../harnesses/health/harness-checks.ts';

const FINDING_NAME = 'conversation';

export interface LiveConversation {
  record: ConversationRecord;
  /** This command runs in the conversation's shell. */
  isCurrent: boolean;
  /** The last hook that ran was a stop hook. */
  isIdle: boolean;
  /** Undefined unless the waiter is running. */
  waiterPid: number | undefined;
  /** Whether a notice would reach the conversation. */
  verdict: Verdict;
}

export const formatConversationLabel = ({ record: { harness, session }, isCurrent }: LiveConversation): string =>
  [harness, session, isCurrent && '(this one)'].filter(Boolean).join(' ');

async function assessConversation(
  { home }: Connection,
  { record, isIdle, waiterPid }: Omit<LiveConversation, 'verdict'>,
): Promise<Verdict> {
  const { harness, worktree, pid, wakeObstacle } = record;
  if (!harness || !worktree)
    return { state: 'unknown', detail: 'An older Heed recorded it. Its next prompt updates the record.' };
  if (!canWakeConversation(record))
    return { state: 'note', detail: `Heed does not promise to wake it, because ${wakeObstacle}.` };
  const fault = (await checkHarness(home, worktree, harness)).find(({ state }) => state === 'fault');
  if (fault) return { state: 'unknown', detail: `Its hooks have run, but its settings have a fault. ${fault.detail}` };
  if (pid === undefined) return { state: 'unknown', detail: 'Its stop hook has run, but it may have ended since.' };
  if (hasProcessExited(pid))
    return { state: 'unknown', detail: 'Its hooks have run, but its processes are not visible from this shell.' };
  if (waiterPid !== undefined) return { state: 'ok', detail: `Its waiter is running, as process ${waiterPid}.` };
  if (hasHooks(worktree, harness, 'hold', record.hookScope))
    return { state: 'ok', detail: 'Its stop hook holds a turn open while a watch is live.' };
  if (ADAPTERS[harness].wakeMethod.kind === 'background-hook' && !isIdle)
    return { state: 'ok', detail: 'Its waiter starts when a turn ends.' };
  return { state: 'fault', detail: 'Its waiter is not running. Send it a prompt, which starts another.' };
}

/** Lists the conversation that runs this command, and the other live ones in any worktree of the project at `root`. */
export function listLiveConversations(connection: Connection, root: string): Promise<LiveConversation[]> {
  const { conversations } = connection;
  const currentSession = conversations.findCurrent()?.session;
  const project = resolveMainCheckout(root);
  const isLiveInProject = ({ worktree = '', pid }: ConversationRecord): boolean =>
    existsSync(worktree) && resolveMainCheckout(worktree) === project && (pid === undefined || !hasProcessExited(pid));
  const records = conversations.list().filter((record) => record.session === currentSession || isLiveInProject(record));
  return Promise.all(
    records
      .toSorted((a, b) => (a.startedAt ?? 0) - (b.startedAt ?? 0))
      .map(async (record) => {
        const isCurrent = record.session === currentSession;
        const lastWaiterPid = conversations.findWaiterPid(record.session);
        const waiterPid = lastWaiterPid !== undefined && !hasProcessExited(lastWaiterPid) ? lastWaiterPid : undefined;
        // A stop increments the count, and a prompt or a tool call resets it.
        const isIdle = !isCurrent && (record.continuationCount ?? 0) > 0;
        const evidence = { record, isCurrent, isIdle, waiterPid };
        return { ...evidence, verdict: await assessConversation(connection, evidence) };
      }),
  );
}

export function reportConversation(conversation: LiveConversation): Finding & { conversation: object } {
  const { record, isCurrent, waiterPid, verdict } = conversation;
  const { session, harness, worktree, pid } = record;
  const summary = [formatConversationLabel(conversation), pid && `process ${pid}`, worktree && `in ${worktree}`];
  return {
    name: FINDING_NAME,
    state: verdict.state,
    detail: `${summary.filter(Boolean).join(', ')}. ${verdict.detail}`,
    conversation: {
      session,
      harness: harness ?? null,
      worktree: worktree ?? null,
      pid: pid ?? null,
      waiter_pid: waiterPid ?? null,
      can_wake: canWakeConversation(record),
      current: isCurrent,
    },
  };
}

/** Reports each conversation that this process's environment names and that no hook has recorded. */
export function checkShellConversations({ conversations }: Connection): Finding[] {
  return Object.values(ADAPTERS).flatMap(({ title, sessionIdentity: { variable } }) => {
    const session = process.env[variable];
    if (!session || conversations.findBySession(session)) return [];
    const problem = `No hook has run in this ${title} conversation, so Heed cannot wake it.`;
    return createFaultFinding(
      FINDING_NAME,
      `${problem} Connect ${title}, correct any other fault, and start a new one.`,
    );
  });
}
