import { applyPatch } from 'diff';
import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import { buildHunks } from './hunks.ts';

const FILE_VERSION = { mode: '100644', id: 'id' };

const compareTexts = (beforeText, afterText, after = FILE_VERSION) =>
  buildHunks({ path: 'file', before: FILE_VERSION, after, beforeText, afterText, edits: undefined });

it('gives hunks that turn the old text into the new one', async () => {
  const textArbitrary = fc
    .array(fc.constantFrom('a\n', 'b\n', '-c\n', '\\d\n', '\n'), { maxLength: 30, size: 'max' })
    .map((lines) => lines.join(''));
  const countLines = (lines, excludedMarker) => lines.filter((line) => !line.startsWith(excludedMarker)).length;
  await fc.assert(
    fc.property(textArbitrary, textArbitrary, (beforeText, afterText) => {
      const hunks = compareTexts(beforeText, afterText).hunks.map(({ old_start, new_start, lines }) => ({
        oldStart: old_start,
        oldLines: countLines(lines, '+'),
        newStart: new_start,
        newLines: countLines(lines, '-'),
        lines,
      }));
      expect(applyPatch(beforeText, { hunks })).toBe(afterText);
    }),
    { seed: 1, numRuns: 100 },
  );
});

it('shows that a line of a private key changed, and no line of the key', () => {
  const buildKey = (lastLine) =>
    [
      ['-----BEGIN', 'PRIVATE KEY-----'].join(' '),
      ...Array(6).fill('QUJD'.repeat(8)),
      lastLine.repeat(8),
      '# end',
      '',
    ].join('\n');
  expect(compareTexts(buildKey('REVG'), buildKey('R0hJ')).hunks).toEqual([
    { old_start: 5, new_start: 5, lines: [...Array(3).fill(' [REDACTED]'), '-[REDACTED]', '+[REDACTED]', ' # end'] },
  ]);
});

it.each([
  ['many lines', 'line\n'.repeat(3001)],
  ['one long line', 'x '.repeat(150_001)],
])('reports that it truncated a file of %s', (_name, text) => {
  expect(compareTexts('', text).is_truncated).toBe(true);
});

it('reports a changed mode, and content that is not text', () => {
  expect(compareTexts('a\n', 'a\n', { mode: '100755', id: 'id' })).toMatchObject({ modes: ['100644', '100755'] });
  expect(compareTexts('a\n', undefined)).toMatchObject({ modes: [], hunks: null });
});
