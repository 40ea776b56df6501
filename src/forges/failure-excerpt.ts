import { redactSecrets } from '../core/secret-patterns.ts';
import { truncateText } from '../core/text.ts';
import { findFailedGithubStep, hasGithubFraming } from './github/log-framing.ts';
import { findFailedGitlabStep, hasGitlabFraming } from './gitlab/log-framing.ts';
import { selectExplanation, selectTail } from './job-logs/select-lines.ts';

const MAX_LINES = 20;
const MAX_CHARACTERS = 1200;
const MAX_FIELD_LENGTH = 200;
/** Bounds the cost of redacting a line, and is far longer than a secret that starts in the quoted part. */
const MAX_SCANNED_LINE_LENGTH = 16 * 1024;

export interface FailureExcerpt {
  command: string | undefined;
  lines: string[];
}

/**
 * Extracts the failing command, and the lines that explain the failure, from a GitHub Actions or GitLab job log, whose
 * start may be missing. The result is redacted, and has at most 20 lines and 1,200 characters including `command`.
 */
export function extractFailureExcerpt(log: string): FailureExcerpt {
  const isGitlab = !hasGithubFraming(log) && hasGitlabFraming(log);
  const step = isGitlab ? findFailedGitlabStep(log) : findFailedGithubStep(log);
  const command = step.command === undefined ? undefined : sanitizeField(step.command);
  const closingLines = step.runnerMessage === undefined ? [] : [sanitizeField(step.runnerMessage)];
  const output = step.outputLines.map((line) => line.slice(0, MAX_SCANNED_LINE_LENGTH)).join('\n');
  // A private key spans lines, so the output is redacted as one text.
  const outputLines = redactSecrets(output)
    .split('\n')
    .filter((line) => line !== '')
    .map((line) => truncateText(line, MAX_FIELD_LENGTH));
  const budget = {
    lineCount: MAX_LINES - closingLines.length,
    characterCount: MAX_CHARACTERS - [command, ...closingLines].join('\n').length,
  };
  const lines = step.isInterrupted ? selectTail(outputLines, budget) : selectExplanation(outputLines, budget);
  return { command, lines: [...lines, ...closingLines] };
}

function sanitizeField(text: string): string {
  return truncateText(redactSecrets(text), MAX_FIELD_LENGTH);
}
