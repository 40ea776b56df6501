import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import {
  formatGithubAction,
  formatGithubLog,
  formatGithubScript,
  formatGitlabCommand,
  formatGitlabSection,
  frameJobLog,
  FRAMING_TEXT,
  LOG_FORMATS,
} from '../../test/support/ci-log-framing.ts';
import { extractFailureExcerpt, type FailureExcerpt } from './failure-excerpt.ts';

const GITHUB_EXIT = 'Process completed with exit code 1.';
const GITLAB_EXIT = 'ERROR: Job failed: exit code 1';
const TOKEN = `ghp_${'a1B2'.repeat(9)}`;
const FIVE_MEBIBYTES = 5 * 1024 * 1024;

const extractFromGithub = (...lines: (string | string[])[]) => extractFailureExcerpt(formatGithubLog(lines.flat()));
const extractFromGitlab = (...lines: (string | string[])[]) => extractFailureExcerpt(lines.flat().join('\n'));
const createProgressLines = (count: number) => Array.from({ length: count }, (_, index) => `processed item ${index}`);

function expectBounded({ command, lines }: FailureExcerpt): void {
  expect(lines.length).toBeLessThanOrEqual(20);
  expect([command, ...lines].join('\n').length).toBeLessThanOrEqual(1200);
}

describe.each(LOG_FORMATS)('a %s log', (format) => {
  const extractFromOutput = (output: string) => extractFailureExcerpt(frameJobLog(format, 'npm test', output));

  test('yields the failing command, its output and the exit code, and nothing else', () => {
    expect(extractFromOutput('\u001b[31mError: no config\u001b[39m\r\n\n10%\r100%\n')).toEqual({
      command: 'npm test',
      lines: ['Error: no config', '100%', format === 'github' ? GITHUB_EXIT : GITLAB_EXIT],
    });
  });

  test('is redacted before it is truncated', () => {
    for (let paddingLength = 150; paddingLength < 320; paddingLength += 10) {
      const text = `error: ${'.'.repeat(paddingLength)} ${TOKEN}`;
      expect(JSON.stringify(extractFailureExcerpt(frameJobLog(format, text, text)))).not.toContain('ghp_');
    }
  });

  test('has the body of a private key redacted', () => {
    const keyLines = ['-----BEGIN RSA PRIVATE KEY-----', ...Array(30).fill('MIIEow1B'.repeat(8))];
    const { lines } = extractFromOutput([...keyLines, 'error: invalid key'].join('\n'));
    expect(lines.slice(0, -1)).toEqual(['[REDACTED]', 'error: invalid key']);
  });

  test('yields no framing, wherever its start is cut before the error', () => {
    const log = frameJobLog(format, 'npm test', [...createProgressLines(25), 'error: disk full'].join('\n'));
    for (let offset = 0; offset < log.indexOf('processed item 3'); offset++) {
      const text = extractFailureExcerpt(log.slice(offset)).lines.join('\n');
      expect(text).toContain('error: disk full');
      expect(text).not.toMatch(FRAMING_TEXT);
    }
  });

  test('omits a first line that was cut inside a secret', () => {
    const log = frameJobLog(format, 'npm test', `using ${TOKEN}\nerror: disk full`);
    const { lines } = extractFailureExcerpt(log.slice(log.indexOf(TOKEN) + 2));
    expect(lines.slice(0, -1)).toEqual(['error: disk full']);
  });

  test('is bounded for any command and output', async () => {
    const textArbitrary = fc.string({ unit: 'binary', maxLength: 400, size: 'max' });
    const lineArbitrary = fc.tuple(fc.constantFrom('', 'error: ', 'FAIL ', '  '), textArbitrary);
    await fc.assert(
      fc.property(textArbitrary, fc.array(lineArbitrary, { maxLength: 60, size: 'max' }), (command, lines) => {
        const output = lines.map((parts) => parts.join('')).join('\n');
        expectBounded(extractFailureExcerpt(frameJobLog(format, command, output)));
      }),
      { numRuns: 50 },
    );
  });
});

