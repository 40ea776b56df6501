// Reads what a watch has stored in `kv`, also under the keys of 0.1.0.
import { loadState } from '../shared/state.ts';
import type { QuietPeriod } from './ci-evaluation.ts';

export interface WatchState {
  /** The time of this watch's first check, not the time at which the pull request was opened. */
  openedAt: number;
  /** From the previous CI evaluation. */
  quietPeriod?: QuietPeriod | undefined;
}

interface ReleasedState {
  stillness?: { picture: string; since: number };
}

/** `Fields` are the template's own, and are absent on the first check. */
export async function loadWatchState<Fields>(): Promise<WatchState & Partial<Fields>> {
  const { stillness, ...state } = (await loadState<WatchState & ReleasedState>()) ?? { openedAt: Date.now() };
  const quietPeriod = stillness && { fingerprint: stillness.picture, since: stillness.since };
  return { quietPeriod, ...state } as WatchState & Partial<Fields>;
}

/** Returns the state that an activity watch last reported. It persists across a reopening. */
export const loadReportedState = async <T>(): Promise<T | null> => (await kv.get<T>('reported')) ?? kv.get<T>('place');

export const saveReportedState = (state: object): Promise<unknown> => kv.set('reported', state);
