/** The part of a job's log in which the job failed, without the forge's framing. No field is redacted or bounded. */
export interface FailedStep {
  /** Undefined if the failure precedes the first command, or the log was cut after the command. */
  command: string | undefined;
  outputLines: string[];
  /** The runner's own statement of the failure, such as the exit code. */
  runnerMessage: string | undefined;
  /** True after a timeout or a cancellation, when the last lines matter more than any earlier error. */
  isInterrupted: boolean;
}

export function createStep(command?: string): FailedStep {
  return { command, outputLines: [], runnerMessage: undefined, isInterrupted: false };
}

/** True if `step` only exits with the status of an earlier step, whose output has the cause. */
export function isExitOnly(step: FailedStep): boolean {
  return /^exit \S+$/.test(step.command ?? '') && step.outputLines.every((line) => line === '');
}
