import { failWatch, formatCount, resolveWatch, truncateText } from '../shared/report.ts';
import { recordReportedPositions } from './existing-text.ts';
import { describeFileAge } from './file-age.ts';
import type { Params } from './params.ts';
import { findFailureText, formatLiteralHint, quoteText } from './patterns.ts';
import { findEndPosition, type FileSearch } from './search.ts';
import { formatPathName, describeTarget, getFileName, type Target } from './target.ts';

const MAX_TITLE_LENGTH = 200;

export interface FileMatch {
  search: FileSearch;
  match: LineMatch;
}

export const listMatches = (searches: FileSearch[]): FileMatch[] =>
  searches.flatMap((search) => search.matches.map((match) => ({ search, match })));

export const formatMatchLine = ({ isWildcard }: Target, { search, match }: FileMatch): string =>
  isWildcard ? `${truncateText(search.name, 100)}: ${match.line}` : match.line;

/** Only text that the file held when the watch was set has a line number. */
function formatOriginSuffix({ search: { file }, match }: FileMatch): string {
  if (!file) return ' (in a file that was renamed)';
  return match.line_number ? ` (already there, at line ${match.line_number}; ${describeFileAge(file)})` : '';
}

/** Shortens `title`, rather than the suffix that says where `fileMatch` came from. */
export function appendOrigin(title: string, fileMatch: FileMatch): string {
  const suffix = formatOriginSuffix(fileMatch);
  return truncateText(title, MAX_TITLE_LENGTH - suffix.length) + suffix;
}

/** Ends the watch: as failed if `fileMatch` has a failure text, and otherwise as met. */
export async function resolveWithMatch(params: Params, target: Target, fileMatch: FileMatch): Promise<string> {
  const { path, until } = params;
  const { search, match } = fileMatch;
  const failureText = findFailureText(params, match);
  const condition = failureText
    ? `has the failure text ${quoteText(failureText)}`
    : `${until} ${quoteText(params.text)}`;
  const title = await resolveWatch(failureText ? 'failed' : 'met', {
    title: appendOrigin(`${formatPathName(path)} ${condition}`, fileMatch),
    lines: [formatMatchLine(target, fileMatch)],
    data: {
      path: search.file?.path ?? path.slice(0, -getFileName(path).length) + search.name,
      line: match.line,
      line_number: match.line_number,
    },
  });
  const endPosition = search.file && (await findEndPosition(search.file));
  if (endPosition) await recordReportedPositions([{ ...endPosition, isFailure: Boolean(failureText) }]);
  return title;
}

export function failForEncoding({ path, isWildcard }: Target): Promise<string> {
  const subject = `${isWildcard ? 'a match of ' : ''}${formatPathName(path)}`;
  return failWatch(`${subject} is not UTF-8 text. It may be binary, Latin-1, or UTF-16 without a byte-order mark`);
}

export function describeSearches(params: Params, target: Target, searches: FileSearch[]): string {
  const [file] = target.files;
  if (!file) return `${describeTarget(target)}${formatLiteralHint(params)}`;
  const extent = target.isWildcard ? formatCount(target.files.length, 'file') : formatCount(file.size, 'byte');
  const absence = `has no ${params.from === 'end' || params.repeat === 'yes' ? 'new ' : ''}line with`;
  const finding = `${searches.some(({ count }) => count > 0) ? 'has' : absence} ${quoteText(params.text)}`;
  return `${formatPathName(params.path)} (${extent}) ${finding}${formatLiteralHint(params)}`;
}
