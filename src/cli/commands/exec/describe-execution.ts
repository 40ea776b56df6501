import type { CommandExecution, CommandResult } from '../../../contract/command.ts';
import { formatCount } from '../../../core/text.ts';
import { isGroupRunning } from './process-group.ts';

const STOP_LABELS = { killed: 'killed', timed_out: 'timed out', watch_ended: 'gave up' };

export function describeResult({ status, signal, stop_reason }: CommandResult): string {
  const exit = signal ?? (status === null ? 'an unknown status' : `status ${status}`);
  return stop_reason ? `${exit} (${STOP_LABELS[stop_reason]})` : exit;
}

/** Whether processes of `execution` are running, although its supervisor is out of contact or its command has exited. */
export function hasRemainingProcesses({ phase, progress }: CommandExecution): boolean {
  return phase !== 'running' && Boolean(progress?.processes && isGroupRunning(progress.processes));
}

export function describeState(execution: CommandExecution): string {
  const { phase, progress, result, retry_flow_id } = execution;
  const suffix = hasRemainingProcesses(execution) ? ', processes remain' : '';
  if (phase !== 'running') return (result ? describeResult(result) : phase) + suffix;
  if (progress?.is_stopping) return 'stopping';
  return retry_flow_id && progress ? `running, ${formatCount(progress.attempt_count, 'attempt')}` : 'running';
}
