import { isAgentId } from '../../contract/caller.ts';
import { formatNextStepHint } from '../../contract/text-markers.ts';
import type { Inbox } from '../../inbox/inbox.ts';
import { SessionRoster } from '../../inbox/session-roster.ts';
import type { Run, RunStep, TransactionContext } from './run.ts';

/** Returns the `data.status` of the notice, which decides the exit status of `heed wait`. */
function getStoppedStatus({ record }: Run): 'abandoned' | 'blocked' | undefined {
  if (record.status === 'abandoned') return record.status;
  // A step that waits for a watch or a person also has the status `blocked`.
  return record.step_states.some(({ status, waiting }) => status === 'blocked' && !waiting) ? 'blocked' : undefined;
}

/** Wakes the runner's session when anybody else changes the run, including another session of the same agent. */
export async function notifyRunner(
  inbox: Inbox,
  { tx, caller }: TransactionContext,
  run: Run,
  summary: string,
): Promise<void> {
  const { row, context, displacedSession } = run;
  const { run_id, runner_id } = row;
  const session = displacedSession ?? context.session;
  if (!isAgentId(runner_id)) return;
  const stoppedStatus = getStoppedStatus(run);
  const deliver = (title: string, status: string, note: string | undefined, replaceKey?: string): Promise<void> =>
    inbox.deliverDecision(tx, runner_id, {
      title: `${run_id}: ${title}`,
      body: '',
      data: { run_id, status },
      note,
      session,
      replaceKey,
    });
  if (caller?.id !== runner_id) return deliver(summary, stoppedStatus ?? 'approved', formatNextStepHint(run_id));

  if (session === undefined) return;
  const isTakenOver = displacedSession !== undefined;
  const actingSession = isTakenOver ? context.session : caller.session;
  const getTakeoverKey = (formerSession: string | undefined): string => `${run_id} ${formerSession}`;
  // Otherwise both conversations would read that the other has the run.
  if (isTakenOver) await inbox.retractDecision(tx, runner_id, getTakeoverKey(actingSession));
  const recipient = (await SessionRoster.load(tx, runner_id)).findRecipient(session);
  if (recipient === undefined || recipient === actingSession) return;
  if (stoppedStatus) await deliver(summary, stoppedStatus, formatNextStepHint(run_id));
  else if (isTakenOver)
    await deliver('another conversation has taken it over', 'taken_over', undefined, getTakeoverKey(session));
}

/** Wakes a runner that waits for a person, who cannot approve while a step is stale. */
export async function notifyStaleStep(
  inbox: Inbox,
  { tx }: TransactionContext,
  { run, step, state }: RunStep,
): Promise<void> {
  const { run_id, runner_id } = run.row;
  if (!isAgentId(runner_id)) return;
  await inbox.deliverDecision(tx, runner_id, {
    title: `${run_id}: step ${step.ordinal} must be proven again`,
    body: state.reason ?? '',
    data: { run_id, status: 'stale' },
    note: formatNextStepHint(run_id),
    session: run.context.session,
  });
}
