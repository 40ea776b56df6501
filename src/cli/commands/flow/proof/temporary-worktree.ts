import { execFile } from 'node:child_process';
import {
  cpSync,
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempDisposableSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { createVerificationError } from '../../../../contract/verification-error.ts';
import { getErrorMessage } from '../../../../core/errors.ts';
import { getObjectFormat } from '../../../../git/blobs.ts';
import { detectRepoLayout } from '../../../../git/layout.ts';
import { findResultProblem } from '../../../../procedures/change/command-result.ts';
import { linkDependencies } from './link-dependencies.ts';
import type { CommandPlan } from '../../../../procedures/change/command-plan.ts';
import { findTemporaryDirectory, runCheckCommand } from './run-command.ts';

export interface IsolationOptions {
  /** The user's checkout, which is only read. */
  root: string;
  /** Shell text that installs dependencies. Without it, those of `root` are linked. */
  setup: string | undefined;
  output: NodeJS.WriteStream;
}

async function runGit(directory: string, args: string[], env: NodeJS.ProcessEnv = {}): Promise<string> {
  const options = { cwd: directory, env: { ...process.env, ...env }, maxBuffer: Infinity };
  try {
    return (await promisify(execFile)('git', args, options)).stdout;
  } catch (error) {
    throw createVerificationError(`A temporary worktree could not be created: ${getErrorMessage(error).trim()}`);
  }
}

/**
 * Checks out `commit` into a repository of its own that borrows the objects of `root`. Unlike `git worktree add`, this
 * writes nothing to the user's repository, which a sandbox may forbid, and leaves nothing there if it is killed.
 */
async function checkOutCommit(root: string, commit: string, directory: string): Promise<void> {
  const gitDir = join(directory, '.git');
  const commonDir = detectRepoLayout(root)?.commonDir ?? join(root, '.git');
  const format = `--object-format=${getObjectFormat(commit)}`;
  await runGit(dirname(directory), ['init', '--quiet', '--template=', format, directory]);
  writeFileSync(join(gitDir, 'objects/info/alternates'), `${join(commonDir, 'objects')}\n`);
  if (existsSync(join(commonDir, 'shallow'))) cpSync(join(commonDir, 'shallow'), join(gitDir, 'shallow'));
  await runGit(directory, ['update-ref', '--no-deref', 'HEAD', commit]);
  // The user's repository has the filters that the checkout needs.
  const overrides = ['sparseCheckout', 'splitIndex', 'fsmonitor'].flatMap((name) => ['-c', `core.${name}=false`]);
  const readTree = ['read-tree', '-u', '--reset', '--no-recurse-submodules', commit];
  await runGit(root, [...overrides, `--work-tree=${directory}`, ...readTree], {
    GIT_INDEX_FILE: join(gitDir, 'index'),
  });
}

/** Makes `path` in `directory` the same as in `root`. A link in a parent directory is replaced, never written through. */
function copyPath(root: string, directory: string, path: string): void {
  const segments = path.split('/');
  for (const index of segments.keys()) {
    const prefix = join(directory, ...segments.slice(0, index + 1));
    const isParentDirectory =
      index < segments.length - 1 && lstatSync(prefix, { throwIfNoEntry: false })?.isDirectory();
    if (!isParentDirectory) rmSync(prefix, { recursive: true, force: true });
  }
  if (!lstatSync(join(root, path), { throwIfNoEntry: false })) return;
  mkdirSync(dirname(join(directory, path)), { recursive: true });
  cpSync(join(root, path), join(directory, path), { recursive: true, verbatimSymlinks: true });
}

async function installDependencies({ root, setup, output }: IsolationOptions, directory: string): Promise<void> {
  if (setup === undefined) {
    const listing = await runGit(root, [
      'ls-files',
      '-z',
      '--others',
      '--ignored',
      '--exclude-standard',
      '--directory',
    ]);
    return linkDependencies(root, directory, listing.split('\0').filter(Boolean));
  }
  const plan: CommandPlan = { command: ['sh', '-c', setup], cwd: '.', expect: 'success' };
  const problem = findResultProblem(plan, await runCheckCommand(plan, directory, output));
  if (problem) throw createVerificationError(`The set-up failed: ${problem}`);
}

/** Runs the command on `commit`, with `copiedPaths` as they are in the user's checkout. */
export async function runInTemporaryWorktree(
  plan: CommandPlan,
  { commit, copiedPaths = [] }: { commit: string; copiedPaths?: string[] },
  options: IsolationOptions,
): ReturnType<typeof runCheckCommand> {
  using parent = mkdtempDisposableSync(join(realpathSync(findTemporaryDirectory()), 'heed-'));
  const directory = join(parent.path, 'worktree');
  await checkOutCommit(options.root, commit, directory);
  for (const path of copiedPaths) copyPath(options.root, directory, path);
  await installDependencies(options, directory);
  return await runCheckCommand(plan, directory, options.output);
}

/**
 * Runs the command on the base commit with only `testFiles` changed. Throws unless it first passes without them, since
 * a failure would otherwise say nothing about those files.
 */
export async function runWithoutFix(
  plan: CommandPlan,
  { base, testFiles }: { base: string; testFiles: string[] },
  options: IsolationOptions,
): ReturnType<typeof runCheckCommand> {
  const controlPlan: CommandPlan = { ...plan, expect: 'success' };
  const problem = findResultProblem(controlPlan, await runInTemporaryWorktree(controlPlan, { commit: base }, options));
  if (problem) {
    const hint = options.setup === undefined ? " If it needs a set-up, pass one, as in --setup 'npm ci'." : '';
    throw createVerificationError(
      `The command must pass at the base commit ${base.slice(0, 10)} before its failure can count: ${problem}${hint}`,
    );
  }
  return runInTemporaryWorktree(plan, { commit: base, copiedPaths: testFiles }, options);
}
