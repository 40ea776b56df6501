import { createHash } from 'node:crypto';
import { fstatSync, type Stats } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { readByteRange } from '../fs/file-chunks.ts';
import { getFileId } from '../fs/file-identity.ts';

/** A cursor's `mark` hashes `HEAD_BYTES` at the start of the file, and `TAIL_BYTES` before the cursor's offset. */
const HEAD_BYTES = 128 * 1024;
const TAIL_BYTES = 4 * 1024;

/** An append updates the mtime before the size, so for an instant it looks like a write in place. */
const APPEND_COMPLETION_MS = 50;

export const searchCursor = z.strictObject({
  offset: z.int().min(0),
  size: z.number(),
  mtime: z.number(),
  mark: z.string(),
  file_id: z.string().optional(),
});

export type Cursor = z.infer<typeof searchCursor>;

function computeMark(fd: number, stats: Stats, offset: number): string {
  const tailLength = Math.min(offset, TAIL_BYTES);
  return createHash('sha256')
    .update(`${stats.ino}\0`)
    .update(readByteRange(fd, 0, Math.min(offset, HEAD_BYTES)))
    .update(readByteRange(fd, offset - tailLength, tailLength))
    .digest('base64url');
}

export const createCursor = (fd: number, stats: Stats, offset: number) => ({
  offset,
  size: stats.size,
  mtime: stats.mtimeMs,
  mark: computeMark(fd, stats, offset),
  file_id: getFileId(stats),
});

/**
 * Tells a write that kept the size from `touch`, which also sets the atime. A later read by another process hides the
 * difference. A write is then assumed only if the mark does not cover all the bytes before the cursor.
 */
async function wasWrittenInPlace(fd: number, { size, mtimeMs, atimeMs }: Stats, cursor: Cursor): Promise<boolean> {
  if (cursor.offset === 0 || size !== cursor.size || mtimeMs === cursor.mtime || atimeMs === mtimeMs) return false;
  if (atimeMs > mtimeMs && cursor.offset <= HEAD_BYTES) return false;
  await sleep(APPEND_COMPLETION_MS);
  return fstatSync(fd).size === size;
}

/**
 * Tells how the file was truncated, replaced or edited since `cursor` was created. Returns undefined if it was only
 * appended to. `identical` is a new mtime with the same size and mark, which `touch -m` gives too.
 */
export async function detectRewrite(
  fd: number,
  stats: Stats,
  cursor: Cursor,
): Promise<'changed' | 'identical' | undefined> {
  const isReplaced = cursor.file_id !== undefined && cursor.file_id !== getFileId(stats);
  if (stats.size < cursor.size || isReplaced || computeMark(fd, stats, cursor.offset) !== cursor.mark) return 'changed';
  return (await wasWrittenInPlace(fd, stats, cursor)) ? 'identical' : undefined;
}
