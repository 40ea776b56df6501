import { saveState } from '../shared/state.ts';
import { formatCount, sendNotice } from '../shared/report.ts';
import { recordReportedPositions } from './existing-text.ts';
import { describeSearches, formatMatchLine, appendOrigin, listMatches, resolveWithMatch } from './line-notices.ts';
import { debounceSearches, type LineState } from './line-state.ts';
import type { Params } from './params.ts';
import { getPartialLineDebounceMs } from './partial-line.ts';
import { findFailureText, listFailurePatterns, quoteText } from './patterns.ts';
import { listPositions, searchFiles, type FileSearch } from './search.ts';
import { formatPathName, type Target } from './target.ts';

/** A repeating watch buffers matching lines, and sends at most one notice per interval. */
const MIN_NOTICE_INTERVAL_MS = 5000;
const MAX_BUFFERED_LINES = 20;

/** Buffers matches on every change, because the log may be truncated before the next notice is due. */
export async function reportNewLines(params: Params, target: Target, state: LineState, searches: FileSearch[]) {
  const { path, fail_text } = params;
  const partialSearches = searches.filter((search) => search.matches.at(-1)?.partial);
  const unsettled =
    partialSearches.length > 0
      ? await debounceSearches(partialSearches, state, getPartialLineDebounceMs(params))
      : null;
  if (unsettled) {
    await saveState({ ...state, unsettled });
    return describeSearches(params, target, searches);
  }

  const matches = listMatches(searches);
  const newMatchCount = searches.reduce((sum, search) => sum + search.count, 0);
  // `fs.search` returns only the first 20 matches, so a `fail_text` match may have been omitted.
  const failureCandidates =
    fail_text && newMatchCount > matches.length
      ? listMatches(await searchFiles(target, listFailurePatterns(params), state.positions))
      : matches;
  const failure = failureCandidates.find(({ match }) => findFailureText(params, match));
  if (failure) return resolveWithMatch(params, target, failure);

  const positions = listPositions(searches);
  const count = (state.gathered?.count ?? 0) + newMatchCount;
  const newLines = matches.map((match) => formatMatchLine(target, match));
  const lines = [...(state.gathered?.lines ?? []), ...newLines].slice(0, MAX_BUFFERED_LINES);
  const waitMs = (state.toldAt ?? 0) + MIN_NOTICE_INTERVAL_MS - Date.now();
  if (count === 0 || (waitMs > 0 && waitMs <= MIN_NOTICE_INTERVAL_MS)) {
    if (count > 0) await again(waitMs);
    await saveState({ positions, gathered: { count, lines }, toldAt: state.toldAt });
    return count > 0 ? `gathering new lines of ${formatPathName(path)}` : describeSearches(params, target, searches);
  }
  const preexistingMatch = matches.find(({ match }) => match.line_number);
  const summary = `${formatPathName(path)} has ${formatCount(count, preexistingMatch ? 'line' : 'new line')} with ${quoteText(params.text)}`;
  const title = await sendNotice({
    title: preexistingMatch ? appendOrigin(summary, preexistingMatch) : summary,
    lines,
    data: { path, count },
  });
  await saveState({ positions, toldAt: Date.now() });
  await recordReportedPositions(positions);
  return title;
}
