import type { Blocker, BlockerKind } from '../forge/forge.ts';

/** `unstable` means that only optional checks are not passing. */
const MERGEABLE_STATES = ['clean', 'has_hooks', 'unstable'];

const STATE_BLOCKERS: Record<string, BlockerKind> = {
  behind: 'behind',
  blocked: 'unexplained',
  dirty: 'conflict',
  draft: 'draft',
  unknown: 'checking',
};

/** Converts a pull request's `mergeable_state`. An unknown value blocks the merge, and is named. */
export function listStateBlockers(mergeableState: string): Blocker[] {
  if (MERGEABLE_STATES.includes(mergeableState)) return [];
  const kind = STATE_BLOCKERS[mergeableState];
  return [kind ? { kind } : { kind: 'policy', detail: mergeableState, id: mergeableState }];
}
