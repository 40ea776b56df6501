import { structuredPatch, type StructuredPatchHunk } from 'diff';
import type { FileHunks } from '../../contract/run-review.ts';
import { redactSecretsByLine } from '../../core/secret-patterns.ts';
import { MAX_EDIT_LENGTH, type FileDiff } from './file-diffs.ts';

const CONTEXT_LINE_COUNT = 3;
const MAX_DISPLAYED_LINES = 3000;
const MAX_DISPLAYED_LENGTH = 300_000;
const PLAIN_FILE_MODE = '100644';

type Hunk = Pick<StructuredPatchHunk, 'oldStart' | 'newStart' | 'lines'>;

function compareTexts(beforeText: string, afterText: string): Hunk[] {
  const options = { context: CONTEXT_LINE_COUNT, maxEditLength: MAX_EDIT_LENGTH };
  const patch = beforeText && afterText && structuredPatch('', '', beforeText, afterText, '', '', options);
  if (patch) return patch.hunks;
  const markLines = (marker: string, text: string): string[] =>
    text === ''
      ? []
      : text
          .replace(/\n$/, '')
          .split('\n')
          .map((line) => marker + line);
  const lines = [...markLines('-', beforeText), ...markLines('+', afterText)];
  return lines.length > 0 ? [{ oldStart: 1, newStart: 1, lines }] : [];
}

/**
 * The texts are compared before redaction, so that a changed secret is still a changed line. They are redacted whole,
 * because a hunk can start in the middle of a private key.
 */
function buildRedactedHunks(beforeText: string, afterText: string): Pick<FileHunks, 'hunks' | 'is_truncated'> {
  const [beforeLines, afterLines] = [redactSecretsByLine(beforeText), redactSecretsByLine(afterText)];
  const hunks: NonNullable<FileHunks['hunks']> = [];
  let lineCount = 0;
  let totalLength = 0;
  for (const { oldStart, newStart, lines } of compareTexts(beforeText, afterText)) {
    const displayedLines: string[] = [];
    hunks.push({ old_start: oldStart, new_start: newStart, lines: displayedLines });
    let [oldIndex, newIndex] = [oldStart - 1, newStart - 1];
    for (const line of lines) {
      const marker = line.charAt(0);
      if (marker === ' ') oldIndex++;
      // A backslash starts the note about a missing final newline.
      const displayedLine =
        marker === '\\' ? line : marker + (marker === '-' ? beforeLines[oldIndex++] : afterLines[newIndex++]);
      totalLength += displayedLine.length;
      if (++lineCount > MAX_DISPLAYED_LINES || totalLength > MAX_DISPLAYED_LENGTH) return { hunks, is_truncated: true };
      displayedLines.push(displayedLine);
    }
  }
  return { hunks, is_truncated: false };
}

/** Describes a file's change for display. */
export function buildHunks(diff: FileDiff): Pick<FileHunks, 'modes' | 'hunks' | 'is_truncated'> {
  const { before, after, beforeText, afterText } = diff;
  const modes = [before?.mode ?? PLAIN_FILE_MODE, after?.mode ?? before?.mode ?? PLAIN_FILE_MODE];
  return {
    modes: modes[0] === modes[1] ? [] : modes,
    ...(beforeText === undefined || afterText === undefined
      ? { hunks: null, is_truncated: false }
      : buildRedactedHunks(beforeText, afterText)),
  };
}
