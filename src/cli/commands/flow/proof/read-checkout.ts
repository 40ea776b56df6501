// Reads what `heed flow run check` needs from a CI job's checkout, with no daemon.
import gt from 'semver/functions/gt.js';
import { findCheckoutRoot } from '../../../../client/project.ts';
import type { Bundle } from '../../../../contract/procedure.ts';
import { createFieldError, Refusal } from '../../../../contract/refusal.ts';
import { createVerificationError } from '../../../../contract/verification-error.ts';
import { getErrorMessage } from '../../../../core/errors.ts';
import { decodeFile } from '../../../../core/files.ts';
import { toJson } from '../../../../core/json.ts';
import { readBlobs } from '../../../../git/blobs.ts';
import { detectRepoLayout } from '../../../../git/layout.ts';
import { splitNulTerminated } from '../../../../git/path-encoding.ts';
import { createRepository, resolveCommit, type Repository } from '../../../../git/repository.ts';
import { GitRunner } from '../../../../git/runner.ts';
import { SHARED_DIRECTORY } from '../../../../procedures/format/projection/targets.ts';
import { isBundleFileName, parseBundleSource } from '../../../../procedures/format/shared-directory.ts';
import { validateBundle } from '../../../../procedures/format/validate.ts';

export interface Checkout {
  repository: Repository;
  head: string;
  /** The commit that `--base` names. */
  target: string;
  mergeBase: string;
}

export async function openCheckout(baseRef: string): Promise<Checkout> {
  const directory = findCheckoutRoot(process.cwd());
  const gitDir = directory && detectRepoLayout(directory)?.gitDir;
  if (!directory || !gitDir) throw new Refusal('invalid_params', `${process.cwd()} is not in a git checkout.`);
  const repository = createRepository(new GitRunner(), { gitDir, directory }, (error) => {
    throw createVerificationError(`Heed cannot read ${directory}: ${getErrorMessage(error)}.`);
  });
  const [head, target] = await Promise.all([resolveCommit(repository, 'HEAD'), resolveCommit(repository, baseRef)]);
  const mergeBase = head && target && (await repository.runGit('merge-base', head, target));
  if (head && target && mergeBase) return { repository, head, target, mergeBase };
  const problem = target ? 'shares no history with HEAD' : 'is not a commit of this checkout';
  const message = `--base ${toJson(baseRef)} ${problem}. Fetch the base branch, with its whole history.`;
  throw createFieldError('base', message);
}

/** Reads the newest version of `flowId` at the target commit, which the change under review cannot edit. */
export async function readProcedureAtTarget({ repository, target }: Checkout, flowId: string): Promise<Bundle> {
  const listing = await repository.readGitOutput(['ls-tree', '-z', target, `${SHARED_DIRECTORY}/`]);
  const files = splitNulTerminated(listing).flatMap((entry) => {
    const [, id, name] = /^100\d+ blob (\w+)\t.*\/(.+)$/s.exec(entry) ?? [];
    return id && name && isBundleFileName(name) ? { id, name } : [];
  });
  const contents = await readBlobs(
    repository,
    files.map(({ id }) => id),
  );
  const problems: string[] = [];
  let newestBundle: Bundle | undefined;
  for (const { id, name } of files) {
    try {
      const text = decodeFile(contents.get(id) ?? Buffer.of(), name);
      const bundle = validateBundle(await parseBundleSource({ name, text }), Date.now());
      if (bundle.flow.flow_id === flowId && (!newestBundle || gt(bundle.flow.version, newestBundle.flow.version)))
        newestBundle = bundle;
    } catch (error) {
      problems.push(`\n${name} could not be read: ${getErrorMessage(error)}`);
    }
  }
  if (newestBundle) return newestBundle;
  throw new Refusal(
    'not_found',
    `${SHARED_DIRECTORY} has no procedure ${flowId} at the base ${target.slice(0, 10)}. Merge the procedure before requiring it.${problems.join('')}`,
  );
}

/** Replay reads test files from the working directory, and an extra file could decide a command's result. */
export async function assertCheckoutClean({ repository }: Checkout, allowedPath: string | undefined): Promise<void> {
  const status = await repository.readGitOutput([
    'status',
    '--porcelain',
    '-z',
    '--no-renames',
    '--untracked-files=all',
  ]);
  const [path] = splitNulTerminated(status)
    .filter((entry) => entry !== `?? ${allowedPath}`)
    .map((entry) => entry.slice(3));
  if (path)
    throw createVerificationError(`--replay needs a clean checkout, and ${path.toWellFormed()} is not committed.`);
}
