// The CI scripts bundle this file, so it must have no imports.

/**
 * Whether `ref` is a git revision that only a checkout can resolve, such as `HEAD~1`, `@` or `ORIG_HEAD`. A forge reads
 * `HEAD` as its default branch, and would report on another commit.
 */
export const isLocalRevision = (ref: string): boolean => /^(@|([A-Z_]+_)?HEAD)$|[~^]|@\{/.test(ref);
