import { existsSync, readdirSync, readFileSync, rmdirSync, rmSync, statSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { getErrorCode, getErrorMessage } from '../../../core/errors.ts';
import { decodeFile, encodeLikeOriginal, matchLineEndings } from '../../../core/files.ts';
import { createFile, replaceFile } from '../../../core/write-file.ts';
import type { Fidelity } from './fidelity.ts';
import { findIndexBlock } from './index-block.ts';
import { normalizeForComparison, parseChecksumMarker } from './checksum-marker.ts';
import { isCompanionFileName } from './targets.ts';

export type FileState = 'clean' | 'stale' | 'missing' | 'leftover' | 'edited' | 'foreign' | 'skipped' | 'unimported';

/** A file's state and the write that would update it. Check mode and write mode use the same plans. */
export interface FilePlan {
  path: string;
  state: FileState;
  /** The file's new content, or null to remove it. */
  content?: string | Buffer | null;
  reason?: string;
  fidelity?: Partial<Fidelity>;
}

/** Such a file is never modified. */
export const hasUserContent = ({ state }: FilePlan): boolean =>
  ['edited', 'foreign', 'skipped', 'unimported'].includes(state);

/** Decides which differences in a generated file are not edits. */
export interface TextComparer {
  /** Whether `text` is what its marker says was generated. */
  isUnedited(text: string): boolean;
  /** Whether `text`, whose bytes differ from `expectedText`, is up to date nevertheless. */
  isEquivalent(text: string, expectedText: string): boolean;
}

const BYTE_COMPARER: TextComparer = {
  isUnedited: (text) => parseChecksumMarker(text)?.intact ?? false,
  isEquivalent: () => false,
};

const isUpToDate = (text: string, expectedText: string | undefined, comparer: TextComparer): boolean =>
  expectedText !== undefined &&
  (text === expectedText ||
    normalizeForComparison(text) === normalizeForComparison(expectedText) ||
    comparer.isEquivalent(text, expectedText));

const MAX_FILE_BYTES = 16 * 1024 * 1024;

/** Rejects special files, because reading a FIFO at a mirror's path would block the daemon indefinitely. */
function readRegularFile(path: string): Buffer {
  const stats = statSync(path);
  if (!stats.isFile()) throw new Error('The path is not a regular file');
  if (stats.size > MAX_FILE_BYTES) throw new Error('The file is larger than 16 MiB');
  return readFileSync(path);
}

/** Passes the file's text and bytes to `createPlan`. A file that is unreadable as text is `foreign`. */
function planFromContent(
  path: string,
  createPlan: (text: string | undefined, bytes?: Buffer) => Omit<FilePlan, 'path'>,
): FilePlan {
  try {
    const bytes = existsSync(path) ? readRegularFile(path) : undefined;
    return { path, ...createPlan(bytes && decodeFile(bytes, 'It'), bytes) };
  } catch (error) {
    return { path, state: 'foreign', reason: getErrorMessage(error) };
  }
}

/** Plans a fully generated file, or its removal if `expectedText` is undefined. `isManaged` skips the marker check. */
export function planFile(
  path: string,
  expectedText: string | undefined,
  isManaged = false,
  comparer = BYTE_COMPARER,
): FilePlan {
  return planFromContent(path, (text) => {
    if (text === undefined)
      return expectedText === undefined ? { state: 'clean' } : { state: 'missing', content: expectedText };
    if (isUpToDate(text, expectedText, comparer)) return { state: 'clean' };
    if (isManaged || text === '')
      return expectedText === undefined
        ? { state: 'leftover', content: null }
        : { state: 'stale', content: matchLineEndings(text, expectedText) };
    const marker = parseChecksumMarker(text);
    if (!marker?.procedureId) return { state: 'foreign' };
    if (!comparer.isUnedited(text)) return { state: 'edited' };
    if (expectedText === undefined) return { state: 'leftover', content: null };
    if (marker.procedureId !== parseChecksumMarker(expectedText)?.procedureId)
      return { state: 'foreign', reason: `It is the projection of ${marker.procedureId}` };
    return { state: 'stale', content: matchLineEndings(text, expectedText) };
  });
}

/** Plans the index block in a user's file, preserving all bytes outside the block. */
export function planBlock(path: string, expectedText: string | undefined, comparer: TextComparer): FilePlan {
  return planFromContent(path, (text = '', bytes) => {
    const blockRange = findIndexBlock(text);
    if (blockRange === 'damaged')
      return { state: 'edited', reason: "Heed's begin and end markers are not exactly one pair" };
    const convertLineEndings = (part: string): string => matchLineEndings(text, part);
    if (!blockRange) {
      const separator = text === '' || /\n\r?\n$/.test(text) ? '' : text.endsWith('\n') ? '\n' : '\n\n';
      return expectedText === undefined
        ? { state: 'clean' }
        : {
            state: 'missing',
            content: encodeLikeOriginal(bytes, text + convertLineEndings(`${separator}${expectedText}\n`)),
          };
    }
    const [before, block, after] = [
      text.slice(0, blockRange.start),
      text.slice(blockRange.start, blockRange.end),
      text.slice(blockRange.end),
    ];
    if (isUpToDate(block, expectedText, comparer)) return { state: 'clean' };
    if (!comparer.isUnedited(block)) return { state: 'edited' };
    if (expectedText !== undefined)
      return { state: 'stale', content: encodeLikeOriginal(bytes, before + convertLineEndings(expectedText) + after) };
    const remainingText = before.replace(/(?<=\n)\r?\n$/, '') + after.replace(/^\r?\n/, '');
    return { state: 'leftover', content: remainingText === '' ? null : encodeLikeOriginal(bytes, remainingText) };
  });
}

/** A missing index block may belong in a file that exists. */
function createOrReplaceFile(path: string, content: string | Buffer): void {
  try {
    createFile(path, content);
  } catch (error) {
    if (getErrorCode(error) !== 'EEXIST') throw error;
    replaceFile(path, content);
  }
}

export function applyFilePlan({ path, content, state }: FilePlan): void {
  if (content === undefined) return;
  if (content !== null) return state === 'missing' ? createOrReplaceFile(path, content) : replaceFile(path, content);
  rmSync(path);
  const isSkillFile = basename(path) === 'SKILL.md' || isCompanionFileName(basename(path));
  if (isSkillFile && readdirSync(dirname(path)).length === 0) rmdirSync(dirname(path));
}
