import { saveState } from '../shared/state.ts';
import { failForDroppedOutput, hasGapSinceStart, hasUnsearchedOutput } from './dropped-output.ts';
import { classifyExistingText, failForExistingText, updateAmbiguity } from './existing-text.ts';
import { getEncodingHint, hasMisencodedText } from './legacy-encoding.ts';
import { describeSearches, failForEncoding, listMatches, resolveWithMatch } from './line-notices.ts';
import { debounceSearches, loadLineState, type LineState } from './line-state.ts';
import { reportNewLines } from './new-lines.ts';
import type { Params } from './params.ts';
import { endsAtBufferBoundary, getPartialLineDebounceMs, needsCompleteLine } from './partial-line.ts';
import { findFailureText, getTextPattern, listPatterns, quoteText } from './patterns.ts';
import { listPositions, searchFiles, type FileSearch } from './search.ts';
import { failIfStale } from './stale-lines.ts';
import type { Target } from './target.ts';

async function reportFirstLine(params: Params, target: Target, state: LineState, searches: FileSearch[]) {
  const { fail_text } = params;
  const matches = listMatches(searches);
  // Lines of different files have no order, so a failure in any of them decides.
  const failure = matches.find(({ match }) => findFailureText(params, match));
  const first = failure ?? matches[0];
  const isIncomplete = first?.match.partial && needsCompleteLine(params);
  const isBuffered = isIncomplete && !failure && endsAtBufferBoundary(first.search);
  const unsettled =
    isIncomplete && !isBuffered
      ? await debounceSearches([first.search], state, getPartialLineDebounceMs(params))
      : null;
  if (!first || unsettled || isBuffered) {
    await saveState({ positions: listPositions(searches), unsettled, preexistingIds: first && state.preexistingIds });
    return `${describeSearches(params, target, searches)}${first ? '. Waiting for the rest of that line' : ''}`;
  }
  const path = failure ? undefined : first.search.file?.path;
  if (path && (await hasGapSinceStart(path))) return failForDroppedOutput(path, 'the lines that this watch waits for');
  if (path && fail_text && (await hasUnsearchedOutput(path, getTextPattern(params))))
    return failForDroppedOutput(path, `the failure text ${quoteText(fail_text.replaceAll('\n', '" or "'))}`);
  return resolveWithMatch(params, target, first);
}

export async function checkTextPresent(params: Params, target: Target): Promise<string> {
  const state: LineState = trigger.first ? await classifyExistingText(params, target) : await loadLineState();
  const isRepeating = params.repeat === 'yes';
  const options = { all: isRepeating, numberedIds: state.preexistingIds };
  const searches = await searchFiles(target, listPatterns(params), state.positions, options);

  const { positions } = state;
  const staleTitle = await failIfStale({
    params,
    target,
    positions,
    searches,
    expectsRewrite: Boolean(state.ambiguous),
  });
  if (staleTitle) return staleTitle;
  const ambiguous = updateAmbiguity(state, searches);
  if (ambiguous) {
    await saveState({ positions: listPositions(searches), ambiguous });
    return failForExistingText(params, ambiguous);
  }
  const hasMatch = searches.some(({ count }) => count > 0);
  if (!hasMatch && searches.some(({ file, undecodable }) => file && undecodable)) return failForEncoding(target);
  // With `from=auto`, the first check's positions are already past text that did not match.
  const uncheckedPositions = trigger.first && params.from !== 'end' ? [] : positions;
  if (await hasMisencodedText(params, target, uncheckedPositions)) return failForEncoding(target);
  const encodingHint = hasMatch ? '' : await getEncodingHint(params, target, uncheckedPositions);
  const reportLines = isRepeating ? reportNewLines : reportFirstLine;
  return (await reportLines(params, target, { ...state, ambiguous }, searches)) + encodingHint;
}
