// The rules that a run and its replay both apply to a patch.
import type { Patch, PatchFile } from '../../contract/patch.ts';
import { createVerificationError } from '../../contract/verification-error.ts';

/**
 * Returns the files that show a fault without its fix, or `inline` if the only new tests are inside source files, and
 * so cannot be run apart from the fix. Throws if the patch has no new test.
 */
export function requireFailingTests({ files, inlineTests }: Patch, base: string): PatchFile[] | 'inline' {
  const testFiles = files.filter(({ isTest }) => isTest);
  if (testFiles.some(({ hasNewContent }) => hasNewContent)) return testFiles;
  if (inlineTests.length > 0) return 'inline';
  throw createVerificationError(
    `No test file has new content since the base commit ${base.slice(0, 10)}. Write the failing test first. If its path is unconventional, the step's check needs test_files.`,
  );
}

export const hasCommittedContent = ({ files }: Patch): boolean =>
  files.some(({ hasNewContent, status }) => hasNewContent || status === 'deleted');

export const hasNewContentAt = ({ files }: Patch, path: string): boolean =>
  files.some((file) => file.path === path && file.hasNewContent);
