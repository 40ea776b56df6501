export const DEBOUNCE_MS = 100;

/** Longer than DEBOUNCE_MS, because a file is often created empty and written shortly afterwards. */
export const EMPTY_FILE_DEBOUNCE_MS = 500;

/** A file that changes continuously is reported after this delay. */
export const MAX_DEBOUNCE_MS = 5000;

/** Stored in `kv`. */
export interface DebounceState {
  /** The most recent fingerprint. */
  reading: string;
  /** When that fingerprint was first observed, in Unix milliseconds. */
  since: number;
  /** When debouncing started, in Unix milliseconds. */
  began: number;
}

/**
 * Returns null once `fingerprint` has been unchanged for `intervalMs`, or MAX_DEBOUNCE_MS has elapsed.
 * Otherwise schedules another check, and returns the state to pass as `previous` in that check.
 */
export async function debounce(
  previous: DebounceState | null | undefined,
  fingerprint: string,
  intervalMs = DEBOUNCE_MS,
): Promise<DebounceState | null> {
  const currentTime = Date.now();
  const startedAt = previous?.began ?? currentTime;
  const unchangedSince = previous?.reading === fingerprint ? previous.since : currentTime;
  const remainingMs = unchangedSince + intervalMs - currentTime;
  if (remainingMs <= 0 || Math.abs(currentTime - startedAt) >= MAX_DEBOUNCE_MS) return null;
  await again(remainingMs);
  return { reading: fingerprint, since: unchangedSince, began: startedAt };
}
