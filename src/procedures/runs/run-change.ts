// What a run's change means for its steps.
import {
  needsAcceptance,
  type Patch,
  type PatchFile,
  type PatchSummary,
  type TamperingFlag,
} from '../../contract/patch.ts';
import type { StepState, StoredChange } from '../../contract/run.ts';
import { createVerificationError } from '../../contract/verification-error.ts';
import { sha256 } from '../../core/digest.ts';
import { toJson } from '../../core/json.ts';
import { formatCount } from '../../core/text.ts';
import { isTargetBranch } from '../change/base.ts';
import { isSourceFile } from '../change/source-files.ts';
import type { Run } from './run.ts';
import type { Change } from './worktree/change-reader.ts';
import type { WorktreeSnapshot } from './worktree/snapshot.ts';

const MAX_LISTED_FILES = 40;
const MAX_NAMED_PATHS = 5;
/** Each flag that needs a person is kept, but only this many flags keep their diff. */
const MAX_DIFFS = 20;
const MAX_LISTED_FLAGS = 100;

export function formatPaths(paths: string[]): string {
  const omittedCount = paths.length - MAX_NAMED_PATHS;
  const names = paths.slice(0, MAX_NAMED_PATHS).join(', ').toWellFormed();
  return omittedCount > 0 ? `${names} and ${formatCount(omittedCount, 'other file')}` : names;
}

/**
 * Lists the paths whose content is not committed. A new file counts only if the tests may depend on it: source code, or
 * one of the run's failing tests.
 */
export function listUncommittedPaths({ record }: Run, { working, committed }: Change): string[] {
  const failingTests = new Set(record.step_states.flatMap(({ tied }) => Object.keys(tied?.tests ?? {})));
  const committedHashes = new Map(committed.files.map(({ path, hash }) => [path, hash]));
  const workingPaths = new Set(working.files.map(({ path }) => path));
  const editedFiles = working.files.filter(
    ({ path, hash, status }) =>
      hash !== committedHashes.get(path) &&
      (status !== 'added' || committedHashes.has(path) || failingTests.has(path) || isSourceFile(path)),
  );
  return [...editedFiles, ...committed.files.filter(({ path }) => !workingPaths.has(path))].map(({ path }) => path);
}

export function assertWorkCommitted(run: Run, { change }: WorktreeSnapshot): void {
  const paths = change ? listUncommittedPaths(run, change) : [];
  if (paths.length > 0)
    throw createVerificationError(
      `This step is about a commit, and there are uncommitted changes in ${formatPaths(paths)}. Commit or revert them first.`,
    );
}

export const listUnacceptedFlags = ({ context }: Run, { flags }: Pick<Patch, 'flags'>): TamperingFlag[] =>
  flags.filter((flag) => needsAcceptance(flag) && !context.acceptedFlags?.includes(flag.id));

export const sortSourcesFirst = (files: PatchFile[]): PatchFile[] =>
  files.toSorted((a, b) => Number(a.isTest) - Number(b.isTest));

function summarizePatch(run: Run, { id, contentHash, files, flags, inlineTests }: Patch): PatchSummary {
  const pendingFlags = listUnacceptedFlags(run, { flags });
  const otherFlags = flags
    .filter((flag) => !pendingFlags.includes(flag))
    .toSorted((a, b) => Number(a.kind === 'edited_test') - Number(b.kind === 'edited_test'));
  return {
    id,
    contentHash,
    fileCount: files.length,
    addedCount: files.reduce((sum, { addedCount }) => sum + addedCount, 0),
    removedCount: files.reduce((sum, { removedCount }) => sum + removedCount, 0),
    files: sortSourcesFirst(files)
      .slice(0, MAX_LISTED_FILES)
      .map(({ path, status, addedCount, removedCount }) => ({ path, status, addedCount, removedCount })),
    flags: [...pendingFlags, ...otherFlags.slice(0, MAX_LISTED_FLAGS)].map((flag, index) =>
      index < MAX_DIFFS ? flag : { ...flag, diff: [] },
    ),
    inlineTests: inlineTests.slice(0, MAX_DIFFS),
  };
}

/** Stores what cards and the report show, since they are also built where the worktree cannot be read. */
export function recordChange(run: Run, { head, base, change }: WorktreeSnapshot): void {
  if (!head || !change) return;
  const { working, committed } = change;
  run.context.base = base;
  run.context.change = {
    head,
    working: summarizePatch(run, working),
    committed: committed.id === working.id ? undefined : summarizePatch(run, committed),
    hasUncommittedWork: listUncommittedPaths(run, change).length > 0,
  };
}

/** Call when a step is submitted. A branch that is only visited is not the run's own. */
export function recordOwnBranch({ context: { base } }: Run, { branch }: WorktreeSnapshot): void {
  if (base && branch && !isTargetBranch(base, branch)) base.ownBranch = branch;
}

/** A finished run keeps no file content. */
export function removeDiffs(change: StoredChange): void {
  for (const summary of [change.working, change.committed ?? change.working])
    Object.assign(summary, { flags: summary.flags.map((flag) => ({ ...flag, diff: [] })), inlineTests: [] });
}

/** Returns the patch that a pull request will have: the committed one, unless work remains to be committed. */
export const selectShippedPatch = ({ working, committed, hasUncommittedWork }: StoredChange): PatchSummary =>
  hasUncommittedWork || !committed?.fileCount ? working : committed;

/** Returns the patch that a person is shown with a step's request. */
export const selectRequestPatch = (change: StoredChange, { tied }: StepState): PatchSummary =>
  (tied?.patch?.of === 'commit' && change.committed) || change.working;

/** Differs whenever the displayed patch does. A request that is not tied to its patch outlasts such a change. */
export const computeRevision = (patch: PatchSummary | undefined): string =>
  sha256(toJson(patch ? [patch.id, patch.contentHash, patch.flags.map(({ id }) => id)] : null));
