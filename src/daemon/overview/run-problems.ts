import type { SessionStatus } from '../../contract/agent-state.ts';
import { isAgentId } from '../../contract/caller.ts';
import { HOUR, MINUTE } from '../../core/duration.ts';
import { SessionRoster } from '../../inbox/session-roster.ts';
import type { OpenRun } from '../../procedures/runs/open-runs.ts';
import type { Reader } from '../../store/store.ts';
import { loadSessionStatus } from '../../watches/sessions/session-status.ts';

const STALL_TIMEOUT_MS = 30 * MINUTE;
/**
 * One step can take a long turn or a long wait. But an interrupted harness never reports that its turn ended, and a
 * watch may have nothing to do with the run.
 */
const LONG_STALL_TIMEOUT_MS = 4 * HOUR;

export interface RunProblem {
  kind: 'stale_run' | 'stalled_run';
  detail: string;
}

/** Returns the status of the conversation that would continue `run`, or undefined if it is not known. */
async function findRunnerStatus(db: Reader, run: OpenRun, now: number): Promise<SessionStatus | undefined> {
  if (run.session === null) return undefined;
  const roster = await SessionRoster.load(db, run.runner_id);
  const session = roster.findRecipient(run.session) ?? run.session;
  const row = roster.listAll().find((candidate) => candidate.session === session);
  return row && loadSessionStatus(db, roster, row, now);
}

/** Only a watch that was set after the run's last action is taken to be for its current step. */
async function isWaitingForStep(db: Reader, run: OpenRun, runner: SessionStatus, now: number): Promise<boolean> {
  if (runner.state !== 'waiting') return false;
  // A request is among the decisions. A notice that can wake the conversation does so at once, so it does not count.
  if (runner.request_count > 0) return true;
  if (runner.watches.length === 0 || now - run.updated_at >= LONG_STALL_TIMEOUT_MS) return false;
  const laterWatch = await db
    .selectFrom('watches')
    .select('flow_id')
    .where('flow_id', 'in', runner.watches)
    .where('opened_at', '>', run.updated_at)
    .limit(1)
    .executeTakeFirst();
  return laterWatch !== undefined;
}

export async function findRunProblem(db: Reader, run: OpenRun, now: number): Promise<RunProblem | undefined> {
  const { waiting, stale, status, reason } = run.currentState ?? {};
  // A watch expires and a sign-off is in the tray, so neither wait is silent.
  if (waiting?.on === 'watch' || waiting?.on === 'person') return undefined;
  const runner = await findRunnerStatus(db, run, now);
  const idleMs = now - run.updated_at;
  // A conversation that is editing makes proofs stale all the time, and proves them again.
  if (runner?.state === 'working' && idleMs < LONG_STALL_TIMEOUT_MS) return undefined;
  if (stale) return { kind: 'stale_run', detail: reason ?? 'The step must be proven again.' };
  if (!isAgentId(run.runner_id)) return undefined;
  if (runner?.state === 'closed') return { kind: 'stalled_run', detail: 'Its conversation has ended.' };
  if (status === 'blocked' && !waiting)
    return { kind: 'stalled_run', detail: `Blocked: ${reason ?? 'no reason given'}` };
  if (idleMs < STALL_TIMEOUT_MS || (runner && (await isWaitingForStep(db, run, runner, now)))) return undefined;
  const idleDetail = runner?.watches.length
    ? 'Its conversation waits for a watch that is not part of the run.'
    : 'Nothing will wake its conversation.';
  if (!waiting) return { kind: 'stalled_run', detail: reason ?? idleDetail };
  const detail = waiting.on === 'push' ? 'Its commit has not been pushed.' : 'No other agent has signed it.';
  return { kind: 'stalled_run', detail };
}
