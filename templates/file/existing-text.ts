import { catchNotFound } from '../shared/errors.ts';
import { truncateText } from '../shared/report.ts';
import { failUnlessRewritten } from './ambiguity.ts';
import { isBeforeGap, recordStartOfLogs } from './dropped-output.ts';
import { describeFileAge, isRecentFile } from './file-age.ts';
import type { Params } from './params.ts';
import { findFailureText, getTextPattern, listFailurePatterns, listPatterns } from './patterns.ts';
import { findCursor, findEndPosition, type FileSearch, type Position } from './search.ts';
import { recordIgnoredLines } from './stale-lines.ts';
import { formatPathName, getFileName, type Target } from './target.ts';

/** Unlike the state, this key is still read after the watch is reopened. */
const REPORTED_POSITIONS_KEY = 'reported_positions';
const MAX_REPORTED_POSITIONS = 100;
const MAX_AMBIGUOUS_FILES = 5;

interface ReportedPosition extends Position {
  /** The reported line had a failure text. */
  isFailure?: boolean;
}

interface AmbiguousFile {
  fileId: string;
  lines: string[];
}

interface FileStart {
  cursor: SearchCursor | null;
  /** Matching lines before `cursor` must never count. */
  skipsExistingText?: boolean;
  /** A match after `cursor` is reported as already present. */
  countsExistingText?: boolean;
  ambiguousLines?: string[];
}

/** How the text that the files held when the watch was set is treated. */
export interface ExistingText {
  positions: Position[];
  /** The files whose existing text counts, until their first search is complete. */
  preexistingIds?: string[] | undefined;
  ambiguous?: { files: AmbiguousFile[]; foundAt: number } | undefined;
}

const loadReportedPositions = async (): Promise<ReportedPosition[]> =>
  (await kv.get<ReportedPosition[]>(REPORTED_POSITIONS_KEY)) ?? [];

/** Records that the lines before `positions` must not count again when the watch is reopened. */
export async function recordReportedPositions(positions: ReportedPosition[]): Promise<void> {
  const otherPositions = (await loadReportedPositions()).filter(
    (reported) => !positions.some(({ cursor }) => cursor.file_id === reported.cursor.file_id),
  );
  await kv.set(REPORTED_POSITIONS_KEY, [...positions, ...otherPositions].slice(0, MAX_REPORTED_POSITIONS));
}

const searchNumbered = ({ path }: FileInfo, patterns: Pattern[], cursor: SearchCursor | null = null) =>
  catchNotFound(fs.search(path, patterns, { cursor, numbered: true }));

/** Returns the first failure line if `match` has the text, or the first line with the text if it is a failure. */
async function findOpposingMatch(params: Params, file: FileInfo, match: LineMatch): Promise<LineMatch | undefined> {
  const patterns = findFailureText(params, match) ? [getTextPattern(params)] : listFailurePatterns(params);
  const opposingMatch: LineMatch | undefined =
    patterns.length > 0 ? (await searchNumbered(file, patterns))?.matches[0] : undefined;
  return opposingMatch?.line_number === match.line_number ? undefined : opposingMatch;
}

/** Returns the lines that say why `match`, the first in `file`, is ambiguous. Returns undefined if it counts. */
async function findAmbiguity(params: Params, file: FileInfo, match: LineMatch, reportedCursor: SearchCursor | null) {
  const opposingMatch = await findOpposingMatch(params, file, match);
  if (opposingMatch) return formatAmbiguity(file, 'has both the text and the failure text', [match, opposingMatch]);
  const unreported = reportedCursor && (await searchNumbered(file, listPatterns(params), reportedCursor));
  if (unreported?.count === 0 || unreported?.identical)
    return formatAmbiguity(file, 'has only lines that this watch already reported', [match]);
  if (unreported?.rewritten)
    return formatAmbiguity(
      file,
      'was edited or overwritten, and may have kept a line that this watch already reported',
      [match],
    );
  if (!isRecentFile(file, params)) return formatAmbiguity(file, 'already had this line', [match]);
  if (await isBeforeGap(file.path, listPatterns(params)))
    return formatAmbiguity(file, 'kept this line from before a rotation', [match]);
  return undefined;
}

