import { isUtf8 } from 'node:buffer';
import { join } from 'node:path';
import { diffArrays } from 'diff';
import { createVerificationError } from '../../contract/verification-error.ts';
import { TimeSlice } from '../../core/time-slice.ts';
import { readByteRange } from '../../fs/file-chunks.ts';
import { openRegularFile } from '../../fs/safe-open.ts';
import { readBlobs, readBlobSizes } from '../../git/blobs.ts';
import type { Repository } from '../../git/repository.ts';
import { SUBMODULE_MODE, SYMLINK_MODE, type ChangedFile, type FileVersion } from './changed-files.ts';

/** Content beyond these limits is compared by its id alone, as binary content is. */
const MAX_FILE_BYTES = 4 * 1024 * 1024;
const MAX_TOTAL_BYTES = 48 * 1024 * 1024;
/** Limits how many files have their text in memory at once. */
const BATCH_LENGTH = 2000;
/** The time that a diff takes grows with the square of the number of changed lines. */
export const MAX_EDIT_LENGTH = 2000;

/** Consecutive changed lines, and the unchanged line on each side of them. */
export interface LineEdit {
  previousLine: string | undefined;
  removed: string[];
  added: string[];
  nextLine: string | undefined;
}

export interface FileDiff extends ChangedFile {
  /** Empty for a missing side, and undefined for content that is not text. Line endings are LF. */
  beforeText: string | undefined;
  afterText: string | undefined;
  /** Undefined unless both sides are text. */
  edits: LineEdit[] | undefined;
}

const splitLines = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

export function listLineEdits(beforeText: string, afterText: string): LineEdit[] {
  const [removed, added] = [splitLines(beforeText), splitLines(afterText)];
  const parts = beforeText && afterText && diffArrays(removed, added, { maxEditLength: MAX_EDIT_LENGTH });
  if (!parts) return [{ previousLine: undefined, removed, added, nextLine: undefined }];
  const edits: LineEdit[] = [];
  let openEdit: LineEdit | undefined;
  for (const [index, part] of parts.entries()) {
    if (!part.added && !part.removed) {
      if (openEdit) openEdit.nextLine = part.value[0];
      openEdit = undefined;
      continue;
    }
    if (!openEdit) {
      openEdit = { previousLine: parts[index - 1]?.value.at(-1), removed: [], added: [], nextLine: undefined };
      edits.push(openEdit);
    }
    openEdit[part.added ? 'added' : 'removed'].push(...part.value);
  }
  return edits;
}

export const listAddedLines = ({ edits = [] }: Pick<FileDiff, 'edits'>): string[] =>
  edits.flatMap(({ added }) => added);
export const listRemovedLines = ({ edits = [] }: Pick<FileDiff, 'edits'>): string[] =>
  edits.flatMap(({ removed }) => removed);

/** Lists the added lines that were not only moved or indented. */
export function listNewLines(diff: FileDiff): string[] {
  const removedLines = new Set(listRemovedLines(diff).map((line) => line.trim()));
  return listAddedLines(diff).filter((line) => !removedLines.has(line.trim()));
}

/** A checkout may convert line endings, so they are not part of the text. */
export const decodeFileText = (content: Buffer | undefined): string | undefined =>
  content && isUtf8(content) && !content.includes(0) ? content.toString().replaceAll('\r\n', '\n') : undefined;

const isRegularFile = ({ mode }: FileVersion): boolean => mode !== SYMLINK_MODE && mode !== SUBMODULE_MODE;

/** Returns a function that reserves `size` bytes for one file, or returns false if that would exceed a limit. */
function createByteBudget(): (size: number) => boolean {
  let remainingBytes = MAX_TOTAL_BYTES;
  return (size) => {
    const isWithinLimits = size <= Math.min(MAX_FILE_BYTES, remainingBytes);
    if (isWithinLimits) remainingBytes -= size;
    return isWithinLimits;
  };
}

/** Maps the id of each regular file in `files` to its content, within the limits. */
async function readContents(
  repository: Repository,
  files: ChangedFile[],
  tryReserveBytes: (size: number) => boolean,
): Promise<Map<string, Buffer>> {
  const versions = files.flatMap(({ path, before, after }) =>
    [before, after].flatMap((version) => (version && isRegularFile(version) ? { path, ...version } : [])),
  );
  const sizes = await readBlobSizes(
    repository,
    versions.flatMap(({ id, isOnDisk }) => (isOnDisk ? [] : id)),
  );
  const contents = new Map<string, Buffer>();
  const blobIds: string[] = [];
  const slice = new TimeSlice();
  for (const { path, id, isOnDisk } of versions) {
    if (!isOnDisk) {
      const size = sizes.get(id);
      if (size === undefined)
        throw createVerificationError(`The repository lacks a version of ${path}. Fetch it without a filter.`);
      if (tryReserveBytes(size)) blobIds.push(id);
      continue;
    }
    try {
      using file = openRegularFile(join(repository.directory, path));
      if (tryReserveBytes(file.stats.size)) contents.set(id, readByteRange(file.fd, 0, file.stats.size));
    } catch {
      // A file that cannot be opened is compared by its id.
    }
    if (slice.isExpired) await slice.renew();
  }
  return new Map([...contents, ...(await readBlobs(repository, blobIds))]);
}

/** Omits an uncommitted file that differs only in its line endings. Yields to the event loop while the caller works. */
export async function* readFileDiffs(repository: Repository, files: ChangedFile[]): AsyncGenerator<FileDiff> {
  const tryReserveBytes = createByteBudget();
  const slice = new TimeSlice();
  for (let start = 0; start < files.length; start += BATCH_LENGTH) {
    const batch = files.slice(start, start + BATCH_LENGTH);
    const contents = await readContents(repository, batch, tryReserveBytes);
    const getText = (version: FileVersion | undefined) => (version ? decodeFileText(contents.get(version.id)) : '');
    for (const file of batch) {
      const [beforeText, afterText] = [getText(file.before), getText(file.after)];
      const edits =
        beforeText === undefined || afterText === undefined ? undefined : listLineEdits(beforeText, afterText);
      const isUnchanged = edits?.length === 0 && file.after?.isOnDisk && file.before?.mode === file.after.mode;
      if (!isUnchanged) yield { ...file, beforeText, afterText, edits };
      if (slice.isExpired) await slice.renew();
    }
  }
}
