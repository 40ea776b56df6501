import type { Patch, PatchFile } from '../../../contract/patch.ts';
import type { RunBase } from '../../../contract/run.ts';
import { createVerificationError } from '../../../contract/verification-error.ts';
import { SECOND } from '../../../core/duration.ts';
import { toJson } from '../../../core/json.ts';
import { isAncestor, resolveCommit, type Repository } from '../../../git/repository.ts';
import { describeTarget } from '../../change/base.ts';
import { hasCommittedContent } from '../../change/patch-rules.ts';
import { listCommittedChanges, type ChangedFile } from '../../change/changed-files.ts';
import { assertWorkCommitted, formatPaths } from '../run-change.ts';
import { createNoRepositoryError, type Artifact, type ArtifactContext } from './artifact.ts';
import { resolveRunPath } from './files.ts';

const toCommitArtifact = ({ directory }: Repository, commit: string): Artifact => ({
  evidence_ref: `git:${directory}@${commit}`,
  evidence_hash: `git:${commit}`,
});

async function assertCommitIsNew({ run }: ArtifactContext, repository: Repository, commit: string, name: string) {
  const { startHead } = run.context;
  const format = ['--max-count=1', '--no-commit-header', '--format=%ct %T'];
  const [seconds, tree] = (await repository.runGit('rev-list', ...format, commit, '--'))?.split(' ') ?? [];
  // Commit times have one-second resolution, so ancestry decides within the second in which the run started.
  const existedAtStart = startHead !== undefined && (await isAncestor(repository, commit, startHead));
  if (existedAtStart || (Number(seconds) + 1) * SECOND <= run.row.started_at)
    throw createVerificationError(`${name} predates the start of this run, so it is not valid evidence.`);
  for (const earlierCommit of [`${commit}^`, ...(startHead ? [startHead] : [])])
    if (tree === (await repository.runGit('rev-parse', '--verify', '--quiet', `${earlierCommit}^{tree}`)))
      throw createVerificationError(`${name} changes no file, so it is not valid evidence.`);
}

export async function checkCommit(
  context: ArtifactContext,
  { directory, revision }: { directory: string; revision: string },
  mustBeFresh: boolean,
): Promise<Artifact> {
  const name = `git:${directory}@${revision}`;
  const repository = await context.reader.openRepository(resolveRunPath(context.run, directory));
  const commit = repository && (await resolveCommit(repository, revision));
  if (!repository || !commit) throw createVerificationError(`${name} does not exist.`);
  if (mustBeFresh) await assertCommitIsNew(context, repository, commit, name);
  return toCommitArtifact(repository, commit);
}

async function openOwnRepository({ reader, run, snapshot: { head, base, change } }: ArtifactContext) {
  const repository = await reader.openRepository(resolveRunPath(run, '.'));
  if (!repository || !head || !base || !change) throw createNoRepositoryError(run);
  return { repository, head, base, change };
}

export function assertChangeCommitted({ run, snapshot: { base, change } }: ArtifactContext): void {
  if (!base || !change) throw createNoRepositoryError(run);
  if (!hasCommittedContent(change.committed))
    throw createVerificationError(`No commit since the base ${base.commit.slice(0, 10)} changes a file's content.`);
}

/** `git merge -s ours`, or a revert, leaves a branch with the commit and without its content. */
function assertNotDiscarded(files: PatchFile[], mergedFiles: ChangedFile[], base: RunBase): void {
  const mergedPaths = new Set(mergedFiles.map(({ path }) => path));
  const paths = files.map(({ path }) => path).filter((path) => !mergedPaths.has(path));
  if (paths.length > 0)
    throw createVerificationError(
      `${describeTarget(base)} has the commit, but not its changes to ${formatPaths(paths)}.`,
    );
}

async function assertMerged(repository: Repository, base: RunBase, head: string, { files }: Patch): Promise<void> {
  if (base.refs.length > 0) {
    const tip = await repository.runGit(
      'for-each-ref',
      '--count=1',
      '--format=%(objectname)',
      '--contains',
      head,
      ...base.refs,
    );
    if (tip) return assertNotDiscarded(files, await listCommittedChanges(repository, base.commit, tip), base);
    throw createVerificationError(
      `${describeTarget(base)} does not contain ${head.slice(0, 10)}. Merge it with a merge commit or a fast-forward.`,
    );
  }
  // Any branch may be the default one, so each must have the commit.
  const listingFlags = ['--count=1', '--format=%(refname:short)', '--no-contains', head];
  const otherBranch = await repository.runGit('for-each-ref', ...listingFlags, 'refs/heads', 'refs/remotes');
  if (otherBranch)
    throw createVerificationError(
      `Heed cannot tell which branch is the default one, and ${otherBranch} does not contain ${head.slice(0, 10)}. Merge into it, or start the run with --base BRANCH.`,
    );
}

/** Checks that the run's change is committed and, for `merged`, that the target branch has that commit. */
export async function checkOwnCommit(context: ArtifactContext, requirement: 'new' | 'merged'): Promise<Artifact> {
  const { repository, head, base, change } = await openOwnRepository(context);
  assertWorkCommitted(context.run, context.snapshot);
  assertChangeCommitted(context);
  if (requirement === 'merged') await assertMerged(repository, base, head, change.committed);
  return toCommitArtifact(repository, head);
}

/** Checks that the tag points at the commit of the run's last sign-off, or at HEAD if no person has signed one. */
export async function checkTag(context: ArtifactContext, name: string): Promise<Artifact> {
  const { repository, head } = await openOwnRepository(context);
  const signOff = context.run.record.step_states.findLast(({ proof, tied }) => proof === 'reviewed' && tied?.head);
  const expectedCommit = signOff?.tied?.head ?? head;
  // Unlike rev-parse, show-ref accepts only a ref's exact name.
  const objectId = await repository.runGit('show-ref', '--verify', '--hash', `refs/tags/${name}`);
  const commit = objectId && (await resolveCommit(repository, objectId));
  if (!commit) throw createVerificationError(`There is no tag named ${toJson(name)}.`);
  if (commit !== expectedCommit)
    throw createVerificationError(
      `The tag ${name} points at ${commit.slice(0, 10)}, and ${signOff ? 'the signed commit' : 'HEAD'} is ${expectedCommit.slice(0, 10)}.`,
    );
  assertWorkCommitted(context.run, context.snapshot);
  return toCommitArtifact(repository, commit);
}
