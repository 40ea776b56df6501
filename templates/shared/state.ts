/**
 * Returns the state that the previous check saved, or null on the first check after the watch is opened or reopened.
 */
export async function loadState<T>(): Promise<T | null> {
  return trigger.first ? null : kv.get<T>('state');
}

/**
 * Call after sending the notice, so that a failure between the two calls duplicates the notice instead of losing it.
 */
export async function saveState(state: unknown): Promise<void> {
  await kv.set('state', state);
}
