import { catchNotFound } from '../shared/errors.ts';
import { failWatch, formatBasename } from '../shared/report.ts';

const COMMAND_LOG_PATH = /\.run_[\da-f]{12}\.log$/;
const STARTED_AFTER_ROTATION_KEY = 'started_after_rotation';
const START_CURSORS_KEY = 'start_cursors';

/** `heed exec` writes this marker where it dropped output that a live watch may not have searched. */
const GAP_MARKER: Pattern = { regex: '^\\[…\\]' };
/** `heed exec` writes this marker where it dropped output that every live watch had searched. */
const ROTATION_MARKER: Pattern = { regex: '^\\[↻\\]' };

/** Whether `path` is named like a log of `heed exec`. The markers have no meaning in any other file. */
export const isCommandLog = (path: string): boolean => COMMAND_LOG_PATH.test(path);

async function hasMarker(path: string, markers: Pattern[], cursor: SearchCursor | null = null): Promise<boolean> {
  return isCommandLog(path) && Boolean((await catchNotFound(fs.search(path, markers, { cursor })))?.count);
}

export const hasDroppedOutput = (path: string): Promise<boolean> => hasMarker(path, [GAP_MARKER, ROTATION_MARKER]);

const loadStartCursor = async (path: string): Promise<SearchCursor | undefined> =>
  (await kv.get<Record<string, SearchCursor>>(START_CURSORS_KEY))?.[path];

/**
 * Call in the first check. `startCursors` has, by path, the cursor of each file whose existing text the watch ignores.
 * In any other log, output that an earlier rotation dropped was never searched by this watch.
 */
export async function recordStartOfLogs(files: FileInfo[], startCursors: Map<string, SearchCursor>): Promise<void> {
  let isRotated = false;
  for (const { path } of files) isRotated ||= !startCursors.has(path) && (await hasMarker(path, [ROTATION_MARKER]));
  await kv.set(STARTED_AFTER_ROTATION_KEY, isRotated);
  await kv.set(START_CURSORS_KEY, Object.fromEntries([...startCursors].filter(([path]) => isCommandLog(path))));
}

/** A rotation that drops output copies earlier lines to the new log, where ignored lines would look new. */
export async function hasGapSinceStart(path: string): Promise<boolean> {
  const cursor = isCommandLog(path) && (await loadStartCursor(path));
  return cursor ? hasMarker(path, [GAP_MARKER], cursor) : false;
}

/** Whether the log's first marker of dropped output precedes its first line that matches `patterns`. */
async function startsWithGap(path: string, patterns: Pattern[]): Promise<boolean> {
  return (await fs.search(path, [GAP_MARKER, ...patterns])).matches[0]?.pattern === 0;
}

/** Whether the first line that matches `patterns` was copied from an earlier log, and so is older than its file. */
export async function isBeforeGap(path: string, patterns: Pattern[]): Promise<boolean> {
  return (await hasMarker(path, [GAP_MARKER])) && !(await startsWithGap(path, patterns));
}

/** Whether output that this watch did not search precedes the first line that matches `targetPattern`. */
export async function hasUnsearchedOutput(path: string, targetPattern: Pattern): Promise<boolean> {
  if (!isCommandLog(path) || (await loadStartCursor(path))) return false;
  return Boolean(await kv.get(STARTED_AFTER_ROTATION_KEY)) || startsWithGap(path, [targetPattern]);
}

export function failForDroppedOutput(path: string, textDescription: string): Promise<string> {
  return failWatch(
    `part of ${formatBasename(path)} was dropped, and may have had ${textDescription}. Wait for its command instead`,
  );
}
