import { resolveWatch } from '../shared/report.ts';
import { saveState } from '../shared/state.ts';
import { DEBOUNCE_MS, MAX_DEBOUNCE_MS } from './debounce.ts';
import { failForDroppedOutput, hasDroppedOutput } from './dropped-output.ts';
import { formatLeftoverSuffix } from './file-age.ts';
import { hasNonAscii, REPLACEMENT_CHARACTER } from './legacy-encoding.ts';
import { describeSearches, failForEncoding, listMatches, resolveWithMatch } from './line-notices.ts';
import { debounceSearches, loadLineState } from './line-state.ts';
import type { Params } from './params.ts';
import { formatLiteralHint, getTextPattern, listFailurePatterns, quoteText } from './patterns.ts';
import { listPositions, searchFiles } from './search.ts';
import { formatPathName, type Target } from './target.ts';

/** Whether the file may hold `searchText` in an encoding that the search does not decode. */
async function mayHideText(path: string, searchText: string): Promise<boolean> {
  const patterns = [{ regex: '\\x00' }, ...(hasNonAscii(searchText) ? [{ text: REPLACEMENT_CHARACTER }] : [])];
  return (await fs.search(path, patterns)).count > 0;
}

export async function checkTextAbsent(params: Params, target: Target): Promise<string> {
  const { path, fail_text } = params;
  const { files } = target;
  const state = await loadLineState();
  const searches = (await searchFiles(target, [getTextPattern(params)], state.positions)).filter(({ file }) => file);
  // Searched second, so that a failure text that replaces the text between the two searches is found.
  const numberedIds = trigger.first ? files.map((file) => file.file_id) : [];
  const failureSearches = fail_text
    ? await searchFiles(target, listFailurePatterns(params), state.failurePositions ?? [], { numberedIds })
    : [];
  const [failure] = listMatches(failureSearches);
  if (failure) return resolveWithMatch(params, target, failure);

  const isAbsent = files.length > 0 && searches.length === files.length && searches.every(({ count }) => count === 0);
  // `text` can be absent temporarily while the file is being rewritten. `COMMAND > FILE` empties it before any output.
  const isEmpty = searches.some(({ cursor }) => cursor.size === 0);
  const intervalMs = isEmpty ? MAX_DEBOUNCE_MS : DEBOUNCE_MS;
  const unsettled =
    isAbsent && (isEmpty || !trigger.first) ? await debounceSearches(searches, state, intervalMs) : null;
  await saveState({ positions: listPositions(searches), failurePositions: listPositions(failureSearches), unsettled });
  if (!isAbsent || unsettled) return describeSearches(params, target, searches);
  for (const file of files) {
    if (await hasDroppedOutput(file.path)) return failForDroppedOutput(file.path, quoteText(params.text));
    if (await mayHideText(file.path, params.text)) return failForEncoding(target);
  }
  const newestFile = files.toSorted((a, b) => b.mtime_ms - a.mtime_ms)[0];
  return resolveWatch('met', {
    title: `${formatPathName(path)} does not contain ${quoteText(params.text)}${isEmpty && !target.isWildcard ? ' (it is empty)' : ''}${formatLeftoverSuffix(newestFile)}${formatLiteralHint(params)}`,
    data: { path },
  });
}
