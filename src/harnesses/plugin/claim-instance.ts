/** On the global object, because a harness may evaluate this module once for each loader. */
const CLAIMS_KEY = Symbol.for('heed.plugin-claims');

/**
 * A harness that is connected for the user and for the project loads the plugin twice. Returns the function that
 * releases `key`, or undefined if another instance in this process has claimed it.
 */
export function claimInstance(key: string): (() => void) | undefined {
  const claims = ((globalThis as { [CLAIMS_KEY]?: Set<string> })[CLAIMS_KEY] ??= new Set());
  if (claims.has(key)) return undefined;
  claims.add(key);
  return () => void claims.delete(key);
}
