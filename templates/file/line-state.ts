import { loadState } from '../shared/state.ts';
import { debounce, type DebounceState } from './debounce.ts';
import type { ExistingText } from './existing-text.ts';
import type { FileSearch, Position } from './search.ts';

/** The line-search state that is stored in `kv` between checks. */
export interface LineState extends ExistingText {
  unsettled?: DebounceState | null;
  /** For `lacks`, whose search for the text stops at its first line. */
  failurePositions?: Position[];
  /** For a repeating watch, the matches buffered since the last notice. */
  gathered?: { count: number; lines: string[] };
  /** When a repeating watch sent its last notice, in Unix milliseconds. */
  toldAt?: number;
}

export async function loadLineState(): Promise<LineState> {
  // Heed 0.1.0 stored one `cursor`, with no file id.
  const { cursor, ...state } = (await loadState<Partial<LineState> & { cursor?: SearchCursor | null }>()) ?? {};
  return { positions: cursor ? [{ name: '', cursor }] : [], ...state };
}

export function debounceSearches(
  searches: FileSearch[],
  state: LineState,
  intervalMs: number,
): Promise<DebounceState | null> {
  const fingerprint = searches.map(({ cursor }) => `${cursor.size} ${cursor.mtime}`).join();
  return debounce(state.unsettled, fingerprint, intervalMs);
}
