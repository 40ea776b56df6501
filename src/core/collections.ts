export function deduplicateValues<T>(items: Iterable<T>): T[] {
  return [...new Set(items)];
}
