import { createStep, isExitOnly, type FailedStep } from '../job-logs/failed-step.ts';
import { renderTerminalLine } from '../job-logs/terminal-text.ts';

/** The timestamp, the stream, and `+` if the line continues the stream's previous line. */
const LINE_PREFIX = /^\d{4}-\d\d-\d\dT[\d:.]{8,18}Z ([\da-f]{2}[OE])(?:(\+)| |$)/;
const SECTION_MARKERS = /(section_(?:start|end):\d{1,12}:[\w.-]{1,200})(?:\[[^\]\r]{0,200}\])?\r?/;
const MAIN_STAGE =
  /^(?:resolve_secrets|prepare_(?:executor|script)|get_sources|restore_cache|download_artifacts|step_(?:script|run|release)|build_script)$/;
const CLEANUP_STAGE = /^(?:after_script$|archive_cache|upload_artifacts_on_|cleanup_file_variables$)/;
const CLEANUP_TITLE = /^(?:Running after.script|Uploading artifacts for failed job|Cleaning up project directory)/;
const COLORED_PROMPT = '\u001b[32;1m$ ';
const RUNNER_MESSAGE = /^ERROR: Job failed\b/;
const INTERRUPTION_MESSAGE = /^ERROR: Job failed.{0,30}: (?:execution took longer|canceled|aborted)/;

export function hasGitlabFraming(log: string): boolean {
  return /section_(?:start|end):\d{1,12}:|ERROR: Job failed|Z [\da-f]{2}[OE][ +]/.test(log);
}

/** Finds the command that failed a GitLab job. A script stops at its first failure, so that is the last command. */
export function findFailedGitlabStep(log: string): FailedStep {
  // Package managers also print `$ command`, but not in the runner's colour.
  const hasColoredPrompts = log.includes(COLORED_PROMPT);
  let step = createStep();
  const steps = [step];
  let isCleanup = false;
  let runnerMessage: string | undefined;
  for (const [index, segment] of joinContinuedLines(log).flatMap(splitAtSections).entries()) {
    const [, boundary, stage = ''] = /^section_(start|end):\d+:([\w.-]+)$/.exec(segment) ?? [];
    const line = renderTerminalLine(segment);
    if (boundary !== undefined) {
      if (CLEANUP_STAGE.test(stage)) {
        // An end without a start: the log was cut inside the clean-up.
        if (boundary === 'end' && !isCleanup) steps.length = 0;
        isCleanup = true;
      } else if (boundary === 'start' && MAIN_STAGE.test(stage)) {
        isCleanup = false;
        step = createStep();
        steps.push(step);
      }
    } else if (RUNNER_MESSAGE.test(line)) runnerMessage = line;
    else if (isCleanup || CLEANUP_TITLE.test(line)) isCleanup = true;
    else if (line.startsWith('$ ') && (!hasColoredPrompts || segment.includes(COLORED_PROMPT))) {
      step = createStep(line.slice(2).replace(/ # collapsed multi-line command$/, ' …'));
      steps.push(step);
    } else if (index > 0 || LINE_PREFIX.test(log)) {
      // The first line is the runner's version, or else it was cut and can hold the end of a secret.
      step.outputLines.push(line);
    }
  }
  const failedStep = steps.findLast((candidate) => !isExitOnly(candidate)) ?? createStep();
  return { ...failedStep, runnerMessage, isInterrupted: INTERRUPTION_MESSAGE.test(runnerMessage ?? '') };
}

/** Section markers, and the prompt after output without a final newline, can start in the middle of a line. */
function splitAtSections(line: string): string[] {
  return line.split(SECTION_MARKERS).flatMap((segment) => {
    const promptIndex = segment.indexOf(COLORED_PROMPT);
    return promptIndex > 0 ? [segment.slice(0, promptIndex), segment.slice(promptIndex)] : [segment];
  });
}

/** Removes timestamps. Continuations are joined, because a secret that spans two of them would escape redaction. */
function joinContinuedLines(log: string): string[] {
  const lines: string[] = [];
  const lastIndexByStream = new Map<string, number>();
  for (const line of log.split('\n')) {
    const [prefix = '', stream = '', continuationFlag] = LINE_PREFIX.exec(line) ?? [];
    const text = line.slice(prefix.length);
    const continuesLine = continuationFlag !== undefined && !text.startsWith('section_');
    const lastIndex = continuesLine ? lastIndexByStream.get(stream) : undefined;
    if (lastIndex === undefined) lastIndexByStream.set(stream, lines.push(text) - 1);
    else lines[lastIndex] += text;
  }
  return lines;
}
