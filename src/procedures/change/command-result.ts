import type { Input } from '../../contract/operations/index.ts';
import { describeDuration } from '../../core/duration.ts';
import { truncateText } from '../../core/text.ts';
import { formatCommandLine } from '../format/bundle.ts';
import type { CommandPlan } from './command-plan.ts';

export type CommandResult = Pick<Input<'run.verify'>, 'interruption'> & { exit_code: number };

/** A shell reports a program that it could not start as 126 or 127, and one that was killed as 128 plus the signal. */
function inferInterruption(status: number): CommandResult['interruption'] {
  if (status === 126 || status === 127) return 'not_started';
  return status < 0 || (status >= 128 && status <= 192) ? 'killed' : undefined;
}

/** Returns why `result` is not the outcome that the check expects, if it is not. */
export function findResultProblem(
  { command, expect, timeout_ms = 0 }: CommandPlan,
  { exit_code, interruption }: CommandResult,
): string | undefined {
  const commandLine = truncateText(formatCommandLine(command), 300);
  const cause = interruption ?? (expect === 'failure' ? inferInterruption(exit_code) : undefined);
  if (cause) {
    const description = {
      not_started: `could not start the tests (status ${exit_code})`,
      killed: `was killed (status ${exit_code})`,
      timeout: `did not finish within its timeout of ${describeDuration(timeout_ms)}`,
    }[cause];
    return `${commandLine} ${description}${expect === 'failure' ? ', which is not a failing test' : ''}.`;
  }
  if (expect === 'failure') return exit_code === 0 ? `${commandLine} passed, so no test shows the fault.` : undefined;
  return exit_code === 0 ? undefined : `${commandLine} exited with status ${exit_code}.`;
}
