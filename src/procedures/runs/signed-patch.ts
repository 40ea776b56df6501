// Ties a sign-off to the content that the person saw.
import type { ProofTies, SignedPatch } from '../../contract/run.ts';
import { isBoundToHead, isGreenStep } from '../format/check-kinds.ts';
import { assertWorkCommitted, formatPaths, listUncommittedPaths } from './run-change.ts';
import type { Run, RunStep } from './run.ts';
import type { Change } from './worktree/change-reader.ts';
import type { WorktreeSnapshot } from './worktree/snapshot.ts';

/** An approval of a plan comes before the work, and must outlast it. */
function isAboutPatch({ run, step }: RunStep, { working }: Change): boolean {
  const { patch, forge_approval } = step.verification.check ?? {};
  if (patch !== undefined || forge_approval) return patch ?? true;
  const followsProof = run.steps
    .slice(0, step.ordinal - 1)
    .some((earlierStep) => isGreenStep(earlierStep) || isBoundToHead(earlierStep));
  const precedesWork = run.steps.slice(step.ordinal).some(({ verification: { check } }) => {
    return check?.watch === undefined && check?.tag === undefined && check?.commit !== 'merged';
  });
  return followsProof || (working.files.length > 0 && !precedesWork);
}

/** Returns what a sign-off of the step is valid for. Throws if it is about a commit, and work is not committed. */
export function buildSignOffTies(runStep: RunStep, snapshot: WorktreeSnapshot): ProofTies | undefined {
  const { run, step } = runStep;
  const { head, base, change } = snapshot;
  const { followed } = run.context;
  if (!base || !change) return followed && { head: followed.head };
  if (!isAboutPatch(runStep, change)) return undefined;
  // A rebase would put other people's commits into the release.
  const isRelease = run.steps.slice(step.ordinal).some(({ verification }) => verification.check?.tag !== undefined);
  const isOfCommit = isRelease || followed !== undefined || step.verification.check?.forge_approval === true;
  if (isOfCommit) assertWorkCommitted(run, snapshot);
  const { id, contentHash } = isOfCommit ? change.committed : change.working;
  return {
    patch: {
      of: isOfCommit ? 'commit' : 'worktree',
      id,
      base: base.commit,
      content: contentHash,
      committed: change.committed.id,
    },
    ...(isRelease && { head }),
  };
}

/** Returns how the change differs from `signed`, if it does. */
export function findPatchDifference(
  run: Run,
  signed: SignedPatch,
  { base, change }: WorktreeSnapshot,
): string | undefined {
  if (!base || !change) return 'the worktree can no longer be read';
  const uncommittedPaths = signed.of === 'commit' ? listUncommittedPaths(run, change) : [];
  if (uncommittedPaths.length > 0) return `there are uncommitted changes in ${formatPaths(uncommittedPaths)}`;
  const { id, contentHash } = signed.of === 'commit' ? change.committed : change.working;
  // Equal lines can move without changing a patch's id, so the content is compared too while the base is the same.
  if (id !== signed.id || (base.commit === signed.base && contentHash !== signed.content))
    return 'the patch differs from the one that the person was shown';
  if (signed.of === 'commit' || [signed.id, signed.committed].includes(change.committed.id)) return undefined;
  const workingHashes = new Map(change.working.files.map(({ path, hash }) => [path, hash]));
  return change.committed.files.every(({ path, hash }) => workingHashes.get(path) === hash)
    ? undefined
    : 'a commit has content that the person was not shown';
}

/** Returns `signed` on the current base. Call it only if `findPatchDifference` finds none. */
export function rebaseSignedPatch(signed: SignedPatch, { base, change }: WorktreeSnapshot): SignedPatch {
  const patch = signed.of === 'commit' ? change?.committed : change?.working;
  return base && patch ? { ...signed, base: base.commit, content: patch.contentHash } : signed;
}
