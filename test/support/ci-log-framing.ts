export type LogFormat = 'github' | 'gitlab' | 'gitlab-timestamps';
export const LOG_FORMATS: LogFormat[] = ['github', 'gitlab', 'gitlab-timestamps'];

/** Matches text that only the framing of `frameJobLog` contains, and that no excerpt may quote. */
export const FRAMING_TEXT = /FRAMING_|##\[|section_(?:start|end)|\d\d:\d\d\.\d{6,7}Z|shell: \//;

/** Wraps the `output` of a failed `command` in a whole job log, with errors in the set-up and in the clean-up. */
export function frameJobLog(format: LogFormat, command: string, output: string, exitCode = 1): string {
  const outputLines = output.replace(/\n$/, '').split('\n');
  if (format === 'github') {
    return formatGithubLog([
      "Current runner version: '2.337.0'",
      ...formatGithubAction('actions/checkout@v6'),
      '[command]/usr/bin/git init FRAMING_CHECKOUT',
      ...formatGithubScript('./optional-check.sh'),
      'error: FRAMING_TOLERATED_FAILURE',
      '##[error]Process completed with exit code 3.',
      ...formatGithubScript(command),
      ...outputLines,
      `##[error]Process completed with exit code ${exitCode}.`,
      ...formatGithubAction('actions/upload-artifact@v6'),
      '##[error]No files were found with the provided path: FRAMING_ARTIFACT',
      'Post job cleanup.',
      ...Array.from({ length: 20 }, (_, index) => `[command]/usr/bin/git config --unset FRAMING_CLEANUP_${index}`),
      'Cleaning up orphan processes',
    ]);
  }
  const lines = [
    '\u001b[0KRunning with gitlab-runner 19.5.0\u001b[0;m',
    ...formatGitlabSection('get_sources', ['Fetching FRAMING_CHECKOUT']),
    ...formatGitlabSection('step_script', [
      formatGitlabCommand('./optional-check.sh || true'),
      'error: FRAMING_TOLERATED_FAILURE',
      formatGitlabCommand(command),
      ...outputLines,
    ]),
    ...formatGitlabSection('after_script', [formatGitlabCommand('./stop.sh'), 'error: FRAMING_AFTER_SCRIPT']),
    ...formatGitlabSection('upload_artifacts_on_failure', ['\u001b[31;1mERROR: No FRAMING_ARTIFACT\u001b[0;m']),
    ...formatGitlabSection('cleanup_file_variables', []),
    `\u001b[31;1mERROR: Job failed: exit code ${exitCode}`,
    '\u001b[0;m',
  ];
  if (format === 'gitlab') return lines.join('\n').replaceAll('\r\u001b[0K\n', '\r\u001b[0K');
  return lines
    .map((line, index) => {
      const flag = lines[index - 1]?.endsWith('\r\u001b[0K') ? '+' : ' ';
      return `2027-01-05T09:30:00.123456Z 00O${flag}${line}\n`;
    })
    .join('');
}

export function formatGithubLog(lines: string[]): string {
  return `\ufeff${lines.map((line) => `2027-01-05T09:30:00.1234567Z ${line}\n`).join('')}`;
}

export function formatGithubScript(script: string): string[] {
  const scriptLines = script.split('\n');
  return [
    `##[group]Run ${scriptLines[0]}`,
    ...scriptLines.map((line) => `\u001b[36;1m${line}\u001b[0m`),
    'shell: /usr/bin/bash -e {0}',
    'env:',
    '  FRAMING_VARIABLE: error: FRAMING_VALUE',
    '  FRAMING_TOKEN: ***',
    '##[endgroup]',
  ];
}

export function formatGithubAction(name: string): string[] {
  return [`##[group]Run ${name}`, 'with:', '  FRAMING_INPUT: 1', 'env:', '  FRAMING_VARIABLE: 1', '##[endgroup]'];
}

export function formatGitlabSection(name: string, lines: string[]): string[] {
  return [
    `section_start:1799141400:${name}\r\u001b[0K`,
    `\u001b[0K\u001b[36;1mStage ${name}\u001b[0;m`,
    ...lines,
    `section_end:1799141401:${name}\r\u001b[0K`,
  ];
}

export function formatGitlabCommand(command: string): string {
  return `\u001b[32;1m$ ${command}\u001b[0;m`;
}
