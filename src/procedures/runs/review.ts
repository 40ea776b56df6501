// What a person sees of a run before signing a step.
import type { VaultPrincipal } from '../../access/principal-access.ts';
import type { Input, Reply } from '../../contract/operations/index.ts';
import type { PatchSummary } from '../../contract/patch.ts';
import { Refusal } from '../../contract/refusal.ts';
import type { ReviewedChange } from '../../contract/run-review.ts';
import type { StepState } from '../../contract/run.ts';
import type { Reader } from '../../store/store.ts';
import { describeTarget } from '../change/base.ts';
import { listCommittedChanges } from '../change/changed-files.ts';
import { readFileDiffs } from '../change/file-diffs.ts';
import { buildHunks } from '../change/hunks.ts';
import { hashFileVersion } from '../change/patch.ts';
import { listProofDetails } from './proof-details.ts';
import { computeRevision, selectRequestPatch, selectShippedPatch, sortSourcesFirst } from './run-change.ts';
import { loadRunnerNames, toRunLabels } from './run-labels.ts';
import { getStepById, listRunSteps, type Run } from './run.ts';
import { canSignStep } from './sign-offs.ts';
import type { WorktreeSnapshot } from './worktree/snapshot.ts';
import type { WorktreeReader } from './worktree/worktrees.ts';

const OTHER_HOST_PROBLEM = "The worktree is on another daemon's host. That daemon's Hub shows the changed lines.";

function findRequestState(run: Run, stepId: string | undefined): StepState | undefined {
  const states = stepId === undefined || !run.row.is_open ? run.record.step_states : [getStepById(run, stepId).state];
  return states.find(({ waiting }) => waiting?.on === 'person');
}

function selectReviewedPatch({ context: { change } }: Run, state: StepState | undefined): PatchSummary | undefined {
  return change && (state ? selectRequestPatch(change, state) : selectShippedPatch(change));
}

const toChangedFile = ({ path, status, addedCount, removedCount }: PatchSummary['files'][number]) => ({
  path: path.toWellFormed(),
  status,
  added_count: addedCount,
  removed_count: removedCount,
});

function describeChange(run: Run, state: StepState | undefined, canSign: boolean): ReviewedChange | null {
  const { base, change, acceptedFlags = [] } = run.context;
  const patch = selectReviewedPatch(run, state);
  if (!base || !change || !patch) return null;
  return {
    base: base.commit,
    target: describeTarget(base) ?? null,
    is_target_requested: base.isRequested === true,
    head: change.head,
    is_committed: patch === (change.committed ?? change.working),
    is_signed: state?.tied !== undefined,
    file_count: patch.fileCount,
    added_count: patch.addedCount,
    removed_count: patch.removedCount,
    files: patch.files.map(toChangedFile),
    flags: patch.flags.map(({ id, kind, path, diff }) => ({
      kind,
      path: path.toWellFormed(),
      is_accepted: acceptedFlags.includes(id),
      lines: canSign ? diff : [],
    })),
  };
}

/** `readError` says why `run` could not be refreshed. */
export async function buildRunReview(
  db: Reader,
  principal: VaultPrincipal,
  run: Run,
  { stepId, readError }: { stepId: string | undefined; readError: string | undefined },
): Promise<Reply<'run.review'>> {
  const { row, record, context, steps } = run;
  const canSign = canSignStep(principal, row);
  const state = findRequestState(run, stepId);
  const isOnOtherHost = row.is_open === 1 && context.base !== undefined && context.daemon !== db.daemonId;
  return {
    run: record,
    ...toRunLabels(row, run.title, await loadRunnerNames(db, [row])),
    steps,
    proof_details: listRunSteps(run).map(listProofDetails),
    can_sign: canSign,
    can_abandon: row.is_open === 1 && (canSign || principal.id === row.runner_id),
    change: describeChange(run, state, canSign),
    revision: computeRevision(selectReviewedPatch(run, state)),
    problem: readError ?? (isOnOtherHost ? OTHER_HOST_PROBLEM : null),
  };
}

/** `run` must have been refreshed with `snapshot`. Returns only lines of the change that `revision` identifies. */
export async function readRunDiff(
  reader: WorktreeReader,
  run: Run,
  { base, head, change }: WorktreeSnapshot,
  { step_id, revision, limit, cursor = '0' }: Input<'run.diff'>,
): Promise<Reply<'run.diff'>> {
  const { run_id, worktree } = run.row;
  const repository = worktree && change && (await reader.openRepository(worktree));
  if (!repository || !base || !head)
    throw new Refusal('not_found', `${run_id} has ended, or this daemon cannot read its worktree.`);
  if (!/^\d{1,9}$/.test(cursor))
    throw new Refusal('invalid_params', 'cursor must be the next_cursor of an earlier reply.', { field: 'cursor' });
  const createConflictError = () =>
    new Refusal('state_conflict', `The change of ${run_id} is no longer that of revision ${revision}.`);
  const summary = selectReviewedPatch(run, findRequestState(run, step_id));
  if (computeRevision(summary) !== revision) throw createConflictError();

  const isCommitted = summary?.contentHash === change.committed.contentHash;
  const patchFiles = sortSourcesFirst((isCommitted ? change.committed : change.working).files);
  const endIndex = Number(cursor) + limit;
  const pageFiles = patchFiles.slice(Number(cursor), endIndex);
  const changedFiles = await (isCommitted
    ? listCommittedChanges(repository, base.commit, head)
    : reader.listChangedFiles(worktree, base.commit));
  const changedPageFiles = changedFiles.filter(({ path }) => pageFiles.some((file) => file.path === path));
  const diffs = await Array.fromAsync(readFileDiffs(repository, changedPageFiles));
  const files = pageFiles.map((file) => {
    const diff = diffs.find(({ path }) => path === file.path);
    // The file may have been written since the snapshot. One that was too large for it was hashed by its id.
    const versions = diff ? [diff, { ...diff, afterText: undefined }] : [];
    if (!diff || !versions.map(hashFileVersion).includes(file.hash)) throw createConflictError();
    return { ...toChangedFile(file), ...buildHunks(diff) };
  });
  return { files, next_cursor: endIndex < patchFiles.length ? String(endIndex) : null };
}
