import { WaitRetrier } from '../../../client/outage.ts';
import { selectNamedExecution } from '../../../contract/command-selection.ts';
import type { CommandExecution } from '../../../contract/command.ts';
import type { Call } from '../../../contract/operations/index.ts';
import { Refusal } from '../../../contract/refusal.ts';
import { escapeLine } from '../../../core/text.ts';
import { printResult, type CommonOptions } from '../../terminal/output.ts';
import { describeState, hasRemainingProcesses } from './describe-execution.ts';
import { findExecutions } from './find-executions.ts';
import { isGroupRunning, KILL_GRACE_MS, terminateGroup } from './process-group.ts';

/** The supervisor's own escalation, and the time that it takes to reconnect to a restarted daemon. */
const SUPERVISOR_TIMEOUT_MS = KILL_GRACE_MS + 10_000;

/** Two conversations can run one name in one worktree, and neither must end the other's command by accident. */
function selectExecution(
  executions: [CommandExecution, ...CommandExecution[]],
  session: string | undefined,
): CommandExecution {
  const live = executions.filter((execution) => execution.phase === 'running' || hasRemainingProcesses(execution));
  const named = selectNamedExecution(executions, session);
  if (live.length <= 1) {
    const [selected = named] = live;
    if (session === undefined || named.session !== session || selected.session === session) return selected;
    throw new Refusal(
      'state_conflict',
      `This conversation's command with that name, ${named.run}, has ended, and it did not start the one that is running. To end that one: heed kill ${selected.run}`,
    );
  }
  const ids = live.map(({ run }) => run).join(', ');
  throw new Refusal(
    'state_conflict',
    `${live.length} commands with that name are running in this worktree: ${ids}, newest first. Give one id: heed kill ID`,
  );
}

async function waitForExit(call: Call, run: string): Promise<CommandExecution> {
  const retrier = new WaitRetrier({ timeoutMs: SUPERVISOR_TIMEOUT_MS });
  for (;;) {
    const execution = await retrier.retry((signal) => call('command.get', { run, wait_ms: retrier.pollMs }, signal));
    if (execution.phase !== 'running' || retrier.remainingMs === 0) return execution;
  }
}

/** Asks the supervisor to end the command. What no supervisor will end is signalled from here, if it is visible. */
export async function killExecution(
  call: Call,
  name: string,
  session: string | undefined,
  options: CommonOptions,
): Promise<void> {
  const selected = selectExecution(await findExecutions(call, name), session);
  const { run } = selected;
  const label = `${escapeLine(selected.name)} (${run})`;
  const { requested } = await call('command.kill', { run });
  const execution = await waitForExit(call, run);
  const processes = execution.progress?.processes;
  // The supervisor of a command that it has just killed is itself about to exit.
  const isStoppedBySupervisor = requested && execution.result?.stop_reason !== undefined;
  if (!isStoppedBySupervisor && processes && isGroupRunning(processes)) {
    if (!(await terminateGroup(processes.group_id, 'SIGTERM')))
      throw new Refusal('not_permitted', `A process in the group ${processes.group_id} of ${label} survived SIGKILL.`);
    return printResult(options, { run, killed: true }, `Killed the remaining processes of ${label}.`);
  }
  if (execution.phase !== 'exited')
    throw new Refusal(
      'state_conflict',
      `The supervisor of ${label} is out of contact, and none of the command's recorded processes is visible from here. No signal was sent. If the supervisor reconnects, it will end the command.`,
    );
  const text = `${label} ${isStoppedBySupervisor ? 'ended' : 'had already ended'} with ${describeState({ ...execution, progress: null })}.`;
  await printResult(options, { run, killed: isStoppedBySupervisor }, text);
}
