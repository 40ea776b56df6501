/** Returns a function that calls `load` at most once. */
export function memoizeCall<T>(load: () => Promise<T>): () => Promise<T> {
  let result: Promise<T> | undefined;
  return () => (result ??= load());
}
