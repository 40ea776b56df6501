import type { Stats } from 'node:fs';
import { join, relative } from 'node:path';
import type { Step } from '../../../contract/procedure.ts';
import type { Scalars } from '../../../contract/run.ts';
import { createVerificationError } from '../../../contract/verification-error.ts';
import { sha256 } from '../../../core/digest.ts';
import { skipIfFileMissing } from '../../../core/errors.ts';
import { expandUserPath, isInside } from '../../../core/paths.ts';
import { hashFile, readByteRange } from '../../../fs/file-chunks.ts';
import { openRegularFile, statWithoutSymlinks } from '../../../fs/safe-open.ts';
import { getObjectFormat, hashFileAsBlob } from '../../../git/blobs.ts';
import { hasNewContentAt } from '../../change/patch-rules.ts';
import { findBoundValue, parseBinding } from '../../format/bindings.ts';
import type { Run } from '../run.ts';
import type { WorktreeReader } from '../worktree/worktrees.ts';
import { createNoRepositoryError, type Artifact, type ArtifactContext } from './artifact.ts';

const MAX_BLANK_BYTES = 4096;
const MAX_START_BLOBS = 1000;

const getPathKey = (path: string): string => sha256(path).slice(0, 16);

const hashAsBlob = (path: string, startHead: string | undefined): Promise<string> =>
  hashFileAsBlob(startHead ? getObjectFormat(startHead) : 'sha1', path);

export const resolveRunPath = ({ row }: Run, path: string): string => expandUserPath(row.worktree ?? '/', path);

/** Hashes the files whose content at the start git does not record, so that `touch` cannot pass for writing them. */
export async function readStartBlobs(
  reader: WorktreeReader,
  {
    worktree,
    head,
    steps,
    inputs,
  }: { worktree: string | null; head: string | undefined; steps: Step[]; inputs: Scalars },
): Promise<Record<string, string>> {
  const startBlobs: Record<string, string> = {};
  for (const { path: value } of steps.flatMap(({ verification }) => verification.check ?? [])) {
    const binding = typeof value === 'object' ? parseBinding(value.from) : undefined;
    const name = binding?.source === 'input' ? findBoundValue(binding, inputs, []) : value;
    const path = typeof name === 'string' && reader.tryResolveAllowedPath(expandUserPath(worktree ?? '/', name));
    const id = path && (await hashAsBlob(path, head).catch(() => undefined));
    if (id) startBlobs[getPathKey(path)] = id;
  }
  const files = worktree && head ? await reader.listChangedFiles(worktree, head) : [];
  for (const { path, after } of files.slice(0, MAX_START_BLOBS))
    if (after) startBlobs[getPathKey(join(worktree ?? '', path))] = after.id;
  return startBlobs;
}

async function findCommittedBlob({ reader, run }: ArtifactContext, commit: string | undefined, path: string) {
  const { worktree } = run.row;
  if (!worktree || !commit || !isInside(path, worktree)) return undefined;
  const repository = await reader.openRepository(worktree);
  return repository?.runGit('rev-parse', '--verify', '--quiet', `${commit}:./${relative(worktree, path)}`);
}

async function assertWrittenDuringRun(
  context: ArtifactContext,
  path: string,
  stats: Stats,
  name: string,
): Promise<void> {
  const startedAt = context.run.row.started_at;
  // Include `ctime`, so that a future `mtime` does not make an old file fresh.
  if (Math.min(stats.mtimeMs, stats.ctimeMs) <= startedAt)
    throw createVerificationError(`${name} predates the start of this run, so it is not valid evidence.`);
  const { startBlobs, startHead } = context.run.context;
  const startBlob = startBlobs?.[getPathKey(path)] ?? (await findCommittedBlob(context, startHead, path));
  // A write leaves the atime alone, and `touch` sets it to the mtime.
  const isUnchanged = startBlob
    ? startBlob === (await hashAsBlob(path, startHead))
    : stats.birthtimeMs > 0 && stats.birthtimeMs < startedAt && stats.atimeMs === stats.mtimeMs;
  if (isUnchanged)
    throw createVerificationError(
      `${name} has the same content as when this run started, so it is not valid evidence.`,
    );
}

/** A rebase or a pull writes the files of other people's commits, which are then in the base. */
async function assertNotFromBase(context: ArtifactContext, path: string, name: string): Promise<void> {
  const commit = context.snapshot.base?.commit;
  const baseBlob = await findCommittedBlob(context, commit, path);
  if (baseBlob && baseBlob === (await hashAsBlob(path, commit)))
    throw createVerificationError(
      `${name} has the same content as in the base commit ${commit?.slice(0, 10)}, so this run did not write it.`,
    );
}

/** Throws if `name` is in a worktree of the project other than the run's, where it may be another run's work. */
export function assertNotInOtherWorktree({ reader, run }: ArtifactContext, name: string): void {
  const { worktree } = run.row;
  const otherWorktree = worktree && reader.findOtherWorktree(resolveRunPath(run, name), worktree);
  if (otherWorktree)
    throw createVerificationError(`file:${name} is in another worktree, ${otherWorktree}. Write it in ${worktree}.`);
}

function isBlank(path: string, { size }: Stats): boolean {
  if (size > MAX_BLANK_BYTES) return false;
  using file = openRegularFile(path);
  return readByteRange(file.fd, 0, size).toString().trim() === '';
}

/** Returns the resolved path and its stats. Throws unless it is a regular file that has content. */
export function requireFile({ reader, run }: ArtifactContext, name: string): { path: string; stats: Stats } {
  const path = reader.resolveAllowedPath(resolveRunPath(run, name));
  const stats = skipIfFileMissing(() => statWithoutSymlinks(path));
  if (stats?.isDirectory())
    throw createVerificationError(`file:${name} is a directory, which proves nothing. Name a file.`);
  if (!stats?.isFile()) throw createVerificationError(`file:${name} does not exist.`);
  if (isBlank(path, stats)) throw createVerificationError(`file:${name} is empty, so it is not valid evidence.`);
  return { path, stats };
}

export async function checkFile(context: ArtifactContext, name: string, mustBeFresh: boolean): Promise<Artifact> {
  const { path, stats } = requireFile(context, name);
  if (mustBeFresh) {
    await assertWrittenDuringRun(context, path, stats, `file:${name}`);
    await assertNotFromBase(context, path, `file:${name}`);
  }
  return { evidence_ref: `file:${path}`, evidence_hash: `sha256:${await hashFile(path)}` };
}

export function assertChangedSinceBase({ reader, run, snapshot }: ArtifactContext, name: string): void {
  const path = relative(run.row.worktree ?? '/', reader.resolveAllowedPath(resolveRunPath(run, name)));
  if (!snapshot.base || !snapshot.change) throw createNoRepositoryError(run);
  if (!hasNewContentAt(snapshot.change.working, path))
    throw createVerificationError(
      `The content of ${name} is the same as in the base commit ${snapshot.base.commit.slice(0, 10)}, or git ignores it.`,
    );
}
