import { catchNotFound } from '../shared/errors.ts';
import { computeShortHash } from '../shared/hash.ts';
import { truncateText } from '../shared/report.ts';
import { failAsAmbiguous } from './ambiguity.ts';
import { isCommandLog } from './dropped-output.ts';
import { describeFileAge, MAX_RECENT_AGE_MS } from './file-age.ts';
import type { Params } from './params.ts';
import { findFailureText, getTextPattern, listPatterns } from './patterns.ts';
import { findCursor, type FileSearch, type Position } from './search.ts';
import { formatPathName, getFileName, type Target } from './target.ts';

/** `from=end` must stay cheap for a log of any size. */
const MAX_SAMPLED_BYTES = 16 * 1024 * 1024;

/** With the last line, this bounds the hashes of 100 files, which are stored in one `kv` value. */
const MAX_SAMPLED_LINES = 5;

const BASELINE_KEY = 'baseline';

/** A file with matching lines that the watch ignores. */
interface IgnoredFile {
  name: string;
  fileId: string;
  /** Of the first and last matching lines. Null if the file is larger than MAX_SAMPLED_BYTES. */
  lineHashes: string[] | null;
  /** A line has the awaited text, not only a failure text. Assumed for a file that is not sampled. */
  hasText: boolean;
}

interface Baseline {
  /** When the watch was set, in Unix milliseconds. */
  setAt: number;
  files: IgnoredFile[];
}

async function sampleMatchingLines(params: Params, { path }: FileInfo): Promise<string[]> {
  const result = await catchNotFound(fs.search(path, listPatterns(params), { all: true }));
  if (!result || result.last_line === null) return [];
  return [...result.matches.slice(0, MAX_SAMPLED_LINES).map(({ line }) => line), result.last_line];
}

/** Call in the first check, with the files whose existing text does not count. */
export async function recordIgnoredLines(params: Params, files: FileInfo[]): Promise<void> {
  const baseline: Baseline = { setAt: Date.now(), files: [] };
  // `heed exec` marks the lines that its rotation copies.
  for (const file of files.filter(({ path }) => !isCommandLog(path))) {
    const lines = file.size > MAX_SAMPLED_BYTES ? null : await sampleMatchingLines(params, file);
    const lineHashes = lines && [...new Set(lines.map(computeShortHash))];
    if (lines?.length === 0) continue;
    const hasText = !lines || (await catchNotFound(fs.search(file.path, [getTextPattern(params)])))?.count !== 0;
    baseline.files.push({ name: getFileName(file.path), fileId: file.file_id, lineHashes, hasText });
  }
  await kv.set(BASELINE_KEY, baseline);
}

interface Check {
  params: Params;
  target: Target;
  /** Where `searches` started. */
  positions: Position[];
  searches: FileSearch[];
  /** The watch is waiting for a command that has just started to truncate its log. */
  expectsRewrite: boolean;
}

/** Rotation adds a number or a date to a log's name. An editor's backup has a suffix such as `~` or `.bak`. */
const wasRotated = ({ name, fileId }: IgnoredFile, searches: FileSearch[]): boolean =>
  searches.some(
    (search) =>
      search.cursor.file_id === fileId && /\d/.test(search.name.replace(name, '')) && !search.name.endsWith('~'),
  );

/** Returns a line of the rewritten `file` that may be a line of `ignoredFile`, copied or edited as by `sed -i`. */
async function findCopiedLine(check: Check, ignoredFile: IgnoredFile, file: FileInfo, search: FileSearch) {
  const { fileId, lineHashes, hasText } = ignoredFile;
  const [match] = search.matches;
  if (!match || search.identical) return match?.line;
  // A command that has just started can refill its log too fast for a check to see the empty file.
  if (file.file_id === fileId && check.expectsRewrite) return undefined;
  const isRotated = wasRotated(ignoredFile, check.searches);
  // An edit can change any part of a line, so a different line is not evidence of another run.
  if (hasText && !isRotated && !findFailureText(check.params, match)) return match.line;
  if (lineHashes && file.size <= MAX_SAMPLED_BYTES)
    return (await sampleMatchingLines(check.params, file)).find((line) => lineHashes.includes(computeShortHash(line)));
  return isRotated && file.size <= MAX_SAMPLED_BYTES ? undefined : match.line;
}

/** A rename, `cp -p` and `tar` update the ctime, and keep the mtime. */
const wasMovedIn = ({ params, positions }: Check, file: FileInfo, { setAt }: Baseline): boolean =>
  !findCursor(positions, file) && file.mtime_ms < (params.since || Math.min(setAt, file.ctime_ms) - MAX_RECENT_AGE_MS);

function failForStaleLine(
  { params, target: { path } }: Check,
  file: FileInfo,
  reason: string,
  line: string,
): Promise<string> {
  const lines = [`${truncateText(getFileName(file.path), 100)} (${describeFileAge(file)}) ${reason}:`, line];
  return failAsAmbiguous(
    { subject: `the text in ${formatPathName(path)}`, lines, path, isProof: params.since > 0 },
    'Set the watch again, with --from start to count it or --from end to ignore it',
  );
}

/** Fails the watch if a new or rewritten file has a matching line that may predate the watch. Returns the title. */
export async function failIfStale(check: Check): Promise<string | undefined> {
  const { params, target, searches } = check;
  const baseline = params.from === 'start' && params.since === 0 ? null : await kv.get<Baseline>(BASELINE_KEY);
  if (!baseline) return undefined;
  // Once a check has seen a file without its ignored lines, the same lines are new when they return.
  let files = baseline.files.filter(({ name }) => target.files.some(({ path }) => getFileName(path) === name));
  for (const search of searches) {
    const { file, name, rewritten, matches } = search;
    if (!file) continue;
    const line = matches[0]?.line;
    if (line !== undefined && !trigger.first && wasMovedIn(check, file, baseline))
      return failForStaleLine(check, file, 'was moved or copied here with this line', line);
    const ignoredFile = files.find((candidate) => candidate.name === name);
    if (!ignoredFile || (ignoredFile.fileId === file.file_id && !rewritten)) continue;
    const copiedLine = await findCopiedLine(check, ignoredFile, file, search);
    if (copiedLine !== undefined)
      return failForStaleLine(check, file, 'was replaced, edited or touched, and may have kept this line', copiedLine);
    files = files.filter((candidate) => candidate !== ignoredFile);
  }
  if (files.length < baseline.files.length) await kv.set(BASELINE_KEY, { ...baseline, files });
  return undefined;
}
