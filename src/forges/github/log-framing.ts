import { createStep, isExitOnly, type FailedStep } from '../job-logs/failed-step.ts';
import { renderTerminalLine } from '../job-logs/terminal-text.ts';

/** A log is stored in blocks, and each block can start with a byte-order mark. */
const LINE_PREFIX = /^\ufeff?(?:\d{4}-\d\d-\d\dT[\d:.]{8,18}Z ?)?/;
const RUN_MARKER = '##[group]Run ';
const END_GROUP_MARKER = '##[endgroup]';
const ERROR_MARKER = '##[error]';
const HEADER_FIELD = /^(?:shell: |with:$|env:$)/;
const CLEANUP_START = /^(?:Post job cleanup\.|Cleaning up orphan processes$|Print service container logs: )/;
const EXIT_MESSAGE = /^(?:Process completed with exit code|The process '.{1,300}' failed with exit code) /;
const INTERRUPTION_MESSAGE =
  /^The (?:operation was canceled|runner has received a shutdown signal|action .{0,300}has timed out|job .{0,300}exceeded the maximum)/;
const ACTION_RESULT = /^##\[end-action .{0,300};outcome=(\w+)(?:;conclusion=(\w+))?/;
/** Actions that usually run under `if: always()`, and fail because an earlier step did. */
const REPORTING_ACTION = /upload|report|codecov|coveralls|test-result|summary|slack|notif/i;
const MAX_HEADER_LINES = 500;

interface Step extends FailedStep {
  kind: 'script' | 'action' | 'cleanup';
  hasErrorAnnotation: boolean;
  /** Only the steps of a composite action log a result. */
  result?: 'passed' | 'tolerated' | 'failed';
}

export function hasGithubFraming(log: string): boolean {
  return /^\ufeff?[\d-]{10}T[\d:.]{8,18}Z ##\[/m.test(log);
}

/** Finds the step that failed a GitHub Actions job. A log without any marker is one step. */
export function findFailedGithubStep(log: string): FailedStep {
  const lines = log.split('\n').map((line) => renderTerminalLine(line.replace(LINE_PREFIX, '')));
  // A cut line can hold the end of a secret, which redaction does not recognize.
  const startsMidLine = hasGithubFraming(log) && !/^\ufeff?\d{4}-\d\d-\d\dT/.test(log);
  const steps = parseSteps(startsMidLine ? lines.slice(1) : lines);
  const mainSteps = steps.filter((step) => step.kind !== 'cleanup');
  const failedSteps = mainSteps.filter(hasFailed);
  // The log does not show `continue-on-error` or `if`, so the last failure that is not a consequence is chosen.
  return (
    failedSteps.findLast((step) => !isConsequence(step)) ??
    failedSteps[0] ??
    steps.find((step) => step.kind === 'cleanup' && hasFailed(step)) ??
    mainSteps.findLast((step) => step.hasErrorAnnotation) ??
    mainSteps.at(-1) ??
    createStep()
  );
}

function hasFailed(step: Step): boolean {
  if (step.isInterrupted) return true;
  if (step.result !== undefined) return step.result === 'failed';
  // A script can print an error annotation and succeed, but an action has no other way to report its failure.
  return step.runnerMessage !== undefined || (step.kind !== 'script' && step.hasErrorAnnotation);
}

function isConsequence(step: Step): boolean {
  return isExitOnly(step) || (step.kind === 'action' && REPORTING_ACTION.test(step.command ?? ''));
}

function parseSteps(lines: string[]): Step[] {
  const steps: Step[] = [];
  const startStep = (kind: Step['kind'], command?: string): Step => {
    const newStep = { ...createStep(command), kind, hasErrorAnnotation: false };
    steps.push(newStep);
    return newStep;
  };
  let step = startStep('action');
  for (let index = countCutHeaderLines(lines); index < lines.length; index++) {
    const line = lines[index] ?? '';
    const header = line.startsWith(RUN_MARKER) ? parseHeader(lines, index) : undefined;
    if (header) {
      step = startStep(step.kind === 'cleanup' ? 'cleanup' : header.kind, header.command);
      index += header.lineCount;
    } else if (CLEANUP_START.test(line)) step = startStep('cleanup');
    else appendLine(step, line);
  }
  return steps;
}

function appendLine(step: Step, line: string): void {
  const [, outcome, conclusion = outcome] = ACTION_RESULT.exec(line) ?? [];
  if (outcome !== undefined) {
    if (outcome === 'failure') step.result ??= conclusion === 'failure' ? 'failed' : 'tolerated';
    else if (outcome === 'success') step.result ??= 'passed';
  } else if (line.startsWith(ERROR_MARKER)) appendError(step, line.slice(ERROR_MARKER.length));
  else if (step.runnerMessage === undefined && !/^##\[(?:endgroup|debug|start-action|end-action)/.test(line)) {
    step.outputLines.push(line.replace(/^##\[group\]/, '').replace(/^##\[(warning|notice)\]/, '$1: '));
  }
}

function appendError(step: Step, message: string): void {
  if (INTERRUPTION_MESSAGE.test(message)) {
    // "The operation was canceled" follows the message that gives the cause.
    if (!step.isInterrupted) step.runnerMessage = message;
    step.isInterrupted = true;
  } else if (EXIT_MESSAGE.test(message)) step.runnerMessage ??= message;
  else {
    step.hasErrorAnnotation = true;
    // The label is the one that GitHub displays, and makes any annotation an error line.
    step.outputLines.push(/\berror\b/i.test(message) ? message : `Error: ${message}`);
  }
}

/** Parses the group that echoes a step's script, inputs and environment. Undefined for a program's own "Run …" group. */
function parseHeader(
  lines: string[],
  startIndex: number,
): { kind: Step['kind']; command: string; lineCount: number } | undefined {
  const title = lines[startIndex]?.slice(RUN_MARKER.length) ?? '';
  const body = lines.slice(startIndex + 1, findGroupBoundary(lines, startIndex + 1));
  const fieldIndex = body.findIndex((line) => HEADER_FIELD.test(line));
  if (fieldIndex === -1 && body.length > 0 && body[0] !== title) return undefined;
  const scriptLines = fieldIndex === -1 ? body : body.slice(0, fieldIndex);
  const isScript = scriptLines.length > 0 || body[0]?.startsWith('shell: ');
  return { kind: isScript ? 'script' : 'action', command: joinScript(scriptLines) || title, lineCount: body.length };
}

function findGroupBoundary(lines: string[], startIndex: number): number {
  let index = startIndex;
  while (index < lines.length && !/^##\[(?:group|endgroup|error)\]/.test(lines[index] ?? '')) index++;
  return index;
}

/** The log does not show which line of a script failed, so the command is the whole script. */
function joinScript(scriptLines: string[]): string {
  return scriptLines
    .map((line) => line.trim())
    .filter((line) => !/^(?:$|#|set [-+][\w +-]*$)/.test(line))
    .join('\n')
    .replaceAll('\\\n', '')
    .replaceAll('\n', '; ');
}

/** Counts the leading lines of a log that was cut inside a step's header, since they can be environment variables. */
function countCutHeaderLines(lines: string[]): number {
  const boundaryIndex = findGroupBoundary(lines, 0);
  if (lines[boundaryIndex] !== END_GROUP_MARKER) return 0;
  const isHeader = boundaryIndex <= MAX_HEADER_LINES || lines.slice(0, boundaryIndex).includes('env:');
  return isHeader ? boundaryIndex : 0;
}