describe('GitHub Actions', () => {
  const failedTestStep = [...formatGithubScript('npm test'), 'Error: no config', `##[error]${GITHUB_EXIT}`];
  const failedTestExcerpt = { command: 'npm test', lines: ['Error: no config', GITHUB_EXIT] };

  test('joins a script of several lines', () => {
    const header = formatGithubScript('set -euo pipefail\n# Build first.\nmake \\\n  all\nmake test');
    expect(extractFromGithub(header, `##[error]${GITHUB_EXIT}`).command).toBe('make all; make test');
  });

  test('quotes the error of an action that fails after a tolerated failure', () => {
    const excerpt = extractFromGithub(failedTestStep, formatGithubAction('acme/deploy@v1'), '##[error]No such bucket');
    expect(excerpt).toEqual({ command: 'acme/deploy@v1', lines: ['Error: No such bucket'] });
  });

  test('ignores an error annotation of a script that succeeded', () => {
    expect(extractFromGithub(failedTestStep, formatGithubScript('./lint'), '##[error]x')).toEqual(failedTestExcerpt);
  });

  test('ignores a step that only exits', () => {
    const excerpt = extractFromGithub(failedTestStep, formatGithubScript('exit 1'), `##[error]${GITHUB_EXIT}`);
    expect(excerpt).toEqual(failedTestExcerpt);
  });

  test("finds a composite action's fatal step", () => {
    const excerpt = extractFromGithub(
      formatGithubAction('./.github/actions/test'),
      '##[start-action display=Test;id=__self.__run]',
      failedTestStep,
      '##[end-action id=__self.__run;outcome=failure;conclusion=failure;duration_ms=5]',
      '##[start-action display=Stop;id=__self.__run_2]',
      formatGithubScript('./stop.sh'),
      `##[error]${GITHUB_EXIT}`,
      '##[end-action id=__self.__run_2;outcome=failure;conclusion=success;duration_ms=5]',
    );
    expect(excerpt).toEqual(failedTestExcerpt);
  });

  test("does not take a program's own group for a step", () => {
    const groupLines = ['##[group]Run unit tests', 'Error: no config', '##[endgroup]'];
    const excerpt = extractFromGithub(formatGithubScript('./ci.sh'), groupLines, `##[error]${GITHUB_EXIT}`);
    expect(excerpt).toEqual({ command: './ci.sh', lines: ['Run unit tests', 'Error: no config', GITHUB_EXIT] });
  });

  test('quotes the clean-up if nothing else failed', () => {
    const excerpt = extractFromGithub(formatGithubScript('npm test'), 'ok', 'Post job cleanup.', '##[error]No cache');
    expect(excerpt).toEqual({ command: undefined, lines: ['Error: No cache'] });
  });

  test('quotes a failure that precedes the first step', () => {
    const excerpt = extractFromGithub('##[error]Unable to resolve action `acme/deploy@v9`');
    expect(excerpt).toEqual({ command: undefined, lines: ['Error: Unable to resolve action `acme/deploy@v9`'] });
  });

  test.each(["The action 'Test' has timed out after 5 minutes.", 'The operation was canceled.'])(
    'quotes the last lines before "%s"',
    (message) => {
      const output = ['Error: retrying', ...createProgressLines(50)];
      const { lines } = extractFromGithub(formatGithubScript('npm test'), output, `##[error]${message}`);
      expect(lines).toEqual([...output.slice(-19), message]);
    },
  );

  test('omits the environment of a step that has no output, wherever the log is cut', () => {
    const log = formatGithubLog([...formatGithubScript('test -f dist/app.js'), `##[error]${GITHUB_EXIT}`]);
    for (let offset = 0; offset < log.indexOf('##[endgroup]'); offset++) {
      expect(extractFailureExcerpt(log.slice(offset)).lines.join('\n')).not.toMatch(/VARIABLE|VALUE|TOKEN/);
    }
  });
});

describe('GitLab', () => {
  test("does not take a package manager's prompt for a command", () => {
    const script = formatGitlabSection('step_script', [formatGitlabCommand('yarn test'), '$ jest', 'FAIL a.test.js']);
    expect(extractFromGitlab(script, GITLAB_EXIT)).toEqual({
      command: 'yarn test',
      lines: ['$ jest', 'FAIL a.test.js', GITLAB_EXIT],
    });
  });

  test("keeps the output of a script's own section", () => {
    const output = formatGitlabSection('step_build[collapsed=true]', ['error: no config']);
    const script = formatGitlabSection('step_script', [formatGitlabCommand('make'), ...output]);
    const { command, lines } = extractFromGitlab(script, GITLAB_EXIT);
    expect(command).toBe('make');
    expect(lines).toContain('error: no config');
  });

  test('quotes a failure that precedes the script', () => {
    const excerpt = extractFromGitlab(
      formatGitlabSection('prepare_executor', ['Pulling image']),
      formatGitlabSection('get_sources', ['fatal: no such ref']),
      formatGitlabSection('upload_artifacts_on_failure', ['ERROR: No files to upload']),
      GITLAB_EXIT,
    );
    expect(excerpt).toEqual({ command: undefined, lines: ['Stage get_sources', 'fatal: no such ref', GITLAB_EXIT] });
  });

  test('quotes the last lines before a timeout', () => {
    const message = 'ERROR: Job failed: execution took longer than 1h0m0s seconds';
    const output = ['Error: retrying', ...createProgressLines(50)];
    const script = formatGitlabSection('step_script', [formatGitlabCommand('npm test'), ...output]);
    expect(extractFromGitlab(script, message).lines).toEqual([...output.slice(-19), message]);
  });

  test('redacts a secret that spans a continuation line', () => {
    const lines = [`01E error: ${TOKEN.slice(0, 10)}`, '01O other stream', `01E+${TOKEN.slice(10)}`];
    const excerpt = extractFromGitlab(lines.map((line) => `2027-01-05T09:30:00.123456Z ${line}`));
    expect(excerpt.lines).toEqual(['error: [REDACTED]', 'other stream']);
  });

  test('omits the clean-up of a log that was cut inside it', () => {
    const log = frameJobLog('gitlab', 'npm test', 'Error: no config');
    const excerpt = extractFailureExcerpt(log.slice(log.indexOf('Stage after_script')));
    expect(excerpt).toEqual({ command: undefined, lines: [GITLAB_EXIT] });
  });
});

// Quadratic work on any of these inputs would exceed the test's timeout.
test.each([
  ['github', 'a'],
  ['github', ' '],
  ['github', '\u001b]'],
  ['github', 'a.go:1:error: '],
  ['github', '##[group]Run make all the targets\n'],
  ['github', '  1:1  error  one of many findings  no-undef\n'],
  ['gitlab', '\r\u001b['],
  ['gitlab', 'section_start:1:a['],
] as const)('a %s log with 5 MiB of %j yields a bounded excerpt', (format, unit) => {
  const output = `${unit.repeat(FIVE_MEBIBYTES / unit.length)}.\nfatal: disk full`;
  const excerpt = extractFailureExcerpt(frameJobLog(format, 'make', output));
  expectBounded(excerpt);
  expect(excerpt.lines).toContain('fatal: disk full');
});

test('an empty log yields an empty excerpt', () => {
  expect(extractFailureExcerpt('')).toEqual({ command: undefined, lines: [] });
});