function formatAmbiguity(file: FileInfo, reason: string, matches: LineMatch[]): string[] {
  return [
    `${truncateText(getFileName(file.path), 100)} (${describeFileAge(file)}) ${reason}:`,
    ...matches.map(({ line, line_number }) => `line ${line_number}: ${truncateText(line, 300)}`),
  ];
}

/** Returns where the reported lines of `file` end, unless they were a failure that a later run has overwritten. */
async function findReportedCursor(
  params: Params,
  file: FileInfo,
  positions: ReportedPosition[],
): Promise<SearchCursor | null> {
  const cursor = findCursor(positions, file);
  if (!cursor || !positions.some((position) => position.cursor === cursor && position.isFailure)) return cursor;
  const result = await catchNotFound(fs.search(file.path, listPatterns(params), { cursor }));
  return result?.rewritten && !result.identical ? null : cursor;
}

async function findStart(params: Params, file: FileInfo, reportedCursor: SearchCursor | null): Promise<FileStart> {
  if (params.from === 'start' && (params.since === 0 || isRecentFile(file, params)))
    return { cursor: null, countsExistingText: true };
  // Taken before the search, so that a rewrite during the search is detected.
  const endCursor = (await findEndPosition(file))?.cursor ?? null;
  if (params.from === 'end') return { cursor: endCursor, skipsExistingText: true };
  const result = await searchNumbered(file, listPatterns(params));
  const match = result?.matches[0];
  if (!match) return { cursor: result?.cursor ?? null };
  const ambiguousLines = await findAmbiguity(params, file, match, reportedCursor);
  return ambiguousLines
    ? { cursor: endCursor, skipsExistingText: true, ambiguousLines }
    : { cursor: reportedCursor, skipsExistingText: reportedCursor !== null, countsExistingText: true };
}

/** Decides where the search of each file starts. Call in the watch's first check. */
export async function classifyExistingText(params: Params, { files }: Target): Promise<ExistingText> {
  const reportedPositions = await loadReportedPositions();
  const positions: Position[] = [];
  const preexistingIds: string[] = [];
  const ambiguousFiles: AmbiguousFile[] = [];
  const startCursors = new Map<string, SearchCursor>();
  for (const file of files) {
    const { cursor, ...start } = await findStart(
      params,
      file,
      await findReportedCursor(params, file, reportedPositions),
    );
    if (cursor) positions.push({ name: getFileName(file.path), cursor });
    if (cursor && start.skipsExistingText) startCursors.set(file.path, cursor);
    if (start.countsExistingText) preexistingIds.push(file.file_id);
    if (start.ambiguousLines) ambiguousFiles.push({ fileId: file.file_id, lines: start.ambiguousLines });
  }
  await recordStartOfLogs(files, startCursors);
  await recordIgnoredLines(
    params,
    files.filter(({ path }) => startCursors.has(path)),
  );
  const ambiguous = { files: ambiguousFiles.slice(0, MAX_AMBIGUOUS_FILES), foundAt: Date.now() };
  return { positions, preexistingIds, ambiguous: ambiguousFiles.length > 0 ? ambiguous : undefined };
}

/** Returns what is still ambiguous: nothing once those files are rewritten or gone, or another file has a match. */
export function updateAmbiguity({ ambiguous }: ExistingText, searches: FileSearch[]): ExistingText['ambiguous'] {
  const files = (ambiguous?.files ?? []).filter(({ fileId }) =>
    searches.some(({ file, rewritten }) => file?.file_id === fileId && !rewritten),
  );
  const hasOtherMatch = searches.some(
    ({ cursor, count }) => count > 0 && !files.some(({ fileId }) => fileId === cursor.file_id),
  );
  return ambiguous && files.length > 0 && !hasOtherMatch ? { ...ambiguous, files } : undefined;
}

export function failForExistingText(
  { path, since }: Params,
  { files, foundAt }: NonNullable<ExistingText['ambiguous']>,
) {
  const lines = files.flatMap((file) => file.lines);
  return failUnlessRewritten(
    { subject: `the text in ${formatPathName(path)}`, lines, path, isProof: since > 0 },
    foundAt,
  );
}
