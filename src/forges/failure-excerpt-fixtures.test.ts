import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { frameJobLog, FRAMING_TEXT, LOG_FORMATS } from '../../test/support/ci-log-framing.ts';
import { extractFailureExcerpt } from './failure-excerpt.ts';

interface LogCase {
  name: string;
  command: string;
  exitCode: number;
  expectedLine: string;
}

const readFixture = (fileName: string) =>
  readFileSync(new URL(`../../test/fixtures/ci-logs/${fileName}`, import.meta.url), 'utf8');
const cases: LogCase[] = JSON.parse(readFixture('cases.json'));

describe.each(LOG_FORMATS)('the excerpt of a %s log', (format) => {
  test.each(cases)('explains $name', ({ name, command, exitCode, expectedLine }) => {
    const excerpt = extractFailureExcerpt(frameJobLog(format, command, readFixture(`${name}.log`), exitCode));
    expect(excerpt.command).toBe(command);
    expect(excerpt.lines).toContainEqual(expect.stringContaining(expectedLine));
    expect(excerpt.lines.join('\n')).not.toMatch(FRAMING_TEXT);
  });
});
