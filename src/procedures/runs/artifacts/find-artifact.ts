import { assertLocalCaller, assertSameDaemon } from '../../../access/locality.ts';
import type { CheckValue, Step } from '../../../contract/procedure.ts';
import { Refusal } from '../../../contract/refusal.ts';
import { createVerificationError } from '../../../contract/verification-error.ts';
import { sha256 } from '../../../core/digest.ts';
import { findRequest } from '../../../tray/find-request.ts';
import { requireCheckValue } from '../bound-values.ts';
import { listRunSteps, type RunStep } from '../run.ts';
import type { WorktreeReader } from '../worktree/worktrees.ts';
import { EVIDENCE_FORMS, type Artifact, type ArtifactContext } from './artifact.ts';
import { assertChangeCommitted, checkCommit, checkOwnCommit, checkTag } from './commits.ts';
import { assertChangedSinceBase, assertNotInOtherWorktree, checkFile, requireFile, resolveRunPath } from './files.ts';

const resolveText = ({ run, snapshot }: ArtifactContext, value: CheckValue): string =>
  String(requireCheckValue(run, value, snapshot));

async function checkProposal({ store, run: { row } }: ArtifactContext, id: string, mustBeFresh: boolean) {
  const item = await store.read((db) => findRequest(db, id, row.runner_id));
  if (!item || item.kind === 'step') throw createVerificationError(`proposal:${id} does not exist.`);
  if (mustBeFresh && item.created_at < row.started_at)
    throw createVerificationError(`proposal:${id} predates the start of this run, so it is not valid evidence.`);
  return { evidence_ref: `proposal:${id}`, evidence_hash: `sha256:${sha256(item.subject)}` };
}

/** Returns the pointer that the step's check requires, or else `evidenceRef`. */
function selectPointer(context: ArtifactContext, step: Step, evidenceRef: string): string {
  const { path, repo } = step.verification.check ?? {};
  if (repo !== undefined) return `git:${resolveText(context, repo)}@HEAD`;
  return path === undefined ? evidenceRef : `file:${resolveText(context, path)}`;
}

/** Finds the artifact that proves `step`. Relative paths resolve against the run's worktree. */
export async function findArtifact(
  context: ArtifactContext,
  step: Step,
  { evidenceRef, callerReader }: { evidenceRef: string; callerReader: WorktreeReader },
): Promise<Artifact> {
  const { store, run } = context;
  const { fresh = true, changed, commit, repo, tag } = step.verification.check ?? {};
  if (tag !== undefined) return checkTag(context, resolveText(context, tag));
  if (commit && repo === undefined) return checkOwnCommit(context, commit);

  const pointer = selectPointer(context, step, evidenceRef);
  const [, kind, target = ''] = /^(file|git|proposal):(.+)$/s.exec(pointer) ?? [];
  if (!kind)
    throw createVerificationError(
      `Heed can check evidence of the form ${EVIDENCE_FORMS}. For any other, ask a person with --ask.`,
    );
  if (kind === 'proposal') return checkProposal(context, target, fresh);

  const separatorIndex = target.lastIndexOf('@');
  const path = kind === 'git' ? target.slice(0, Math.max(separatorIndex, 0)) : target;
  assertLocalCaller(run.context, `Checking ${pointer}`);
  assertSameDaemon({ daemonId: store.cluster.daemonId }, run.context.daemon, run.row.run_id);
  // The runner sees the result and the caller chose `path`, so both principals need read access.
  callerReader.resolveAllowedPath(resolveRunPath(run, path));
  if (kind === 'git')
    return checkCommit(context, { directory: path, revision: target.slice(separatorIndex + 1) }, fresh);
  // A path that the procedure itself names may be anywhere.
  if (typeof step.verification.check?.path === 'object') assertNotInOtherWorktree(context, path);
  const artifact = await checkFile(context, path, fresh && !changed);
  if (changed) assertChangedSinceBase(context, path);
  return artifact;
}

/** A file may be edited after it has proven its step, but must still have content. */
async function assertStillProven(context: ArtifactContext, { step, state }: RunStep): Promise<void> {
  const { changed, commit, repo, tag } = step.verification.check ?? {};
  const path = /^file:(.+)$/s.exec(state.evidence_ref ?? '')?.[1];
  if (tag !== undefined) await checkTag(context, resolveText(context, tag));
  else if (commit && repo === undefined) assertChangeCommitted(context);
  else if (path) requireFile(context, path);
  if (path && changed) assertChangedSinceBase(context, path);
}

/** Says, by step id, why each artifact that no longer proves its step does not. */
export async function findArtifactProblems(context: ArtifactContext): Promise<Map<string, string>> {
  const problems = new Map<string, string>();
  // The files of another branch say nothing about the run's.
  if (context.snapshot.isOtherBranch) return problems;
  for (const runStep of listRunSteps(context.run).filter(({ state }) => state.tied?.artifact)) {
    try {
      await assertStillProven(context, runStep);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      problems.set(runStep.step.step_id, error.message);
    }
  }
  return problems;
}
